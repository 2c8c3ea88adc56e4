#include "compiler/cuda/Toolkit.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace trainc::cuda {

static std::vector<std::string> candidateRoots() {
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *root = std::getenv(variable); root && *root)
      return {root};

  std::vector<std::string> roots{TRAINC_CUDA_ROOT};
  SmallString<128> ptxas;
  if (ErrorOr<std::string> found = sys::findProgramByName("ptxas");
      found && !sys::fs::real_path(*found, ptxas))
    roots.push_back(sys::path::parent_path(sys::path::parent_path(ptxas)).str());
  roots.emplace_back("/usr/local/cuda");
  return roots;
}

Expected<Toolkit> findToolkit() {
  std::string missing;
  for (const std::string &root : candidateRoots()) {
    Toolkit toolkit{root + "/bin/ptxas", root + "/bin/fatbinary",
                    root + "/nvvm/libdevice/libdevice.10.bc"};
    missing.clear();
    for (const std::string &path : {toolkit.libdevice, toolkit.fatbinary, toolkit.ptxas})
      if (!sys::fs::exists(path))
        missing = path;
    if (missing.empty())
      return toolkit;
  }
  return createStringError("compiling for a GPU needs the CUDA 13 toolkit, but there is no " +
                           missing + "; install it, and set CUDA_HOME to its folder");
}

static Expected<std::string> readFile(const std::string &path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

static Error runTool(ArrayRef<StringRef> words, const std::string &log) {
  std::string why;
  if (sys::ExecuteAndWait(words.front(), words, std::nullopt, {StringRef(), log, log}, 0, 0,
                          &why) == 0)
    return Error::success();
  return createStringError(words.front() + " failed: " + why +
                           expectedToOptional(readFile(log)).value_or(""));
}

Expected<std::string> assemble(const Toolkit &toolkit, StringRef ptx, int64_t arch) {
  SmallString<128> created;
  if (std::error_code error = sys::fs::createUniqueDirectory("trainc", created))
    return createStringError("cannot make a temporary folder: " + error.message());
  scope_exit cleanUp([&] { std::ignore = sys::fs::remove_directories(created); });
  std::string stem = (created + "/kernels").str();
  std::string source = stem + ".ptx";
  std::string cubin = stem + ".cubin";
  std::string image = stem + ".fatbin";

  if (Error error = writeToOutput(source, [&](raw_ostream &file) {
        file << ptx;
        return Error::success();
      }))
    return error;
  if (Error error = runTool(
          {toolkit.ptxas, formatv("-arch=sm_{0}", arch).str(), source, "-o", cubin}, stem + ".log"))
    return error;
  auto part = [&](StringRef kind, StringRef file) {
    return formatv("--image3=kind={0},sm={1},file={2}", kind, arch, file).str();
  };
  if (Error error = runTool({toolkit.fatbinary, "-64", "--compress=false", "--create=" + image,
                             part("elf", cubin), part("ptx", source)},
                            stem + ".log"))
    return error;
  return readFile(image);
}

} // namespace trainc::cuda
