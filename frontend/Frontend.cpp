#include "frontend/Frontend.h"

#include "frontend/eval/Interpreter.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/thread.h"

namespace trainc::frontend {

static void refuseOtherFormats(llvm::StringRef path) {
  if (llvm::sys::fs::is_directory(path) || path.ends_with(".json") || path.ends_with(".pt2"))
    fail("'{0}' is not a .tc program; JSON graphs, torch.export archives and Hugging Face folders "
         "are not supported yet",
         path);
}

mlir::OwningOpRef<mlir::ModuleOp>
importModel(const ImportOptions &options, llvm::SourceMgr &sources, mlir::MLIRContext &context) {
  Interpreter interpreter(options, sources, context);
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<Error> mistake;

  // The evaluator recurses as deeply as its limits allow, whatever stack the caller has.
  constexpr unsigned stackBytes = 256 << 20;
  llvm::thread(std::optional(stackBytes), [&] {
    try {
      refuseOtherFormats(options.path);
      module = interpreter.run();
    } catch (Error &error) {
      mistake = std::move(error);
    }
  }).join();

  if (!options.quiet)
    interpreter.reportWarnings();
  if (mistake)
    interpreter.report(std::move(*mistake));
  return module;
}

} // namespace trainc::frontend
