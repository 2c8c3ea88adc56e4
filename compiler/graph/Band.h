// Recognises attention masks that leave one band visible.
#pragma once

#include "mlir/IR/Value.h"

namespace trainc {

/// Query `i` sees the keys from `i - before` to `i + after`. A side without a bound hides nothing.
struct Band {
  std::optional<int64_t> before, after;
};

/// The band that `bias`, whose last axes are queries and keys, amounts to. A finite bias of -1e9 or
/// less hides a key only if the band leaves each query some other.
std::optional<Band> matchBand(mlir::Value bias);

} // namespace trainc
