// Marks what in a graph follows the batch size.
#pragma once

#include "dialects/nn/Builder.h"

namespace trainc {

/// On an op: the axis of its results whose size is proportional to the batch size.
inline constexpr llvm::StringLiteral batchAxisAttrName = "nn.batch_axis";
/// On an `nn.fill`: 1 if its value is proportional to the batch size, -1 if to the inverse.
inline constexpr llvm::StringLiteral batchPowerAttrName = "nn.batch_power";
/// On an op, or a whole function, that depends on the batch size in any other way.
inline constexpr llvm::StringLiteral batchOpaqueAttrName = "nn.batch_opaque";
/// On a random op or a batch norm whose axis holds several stacked batches: see `Share::run`.
inline constexpr llvm::StringLiteral batchRunAttrName = "nn.batch_run";
/// On an entry point: the rows that it takes.
inline constexpr llvm::StringLiteral batchSizeAttrName = "nn.batch_size";

/// No logarithm or low power of a small number is multiplied by this when the number is.
inline constexpr int64_t twinFactor = 7;

/// Marks the ops of `model` by comparing them with those of `larger`, the same model evaluated for
/// `twinFactor` times the batch size. Shapes are plain numbers in the language, so nothing else
/// tells the 8 that is `batch` from any other 8.
void markBatchAxes(mlir::func::FuncOp model, mlir::func::FuncOp larger);

/// Marks a model that is known at one batch size only, so that it is never cut or resized.
void markFixedBatch(mlir::func::FuncOp model);

std::optional<int64_t> batchAxisOf(mlir::Operation *op);

/// The size of the inputs' first axis.
int64_t batchSizeOf(mlir::func::FuncOp model);

/// Whether each element belongs to one of the first `rows` examples of a micro-batch of `batch`.
/// See `Share` for `axis` and `run`.
mlir::Value markRealRows(nn::TensorBuilder &b, llvm::ArrayRef<int64_t> shape, int64_t axis,
                         int64_t run, int64_t batch, mlir::Value rows);

} // namespace trainc
