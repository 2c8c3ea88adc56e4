// How ops relate the positions of their results to those of their operands.
#pragma once

#include "dialects/nn/Ops.h"

namespace trainc {

/// The axis that a slice, concatenation, gather, scatter, running sum or row-wise op works along.
std::optional<int64_t> workingAxis(mlir::Operation *op);

/// How many leading axes of `operand` its user leaves alone: what it computes at one position of
/// those axes depends on that position of the operand only. Not for reshapes, which keep the
/// row-major order and no axis.
int64_t untouchedAxes(mlir::OpOperand &operand);

/// Whether `op` reduces its last axis, and no other.
bool isRowReduction(mlir::Operation *op);

/// Neighbouring axes that step through memory as one would.
struct Run {
  int64_t size, stride;
};

/// From the innermost.
llvm::SmallVector<Run> runsOf(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides);

/// Where the elements of a view lie among those of its source, in elements.
struct StridedView {
  mlir::Value source;
  int64_t offset = 0;
  nn::Shape strides;
};

/// Looks through views. A reshape that merges axes which are not adjacent in memory has no strides,
/// and is itself the source.
StridedView resolveStrides(mlir::Value tensor);

/// The tensor under any reshapes of it.
mlir::Value skipReshapes(mlir::Value tensor);

/// Whether neighbouring lines have the same indices, as an embedding's do.
bool sharesIndices(nn::ScatterAddOp op);

/// Whether `op` is a view that is one unbroken run of its operand's elements, in their order.
bool isContiguousView(mlir::Operation *op);

} // namespace trainc
