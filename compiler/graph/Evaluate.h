// Evaluates pointwise ops while compiling.
#pragma once

#include "mlir/IR/Operation.h"

namespace trainc {

/// The element that `op` gives for the given elements of its operands. Nothing unless the result is
/// sure to be the one that a kernel computes.
std::optional<double> evaluatePointwise(mlir::Operation *op, llvm::ArrayRef<double> operands);

} // namespace trainc
