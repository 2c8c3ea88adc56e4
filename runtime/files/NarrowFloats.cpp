#include "runtime/files/NarrowFloats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace trainc::runtime {

static constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
static constexpr uint32_t infinityF16 = 0x7c00;

/// The magnitude of a finite number in a small format with a hidden bit and subnormals.
static float decodeMagnitude(uint32_t bits, int mantissaBits, int bias) {
  int exponent = static_cast<int>(bits >> mantissaBits);
  uint32_t hidden = 1U << mantissaBits;
  uint32_t significand = (bits & (hidden - 1)) | (exponent > 0 ? hidden : 0);
  uint32_t scaleExponent = std::max(exponent, 1) - bias - mantissaBits + 127;
  return static_cast<float>(significand) * std::bit_cast<float>(scaleExponent << 23);
}

float decodeF16(uint16_t bits) {
  uint32_t rest = bits & 0x7fff;
  if (rest > infinityF16)
    return notANumber;
  float magnitude = rest == infinityF16 ? INFINITY : decodeMagnitude(rest, 10, 15);
  return bits == rest ? magnitude : -magnitude;
}

float decodeE4M3(uint8_t bits) {
  uint32_t rest = bits & 0x7f;
  float magnitude = rest == 0x7f ? notANumber : decodeMagnitude(rest, 3, 7);
  return bits == rest ? magnitude : -magnitude;
}

float decodeE5M2(uint8_t bits) { return decodeF16(bits << 8); }
float decodeBF16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

static uint32_t shiftToNearestEven(uint32_t bits, int places) {
  uint32_t belowHalf = (1U << (places - 1)) - 1;
  return (bits + belowHalf + ((bits >> places) & 1)) >> places;
}

uint16_t encodeF16(float value) {
  constexpr uint32_t quietBit = 0x200;
  constexpr uint32_t biasDifference = (127 - 15) << 23;
  uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  float magnitude = std::abs(value);
  if (std::isnan(value))
    return sign | infinityF16 | quietBit;
  // A subnormal counts units of 2^-24.
  if (magnitude < 0x1p-14F)
    return sign | std::lrint(magnitude * 0x1p24F);
  uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - biasDifference;
  return sign | std::min(shiftToNearestEven(rebiased, 23 - 10), infinityF16);
}

uint16_t encodeBF16(float value) {
  constexpr uint32_t quietBit = 0x40;
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? (bits >> 16) | quietBit : shiftToNearestEven(bits, 16);
}

} // namespace trainc::runtime
