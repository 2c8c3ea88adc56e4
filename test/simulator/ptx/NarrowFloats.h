// The 16- and 8-bit formats as the hardware converts them. None branches, so that loops vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace trainc::simulator::ptx {

constexpr uint32_t nan16 = 0x7FFF;

inline float fromHalf(uint16_t bits) { return std::bit_cast<_Float16>(bits); }

/// Rounds in the processor's present mode.
inline uint32_t toHalf(float x) {
  uint32_t bits = std::bit_cast<uint16_t>(static_cast<_Float16>(x));
  return std::isnan(x) ? nan16 : bits;
}

inline float fromBFloat(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

/// Drops the low bits, rounding to nearest with ties to even.
inline uint32_t shiftRounded(uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

inline uint32_t toBFloat(float x) {
  return std::isnan(x) ? nan16 : shiftRounded(std::bit_cast<uint32_t>(x), 16);
}

/// Rounds to nearest, and saturates.
template <int MantissaBits, int Bias, int Largest>
uint32_t toEightBits(float x) {
  constexpr float leastNormal = 1.0F / (1 << (Bias - 1));
  // Adding this rounds to a whole number of the least subnormal, and leaves it in the low bits.
  constexpr float aligner = leastNormal * (1 << (23 - MantissaBits));
  float magnitude = std::fabs(x) < Largest ? std::fabs(x) : Largest;
  uint32_t subnormal =
      std::bit_cast<uint32_t>(magnitude + aligner) - std::bit_cast<uint32_t>(aligner);
  uint32_t normal = shiftRounded(std::bit_cast<uint32_t>(magnitude), 23 - MantissaBits) -
                    ((127 - Bias) << MantissaBits);
  uint32_t sign = std::bit_cast<uint32_t>(x) >> 24 & 0x80;
  return std::isnan(x) ? 0x7F : sign | (magnitude < leastNormal ? subnormal : normal);
}

inline uint32_t toE4M3(float x) { return toEightBits<3, 7, 448>(x); }
inline uint32_t toE5M2(float x) { return toEightBits<2, 15, 57344>(x); }

inline float fromE4M3(uint32_t bits) {
  float value = fromHalf((bits & 0x80) << 8 | (bits & 0x7F) << 7) * 256;
  return (bits & 0x7F) == 0x7F ? NAN : value;
}

inline float fromE5M2(uint32_t bits) { return fromHalf(bits << 8); }

} // namespace trainc::simulator::ptx
