#include "test/simulator/numerics/Formats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace trainc::simulator::numerics {
namespace {

/// An 8-bit format as the table of its values, whose first codes ascend from zero.
class ByteFormat {
public:
  ByteFormat(int fractionBits, int bias, int largestCode, bool hasInfinity)
      : largestCode(largestCode) {
    for (int code = 0; code < signBit; ++code) {
      int exponent = code >> fractionBits;
      int significand = code % (1 << fractionBits) + (exponent ? 1 << fractionBits : 0);
      float value = std::ldexp(float(significand), std::max(exponent, 1) - bias - fractionBits);
      if (code > largestCode)
        value = hasInfinity && code == largestCode + 1 ? std::numeric_limits<float>::infinity()
                                                       : std::numeric_limits<float>::quiet_NaN();
      values[code] = value;
      values[code + signBit] = -value;
    }
  }

  float decode(uint8_t code) const { return values[code]; }

  uint8_t encode(float value) const {
    if (std::isnan(value))
      return signBit - 1;
    float size = std::min(std::abs(value), values[largestCode]);
    int code = std::lower_bound(values.data(), &values[largestCode], size) - values.data();
    if (code > 0) {
      float middle = (values[code - 1] + values[code]) / 2;
      if (size < middle || (size == middle && code % 2))
        --code;
    }
    return code + (std::signbit(value) ? signBit : 0);
  }

private:
  static constexpr int signBit = 0x80;
  int largestCode;
  std::array<float, 256> values;
};

const ByteFormat &byteFormat(Format format) {
  static const ByteFormat e4m3(3, 7, 0x7E, false);
  static const ByteFormat e5m2(2, 15, 0x7B, true);
  return format == Format::E4M3 ? e4m3 : e5m2;
}

uint16_t toBf16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

template <typename Stored>
void loadEach(const std::byte *source, std::span<float> values, auto widen) {
  for (size_t i = 0; i < values.size(); ++i) {
    Stored element;
    std::memcpy(&element, source + i * sizeof element, sizeof element);
    values[i] = widen(element);
  }
}

void storeEach(std::span<const float> values, std::byte *target, auto narrow) {
  for (size_t i = 0; i < values.size(); ++i) {
    auto element = narrow(values[i]);
    std::memcpy(target + i * sizeof element, &element, sizeof element);
  }
}

} // namespace

int64_t sizeOf(Format format) { return std::array{4, 2, 2, 1, 1}[size_t(format)]; }

const char *nameOf(Format format) {
  return std::array{"f32", "bf16", "f16", "e4m3", "e5m2"}[size_t(format)];
}

void load(Format format, const std::byte *source, std::span<float> values) {
  switch (format) {
  case Format::F32:
    std::memcpy(values.data(), source, values.size_bytes());
    return;
  case Format::BF16:
    return loadEach<uint16_t>(source, values,
                              [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  case Format::F16:
    return loadEach<_Float16>(source, values, [](_Float16 half) { return float(half); });
  case Format::E4M3:
  case Format::E5M2:
    return loadEach<uint8_t>(
        source, values, [&table = byteFormat(format)](uint8_t code) { return table.decode(code); });
  }
}

void store(Format format, std::span<const float> values, std::byte *target) {
  switch (format) {
  case Format::F32:
    std::memcpy(target, values.data(), values.size_bytes());
    return;
  case Format::BF16:
    return storeEach(values, target, [](float value) { return toBf16(value); });
  case Format::F16:
    return storeEach(values, target, [](float value) { return _Float16(value); });
  case Format::E4M3:
  case Format::E5M2:
    return storeEach(values, target,
                     [&table = byteFormat(format)](float value) { return table.encode(value); });
  }
}

void roundTo(Format format, std::span<float> values) {
  if (format == Format::F32)
    return;
  std::vector<std::byte> stored(values.size() * sizeOf(format));
  store(format, values, stored.data());
  load(format, stored.data(), values);
}

void roundToTf32(std::span<float> values) {
  for (float &value : values)
    if (!std::isnan(value))
      value = std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~uint32_t{0x1FFF});
}

} // namespace trainc::simulator::numerics
