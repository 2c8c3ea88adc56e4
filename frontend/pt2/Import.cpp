#include "frontend/pt2/Import.h"

#include "dialects/nn/Places.h"
#include "frontend/pt2/Evaluator.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

namespace trainc::frontend::pt2 {
namespace {

using Module = mlir::OwningOpRef<mlir::ModuleOp>;

void verifyChecksums(const runtime::ZipFile &zip) {
  for (const auto &[name, entry] : zip.entries()) {
    // PyTorch can be told to leave the checksums out.
    if (entry.isCompressed || entry.crc == 0 || llvm::StringRef(name).contains("/sample_inputs/"))
      continue;
    if (llvm::crc32(llvm::arrayRefFromStringRef(llvm::StringRef(entry.bytes))) != entry.crc)
      fail("the entry '{0}' is damaged: its checksum differs", name);
    zip.releasePages();
  }
}

/// The batch size that the program is bound to; nothing where that is dynamic.
std::optional<int64_t> findFixedBatch(const ExportedProgram &program) {
  const Input *first = nullptr;
  int64_t examples = 0;
  bool isFixed = false;
  for (const Input &input : program.inputs) {
    if (input.kind != Input::Kind::Data)
      continue;
    llvm::ArrayRef<Size> sizes = program.typeOf(input.name).sizes;
    if (sizes.empty() || sizes.front().value < 1)
      fail("the first dimension of each input must count examples, but '{0}' has none", input.name);
    if (first && sizes.front().value != examples)
      fail("the first dimension of each input must count examples, but that of '{0}' is {1} and "
           "that of '{2}' is {3}; make what all examples share a buffer",
           first->name, examples, input.name, sizes.front().value);
    first = &input;
    examples = sizes.front().value;
    isFixed |= sizes.front().symbol.empty();
  }
  if (!first)
    fail("the model takes no tensor");
  return isFixed ? std::optional(examples) : std::nullopt;
}

class Importer {
public:
  Importer(const ImportOptions &options, llvm::SourceMgr &sources, mlir::MLIRContext &context)
      : options(options), sources(sources), context(context), archive(options.path) {}

  Module import() {
    if (!options.defines.empty())
      fail("-D sets the constants of a .tc program, and an archive has none");
    if (!options.quiet)
      verifyChecksums(archive.zip());
    program = ExportedProgram::parse(archive.program());
    int64_t batch = findFixedBatch(program).value_or(options.batchSize);

    Interpreter interpreter(options, sources, context);
    Evaluator evaluator(interpreter, archive, program, batch);
    Module model = evaluator.run();
    if (!options.resizes || batch == options.batchSize)
      return model;
    if (options.batchSize % batch != 0)
      fail("the model was exported for batches of {0}", batch);
    return resize(evaluator.shapes(), batch);
  }

private:
  struct Attempt {
    /// Null if a node did not fit.
    Module model;
    size_t progress = 0;
    std::vector<Guess> guesses;
  };

  Attempt attempt(const Shapes &shapes, int64_t batch, const Choices &choices) {
    Interpreter interpreter(options, sources, context);
    Resizer resizer(shapes, batch, options.batchSize / batch, choices);
    Evaluator evaluator(interpreter, archive, program, options.batchSize, &resizer);
    try {
      return {evaluator.run(), SIZE_MAX, {}};
    } catch (const Error &) {
      return {{}, evaluator.progress(), resizer.guesses()};
    }
  }

  /// Revises one guess at a time, the latest first, and keeps a revision that gets further.
  Module resize(const Shapes &shapes, int64_t batch) {
    int budget = 64;
    Choices choices;
    Attempt best = attempt(shapes, batch, choices);
    auto revise = [&](const Guess &guess) {
      Choices revised = choices;
      for (size_t other = 1; other < guess.choiceCount && budget-- > 0; ++other) {
        ++revised[guess.subject];
        if (Attempt next = attempt(shapes, batch, revised); next.progress > best.progress) {
          best = std::move(next);
          choices = std::move(revised);
          return true;
        }
      }
      return false;
    };
    while (!best.model)
      if (llvm::none_of(llvm::to_vector(llvm::reverse(best.guesses)), revise))
        fail("the model holds for batches of {0} alone", batch);
    return std::move(best.model);
  }

  const ImportOptions &options;
  llvm::SourceMgr &sources;
  mlir::MLIRContext &context;
  runtime::ExportArchive archive;
  ExportedProgram program;
};

} // namespace
} // namespace trainc::frontend::pt2

mlir::OwningOpRef<mlir::ModuleOp>
trainc::frontend::importExportArchive(const ImportOptions &options, llvm::SourceMgr &sources,
                                      mlir::MLIRContext &context) {
  try {
    return pt2::Importer(options, sources, context).import();
  } catch (const runtime::InputError &error) {
    fail("{0}", error.what());
  } catch (Error &error) {
    error.graphLocation = error.graphLocation.value_or(nn::namedPlace(context, options.path));
    throw;
  }
}
