// Moves a slice of a product's rows ahead of the product.
#pragma once

#include "dialects/nn/Ops.h"

#include "mlir/IR/PatternMatch.h"

namespace trainc {

/// `logits[:, :-1]` then computes no row that is dropped, and the loss after it can be chunked.
mlir::LogicalResult sliceRowsBeforeProduct(nn::SliceOp slice, mlir::PatternRewriter &rewriter);

} // namespace trainc
