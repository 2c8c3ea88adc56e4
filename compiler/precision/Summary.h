// Says in words what is in which format.
#pragma once

#include "compiler/CompileOptions.h"

#include "mlir/IR/BuiltinOps.h"

namespace trainc {

struct PrecisionSummary {
  std::string line;
  /// About options that turned out to have no effect.
  std::vector<std::string> warnings;
};

/// Reads the formats off `module`, which is at the `fp8` stage.
PrecisionSummary summarizePrecision(mlir::ModuleOp module, const PrecisionOptions &options);

} // namespace trainc
