// Counter-based random numbers, as nn ops.
#pragma once

#include "dialects/nn/Builder.h"

namespace trainc {

/// The scalar key of one stream under the scalar `key`.
mlir::Value deriveKey(nn::TensorBuilder &b, mlir::Value key, int64_t stream);

/// One f32 for each of the i64 `counters`: uniform in [0, 1), or standard normal.
mlir::Value drawRandom(nn::TensorBuilder &b, nn::Distribution distribution, mlir::Value key,
                       mlir::Value counters);

} // namespace trainc
