// The fp8 dialect. Its ops are specified in Ops.td.
#pragma once

#include "dialects/nn/Ops.h"

#include "dialects/fp8/Dialect.h.inc"
#include "dialects/fp8/Enums.h.inc"

#define GET_OP_CLASSES
#include "dialects/fp8/Ops.h.inc"

namespace trainc::fp8 {

/// The side of a block under `Scaling::Block`.
inline constexpr int64_t blockSize = 128;

/// What the sizes of a product must be multiples of.
inline int64_t alignmentFor(Scaling scaling) { return scaling == Scaling::Block ? blockSize : 16; }

} // namespace trainc::fp8
