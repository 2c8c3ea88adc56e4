// Attention as products and softmaxes over blocks of queries.
#pragma once

#include "dialects/nn/Builder.h"

namespace trainc::cuda {

/// The results of `op`.
std::pair<mlir::Value, mlir::Value> buildAttentionBlocks(nn::TensorBuilder &b, nn::AttentionOp op);

/// Each has the type of the operand that it is the gradient of.
struct AttentionGradients {
  mlir::Value query, key, value;
};

AttentionGradients buildAttentionGradBlocks(nn::TensorBuilder &b, nn::AttentionGradOp op);

} // namespace trainc::cuda
