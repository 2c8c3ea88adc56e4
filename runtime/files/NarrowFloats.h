// The bits of floats that are narrower than f32.
#pragma once

#include <cstdint>

namespace trainc::runtime {

inline constexpr float largestF16 = 65504;

float decodeF16(uint16_t bits);
float decodeBF16(uint16_t bits);
float decodeE4M3(uint8_t bits);
float decodeE5M2(uint8_t bits);

/// Both round to nearest even, and overflow to infinity.
uint16_t encodeF16(float value);
uint16_t encodeBF16(float value);

} // namespace trainc::runtime
