// The floating-point formats that the libraries read and write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace trainc::simulator::numerics {

enum class Format : uint8_t { F32, BF16, F16, E4M3, E5M2 };

int64_t sizeOf(Format format);
const char *nameOf(Format format);
inline bool isEightBit(Format format) { return sizeOf(format) == 1; }

/// Widens consecutive elements.
void load(Format format, const std::byte *source, std::span<float> values);

/// Rounds to nearest, ties to even. The 8-bit formats saturate.
void store(Format format, std::span<const float> values, std::byte *target);

/// Leaves each value as `store` and `load` would.
void roundTo(Format format, std::span<float> values);

/// Keeps 10 bits of each fraction; a tie goes away from zero.
void roundToTf32(std::span<float> values);

} // namespace trainc::simulator::numerics
