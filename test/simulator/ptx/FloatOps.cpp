// Floating-point arithmetic. An `.approx` instruction is within its bound, but has other last bits
// than the hardware's.
#include "test/simulator/ptx/Floats.h"

#include <cmath>
#include <functional>

namespace trainc::simulator::ptx {
namespace {

using Sources = std::span<const Value>;

/// The hardware gives one f32 NaN, whose low bits matter to code that rounds with integer sums.
template <typename F>
struct Canonical {
  template <typename T, typename... Rest>
  T operator()(T first, Rest... rest) const {
    T result = F()(first, rest...);
    if constexpr (std::is_same_v<T, float>)
      return std::isnan(result) ? std::bit_cast<float>(0x7FFFFFFF) : result;
    return result;
  }
};

Value nth(Sources sources, size_t index) {
  if (index >= sources.size())
    throw Unsupported("an operand is missing");
  return sources[index];
}

template <typename F>
Value unary(Decoder &d, Sources x, F) {
  return forFloat(d, nth(x, 0), [&]<typename T>(T) { return d.map<T(T)>(Canonical<F>(), x[0]); });
}

template <typename F>
Value approximate(Decoder &d, Sources x, F) {
  if (d.isWide(nth(x, 0)))
    throw Unsupported("there is no such instruction for f64");
  return d.map<float(float)>(Canonical<F>(), x[0]);
}

/// Folds, as `min` and `max` may have three sources.
template <typename F>
Value binary(Decoder &d, Sources x, F) {
  Value result = forFloat(
      d, nth(x, 1), [&]<typename T>(T) { return d.map<T(T, T)>(Canonical<F>(), x[0], x[1]); });
  return x.size() == 2 ? result : binary(d, std::array{result, x[2]}, F());
}

Value fusedMultiplyAdd(Decoder &d, Sources x) {
  auto fma = [](auto a, auto b, auto c) { return std::fma(a, b, c); };
  return forFloat(d, nth(x, 2), [&]<typename T>(T) {
    return d.map<T(T, T, T)>(Canonical<decltype(fma)>(), x[0], x[1], x[2]);
  });
}

/// Takes -0 to be below +0, and the other value if one is a NaN.
template <bool IsMax, bool KeepsNaN>
struct Extremum {
  template <typename T>
  T operator()(T a, T b) const {
    T ofEqual = fromLane<T>(IsMax ? toLane(a) & toLane(b) : toLane(a) | toLane(b));
    bool takesFirst = (IsMax ? a > b : a < b) || std::isnan(KeepsNaN ? a : b);
    return a == b ? ofEqual : takesFirst ? a : b;
  }
};

/// Taylor's series, which unlike the C library's function can be vectorised.
float powerOfTwo(float x) {
  float bounded = x > 129 ? 129 : x > -151 ? x : -151;
  float whole = std::nearbyint(bounded);
  float t = (bounded - whole) * 0.693147181F;
  float sum = 1.0F / 5040;
  for (float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    sum = std::fma(sum, t, coefficient);
  // In two factors, so that subnormals and infinity come out right.
  int half = int(whole) >> 1;
  auto scale = [](int exponent) { return std::bit_cast<float>((exponent + 127) << 23); };
  return std::isnan(x) ? x : sum * scale(half) * scale(int(whole) - half);
}

const std::map<std::string_view, Value (*)(Decoder &, Sources)> operations = {
    {"add", [](Decoder &d, Sources x) { return binary(d, x, std::plus()); }},
    {"sub", [](Decoder &d, Sources x) { return binary(d, x, std::minus()); }},
    {"mul", [](Decoder &d, Sources x) { return binary(d, x, std::multiplies()); }},
    {"div", [](Decoder &d, Sources x) { return binary(d, x, std::divides()); }},
    {"fma", fusedMultiplyAdd},
    {"mad", fusedMultiplyAdd},
    {"min", [](Decoder &d, Sources x) { return binary(d, x, Extremum<false, false>()); }},
    {"max", [](Decoder &d, Sources x) { return binary(d, x, Extremum<true, false>()); }},
    {"min.NaN", [](Decoder &d, Sources x) { return binary(d, x, Extremum<false, true>()); }},
    {"max.NaN", [](Decoder &d, Sources x) { return binary(d, x, Extremum<true, true>()); }},
    {"neg", [](Decoder &d, Sources x) { return unary(d, x, std::negate()); }},
    {"abs", [](Decoder &d, Sources x) { return unary(d, x, [](auto a) { return std::fabs(a); }); }},
    {"rcp", [](Decoder &d, Sources x) { return unary(d, x, [](auto a) { return 1 / a; }); }},
    {"sqrt",
     [](Decoder &d, Sources x) { return unary(d, x, [](auto a) { return std::sqrt(a); }); }},
    {"rsqrt",
     [](Decoder &d, Sources x) { return unary(d, x, [](auto a) { return 1 / std::sqrt(a); }); }},
    {"ex2", [](Decoder &d,
               Sources x) { return approximate(d, x, [](float a) { return powerOfTwo(a); }); }},
    {"lg2",
     [](Decoder &d, Sources x) { return approximate(d, x, [](float a) { return std::log2(a); }); }},
    {"sin",
     [](Decoder &d, Sources x) { return approximate(d, x, [](float a) { return std::sin(a); }); }},
    {"cos",
     [](Decoder &d, Sources x) { return approximate(d, x, [](float a) { return std::cos(a); }); }},
    {"tanh",
     [](Decoder &d, Sources x) { return approximate(d, x, [](float a) { return std::tanh(a); }); }},
    {"copysign",
     [](Decoder &d, Sources x) {
       return forFloat(d, nth(x, 1), [&]<typename T>(T) {
         return d.map<T(T, T)>([](T sign, T a) { return std::copysign(a, sign); }, x[0], x[1]);
       });
     }},
};

} // namespace

bool decodeFloatOp(Decoder &d) {
  auto operation = operations.find(std::string(d.opcode()) + (d.take("NaN") ? ".NaN" : ""));
  if (operation == operations.end())
    return false;
  Type type = d.takeType();
  Type element = type.element();
  // In `add.f32.bf16` and its kin, all sources but the last have the second type.
  Type leadingType = d.isOnFloats() ? d.takeType() : type;
  std::string_view rounding = d.takeOneOf({"rn", "rz", "rm", "rp"});
  d.takeOneOf({"approx", "full"});
  bool flushes = d.take("ftz");
  Clamp clamp(d);
  // A 16-bit sum or product may be rounded to f32 first without harm, but a fused one may not.
  bool needsDouble = d.opcode() == "fma" && type.elementBits == 16;

  std::array<Value, 2> results;
  for (int half = 0; half < type.count; ++half) {
    std::vector<Value> sources;
    for (size_t index = 1; index < d.operandCount(); ++index) {
      Type sourceType = index + 1 < d.operandCount() ? leadingType : type;
      Value value = d.source(index, sourceType);
      if (type.count == 2 && (half == 1 || d.isWide(value)))
        value = d.extract(value, type.elementBits, half);
      value = widen(d, value, sourceType.element());
      if (flushes)
        value = flushSubnormals(d, value, element);
      sources.push_back(needsDouble ? narrow(d, value, f64) : value);
    }
    if (isDirected(rounding))
      setRounding(d, rounding);
    Value result = operation->second(d, sources);
    if (isDirected(rounding))
      setRounding(d, "rn");
    if (flushes)
      result = flushSubnormals(d, result, element);
    results[half] = narrow(d, clamp(result), element);
  }
  d.assign(type.count == 2 ? d.concatenate(results[0], results[1], type.elementBits) : results[0],
           type);
  return true;
}

} // namespace trainc::simulator::ptx
