#pragma once

#include "runtime/program/Launches.h"

#include <cstddef>
#include <span>

namespace trainc::runtime {

/// Combines `count` elements of each source, in their order and in f32, and rounds once. The result
/// may be one of the sources. Denormals are zero, as in the kernels. Needs AVX2 and F16C.
void reduce(Collective::Reduction reduction, ElementType type,
            std::span<const std::byte *const> sources, std::byte *result, int64_t count);

} // namespace trainc::runtime
