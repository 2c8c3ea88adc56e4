// The views that cuBLASLt and cuDNN can read without a copy.
#pragma once

#include "runtime/program/Launches.h"

#include "mlir/IR/Value.h"

namespace trainc::cuda {

/// The strides of `[..., rows, columns]`; nothing if a layout of cuBLASLt cannot express them.
std::optional<runtime::Matrix> matrixLayout(mlir::Value tensor);

/// The strides of `[examples, positions, heads, width]`; nothing if cuDNN does not take them.
std::optional<runtime::HeadStrides> headLayout(mlir::Value tensor);

/// The bytes that the address of an operand of a library call must be a multiple of.
int64_t requiredAlignment(mlir::OpOperand &operand);

/// Whether a library call can read its operand where it lies, if its source starts a buffer.
bool isReadable(mlir::OpOperand &operand);

/// How far into its source a view starts.
int64_t byteOffsetOf(mlir::Value tensor);

} // namespace trainc::cuda
