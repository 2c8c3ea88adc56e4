// `cvt`, and the conversions that other instructions are composed with.
#include "test/simulator/ptx/Floats.h"
#include "test/simulator/ptx/NarrowFloats.h"

#include <xmmintrin.h>

#include <limits>

namespace trainc::simulator::ptx {
namespace {

template <unsigned Mode>
void runSetRounding(const Instruction &, std::byte *, Warp &) {
  _MM_SET_ROUNDING_MODE(Mode);
}

/// An inexact result gets an odd last bit, so that rounding it again is as good as rounding once.
float roundToOdd(double x) {
  float nearest = x;
  uint32_t bits = std::bit_cast<uint32_t>(nearest);
  if (nearest == x || std::isnan(x))
    return nearest;
  return std::bit_cast<float>((bits - (std::fabs(nearest) > std::fabs(x))) | 1);
}

template <typename F>
Value mapFloat(Decoder &d, Value value, F f) {
  return forFloat(d, value, [&]<typename T>(T) { return d.map<T(T)>(f, value); });
}

Value roundToIntegral(Decoder &d, Value value, std::string_view mode) {
  if (mode == "rni")
    return mapFloat(d, value, [](auto x) { return std::nearbyint(x); });
  if (mode == "rzi")
    return mapFloat(d, value, [](auto x) { return std::trunc(x); });
  if (mode == "rmi")
    return mapFloat(d, value, [](auto x) { return std::floor(x); });
  if (mode == "rpi")
    return mapFloat(d, value, [](auto x) { return std::ceil(x); });
  return value;
}

template <typename To, typename From>
To saturate(From x) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(x))
    return sizeof(To) == 8 || sizeof(From) == 8 ? To(To(1) << (sizeof(To) * 8 - 1)) : 0;
  if (x >= From(Limits::max()))
    return Limits::max();
  return x <= From(Limits::min()) ? Limits::min() : To(x);
}

Value floatToInteger(Decoder &d, Value value, Type to) {
  auto convert = [&]<typename To>(To) {
    return forFloat(d, value, [&]<typename From>(From) {
      return d.map<To(From)>([](From x) { return saturate<To>(x); }, value);
    });
  };
  if (to.bits() == 8)
    return to.kind == Type::Signed ? convert(int8_t()) : convert(uint8_t());
  return forInteger(to, convert);
}

Value integerToFloat(Decoder &d, Value value, Type from, Type to, bool directed) {
  // Only the conversion of a signed integer is one instruction, which heeds the rounding mode.
  Type wider = from;
  if (from.bits() < 32 || (directed && from.bits() == 32))
    wider = {Type::Signed, from.bits() < 32 ? 32 : 64};
  value = d.resize(value, from, wider.bits());
  return forInteger(wider, [&]<typename T>(T) {
    return to == f32 ? d.cast<float, T>(value) : d.cast<double, T>(value);
  });
}

Value clampToFinite(Decoder &d, Value value, Type to) {
  // Conversions to 8 bits always saturate.
  if (to.elementBits == 8)
    return value;
  return d.map<float(float, float)>(
      [](float x, float largest) { return std::fabs(x) > largest ? std::copysign(largest, x) : x; },
      value, d.constant(to.kind == Type::BFloat ? fromBFloat(0x7F7F) : fromHalf(0x7BFF)));
}

void decodeFloatConversion(Decoder &d, Type to, Type from) {
  std::string_view integral = d.takeOneOf({"rni", "rzi", "rmi", "rpi"});
  std::string_view rounding = d.takeOneOf({"rn", "rz", "rm", "rp"});
  bool flushes = d.take("ftz");
  bool finite = d.take("satfinite");
  Clamp clamp(d);
  if (to.kind == Type::BFloat && isDirected(rounding) && (rounding != "rz" || from != f32))
    throw Unsupported("the simulator does not know this rounding to bf16");

  auto convert = [&](Value value) {
    if (isDirected(rounding))
      setRounding(d, rounding);
    value = from.isFloat() ? widen(d, value, from.element())
                           : integerToFloat(d, value, from, to, isDirected(rounding));
    if (flushes && from == f32)
      value = flushSubnormals(d, value, f32);
    value = roundToIntegral(d, value, integral);
    if (!to.isFloat())
      return floatToInteger(d, value, to);
    value = clamp(value);
    if (finite)
      value = clampToFinite(d, value, to);
    if (to.kind == Type::BFloat && rounding == "rz")
      value = d.map<uint32_t(float)>(
          [](float x) { return std::isnan(x) ? nan16 : toLane(x) >> 16; }, value);
    else
      value = narrow(d, value, to.element());
    if (isDirected(rounding))
      setRounding(d, "rn");
    return flushes && to == f32 ? flushSubnormals(d, value, f32) : value;
  };

  Value first = d.source(1, from);
  if (to.count == 1)
    return d.assign(convert(first), to);
  // Of two sources, the first goes to the high half.
  Value high = convert(from.count == 2 ? d.extract(first, from.elementBits, 1) : first);
  Value low = convert(from.count == 2 ? first : d.source(2, from));
  d.assign(d.concatenate(low, high, to.elementBits), to);
}

} // namespace

Value widen(Decoder &d, Value value, Type type) {
  if (type.kind == Type::BFloat)
    return d.map<float(uint32_t)>([](uint32_t x) { return fromBFloat(x); }, value);
  if (type.kind == Type::E4M3)
    return d.map<float(uint32_t)>([](uint32_t x) { return fromE4M3(x); }, value);
  if (type.kind == Type::E5M2)
    return d.map<float(uint32_t)>([](uint32_t x) { return fromE5M2(x); }, value);
  if (type == f16)
    return d.map<float(uint16_t)>([](uint16_t x) { return fromHalf(x); }, value);
  return value;
}

Value narrow(Decoder &d, Value value, Type type) {
  if (type == f64)
    return d.isWide(value) ? value : d.cast<double, float>(value);
  if (type == f32)
    return d.isWide(value) ? d.cast<float, double>(value) : value;
  if (d.isWide(value))
    value = d.map<float(double)>([](double x) { return roundToOdd(x); }, value);
  if (type.kind == Type::BFloat)
    return d.map<uint32_t(float)>([](float x) { return toBFloat(x); }, value);
  if (type.kind == Type::E4M3)
    return d.map<uint32_t(float)>([](float x) { return toE4M3(x); }, value);
  if (type.kind == Type::E5M2)
    return d.map<uint32_t(float)>([](float x) { return toE5M2(x); }, value);
  return d.map<uint32_t(float)>([](float x) { return toHalf(x); }, value);
}

Value flushSubnormals(Decoder &d, Value value, Type type) {
  double leastNormal = type == f64 ? 0x1p-1022 : type == f16 ? 0x1p-14 : 0x1p-126;
  return forFloat(d, value, [&]<typename T>(T) {
    return d.map<T(T, T)>(
        [](T x, T least) { return std::fabs(x) < least ? std::copysign(T(), x) : x; }, value,
        d.constant<T>(leastNormal));
  });
}

Value Clamp::operator()(Value value) const {
  if (kind == "sat")
    return mapFloat(decoder, value, [](auto x) { return x > 1 ? 1 : x > 0 ? x : 0; });
  if (kind == "relu")
    return mapFloat(decoder, value, [](auto x) { return x <= 0 ? 0 : x; });
  return value;
}

void setRounding(Decoder &d, std::string_view mode) {
  d.emit({.run = mode == "rz"   ? runSetRounding<_MM_ROUND_TOWARD_ZERO>
                 : mode == "rm" ? runSetRounding<_MM_ROUND_DOWN>
                 : mode == "rp" ? runSetRounding<_MM_ROUND_UP>
                                : runSetRounding<_MM_ROUND_NEAREST>});
}

bool decodeConversion(Decoder &d) {
  if (d.opcode() != "cvt")
    return false;
  Type to = d.takeType();
  Type from = d.takeType();
  if (to.isFloat() || from.isFloat())
    decodeFloatConversion(d, to, from);
  else
    d.assign(d.resize(d.source(1, from), from, to.bits()), to);
  return true;
}

} // namespace trainc::simulator::ptx
