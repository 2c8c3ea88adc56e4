// Turns a model file into the `graph` stage.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace trainc::frontend {

struct ImportOptions {
  std::string path;
  /// The `-D name=value` pairs.
  std::vector<std::pair<std::string, std::string>> defines;
  int64_t batchSize = 1;
  /// Whether warnings and `print` calls are dropped, as when the program is evaluated again.
  bool quiet = false;
  /// What a Hugging Face family is told of the data.
  std::optional<int64_t> maxLength = std::nullopt;
  bool packing = false;
  /// A model that was exported for one batch size is given at that size, unless this is set.
  bool resizes = false;
};

/// Evaluates the model for one batch size. Mistakes are reported through the context's diagnostic
/// engine, and give a null module. Each file that is read is added to `sources`, once however many
/// imports share it; the name of a built-in one starts with `<`.
mlir::OwningOpRef<mlir::ModuleOp> importModel(const ImportOptions &options,
                                              llvm::SourceMgr &sources, mlir::MLIRContext &context);

} // namespace trainc::frontend
