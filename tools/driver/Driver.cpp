#include "tools/driver/Driver.h"

#include "compiler/Compile.h"
#include "runtime/cpu/Processor.h"
#include "runtime/files/AtomicFile.h"
#include "runtime/files/TokenFile.h"
#include "runtime/options/BuildOptions.h"
#include "runtime/options/CommandLine.h"
#include "runtime/options/Help.h"
#include "runtime/options/OptionChecks.h"
#include "runtime/support/Console.h"
#include "runtime/support/Error.h"
#include "runtime/train/Schedule.h"
#include "runtime/train/Trainer.h"
#include "tools/driver/BinaryCache.h"
#include "tools/driver/CompileOptions.h"
#include "tools/driver/Linker.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Config/llvm-config.h"

#include <unistd.h>

namespace fs = std::filesystem;
using namespace trainc::runtime;

namespace trainc::driver {
namespace {

TextList stages() { return {stageNames().begin(), stageNames().end()}; }

std::string usage() {
  return concat(
      "Usage:\n"
      "  trainc run MODEL.tc [options]                 compile, or reuse a cached binary, and "
      "train\n"
      "  trainc build MODEL.tc -o BINARY [options]     write a standalone training binary\n"
      "  trainc build MODEL.tc --emit STAGE [options]  print a stage: ",
      join(stages()),
      "\n"
      "  trainc --help | --version\n");
}

/// The compiler has printed its own diagnostics, so only the exit status is left to pass on.
struct CompileFailure {
  int exitStatus;
};

void require(CompileStatus status) {
  if (status != CompileStatus::Success)
    throw CompileFailure{status == CompileStatus::BadInput ? exitBadInput : exitFailure};
}

void requireModelFile(const std::string &path) {
  if (path.empty())
    throw InputError("the MODEL is missing: name a .tc file, or see trainc --help");
  std::error_code absent;
  std::string extension = extensionOf(path);
  if (extension == ".json" || extension == ".pt2" || fs::is_directory(path, absent))
    throw InputError(path, ": a JSON graph, a .pt2 archive or a Hugging Face folder as the model ",
                     "is not available in this version; give a .tc file");
  requireReadableFile(path);
}

void announce(const Options &program, std::string_view action, const std::string &model) {
  printMessage(concat("target ", program.text("target"), " (", program.text("cpu_arch"),
                      "): ", action, ' ', model));
}

void refuseToOverwrite(const std::string &output, std::span<const std::string> inputs) {
  std::error_code absent;
  for (const std::string &input : inputs)
    if (fs::equivalent(output, input, absent))
      throw InputError("-o ", output, " would replace ", input, ", which is an input");
}

void requireStage(const std::string &stage) {
  if (llvm::is_contained(stages(), stage))
    return;
  bool isKnown = llvm::is_contained(TextList{"json", "shard", "ptx"}, stage);
  throw InputError("--emit ", stage, isKnown ? " is not available in this version" : " is no stage",
                   "; the stages are ", join(stages()), isKnown ? "" : suggest(stage, stages()));
}

void build(std::span<const std::string> words) {
  CommandLine command = parseCommandLine(words, {.takesModel = true, .ownFlags = {"-o", "--emit"}});
  const Options &given = command.options;
  refuseUnusableOptions(given);
  requireModelFile(command.model);
  std::string output = command.ownFlags["-o"];
  std::string stage = command.ownFlags["--emit"];
  if (output.empty() && stage.empty())
    throw InputError("trainc build needs -o BINARY or --emit STAGE");
  if (!stage.empty())
    requireStage(stage);
  createSchedule(given, 1); // Finds bad settings now, and not in each run of the binary.
  if (!output.empty()) {
    refuseToOverwrite(output, TextList{command.model, command.configFile, given.text("train_file"),
                                       given.text("validation_file"), given.text("init_from")});
    AtomicFile::requireWritable(output);
  }

  Options embedded = resolveBuildOptions(given);
  CompileOptions options = toCompileOptions(command.model, embedded);
  if (stage.empty())
    announce(embedded, "compiling", command.model);
  reportIdleOptions(given);

  if (stage.empty()) {
    CompiledProgram program;
    require(compile(options, program));
    for (const std::string &warning : program.warnings)
      warn(warning);
    refuseToOverwrite(output, program.sourceFiles);
    AtomicFile::replace(output, linkBinary(program.object), 0777);
    return;
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  require(emitStage(options, stage, stream));
  if (output.empty())
    printResult(text);
  else
    AtomicFile::replace(output, text);
}

/// The path of a binary that has only the program's options built in, so that runs can share it.
std::string findOrBuild(const std::string &model, const Options &given) {
  Options program = resolveProgramOptions(given);
  requireCpuArch(program.text("cpu_arch"));
  CompileOptions options = toCompileOptions(model, program);
  std::string settings = options.buildOptions + toolchainIdentity();
  std::optional<std::string> binary = BinaryCache(cacheFolder(), model, settings).find();
  announce(program, binary ? "reusing the cached build of" : "compiling", model);
  reportIdleOptions(given);

  while (!binary) {
    BinaryCache cache(cacheFolder(), model, settings);
    CompiledProgram compiled;
    require(compile(options, compiled));
    binary = cache.store(linkBinary(compiled.object), compiled.sourceFiles);
    if (!binary)
      note("a source file changed meanwhile; compiling again");
  }
  return *binary;
}

[[noreturn]] void buildAndTrain(std::span<const std::string> words) {
  CommandLine command = parseCommandLine(words, {.takesModel = true, .ownFlags = {}});
  refuseUnusableOptions(command.options);
  requireModelFile(command.model);
  checkTrainingOptions(command.options);
  std::string binary = findOrBuild(command.model, command.options);

  // The config file is not read again, as it may have been a pipe; nor is any note repeated.
  Options passed = withoutProgramOptions(command.options);
  for (const IdleOption &idle : findIdleOptions(command.options))
    passed.remove(idle.option->name);
  TextList flags = passed.toFlags();
  std::vector<char *> arguments = {binary.data()};
  for (std::string &flag : flags)
    arguments.push_back(flag.data());
  arguments.push_back(nullptr);
  execv(binary.c_str(), arguments.data());
  throw RunError("cannot start ", binary, ": ", systemError(),
                 "; set TRAINC_CACHE_DIR to a folder from which programs may run");
}

void dispatch(std::span<const std::string> words) {
  if (words.empty())
    throw InputError("no command was given; the commands are run and build, see trainc --help");
  const std::string &name = words.front();
  if (name == "help" || asksForHelp(words))
    return printResult(concat(usage(), '\n', describeOptions()));
  if (name == "--version")
    return printResult("trainc " TRAINC_VERSION " (LLVM " LLVM_VERSION_STRING ")\n");
  if (name == "build")
    return build(words.subspan(1));
  if (name == "run")
    buildAndTrain(words.subspan(1));
  if (llvm::is_contained(TextList{"explain", "test", "data", "sample"}, name))
    throw InputError("trainc ", name,
                     " is not available in this version; the commands are run and build");
  throw InputError("unknown command '", name, "'; the commands are run and build",
                   suggest(name, TextList{"run", "build"}));
}

} // namespace

int runTrainc(std::span<const std::string> words) {
  return runCommand([&] {
    try {
      dispatch(words);
      return 0;
    } catch (const CompileFailure &failure) {
      return failure.exitStatus;
    }
  });
}

} // namespace trainc::driver
