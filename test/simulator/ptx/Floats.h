// The steps that floating-point instructions are composed of.
#pragma once

#include "test/simulator/ptx/Decoder.h"

namespace trainc::simulator::ptx {

/// To f32, from a scalar type that is narrower. An f32 or f64 stays as it is.
Value widen(Decoder &decoder, Value value, Type type);
/// From f32 or f64 to any scalar type, rounding once.
Value narrow(Decoder &decoder, Value value, Type type);
/// Turns the subnormals of `type`, held in an f32 or f64, into zeros.
Value flushSubnormals(Decoder &decoder, Value value, Type type);
/// Takes `.sat` and `.relu`, and clamps results as they ask.
class Clamp {
public:
  explicit Clamp(Decoder &decoder) : decoder(decoder), kind(decoder.takeOneOf({"sat", "relu"})) {}
  Value operator()(Value value) const;

private:
  Decoder &decoder;
  std::string_view kind;
};

/// Makes the instructions that follow round as `mode` says: `rn`, `rz`, `rm` or `rp`.
void setRounding(Decoder &decoder, std::string_view mode);

inline bool isDirected(std::string_view rounding) { return !rounding.empty() && rounding != "rn"; }

/// Calls `f` with a zero of the C++ type of a widened value.
template <typename F>
Value forFloat(Decoder &decoder, Value value, F f) {
  return decoder.isWide(value) ? f(0.0) : f(0.0F);
}

} // namespace trainc::simulator::ptx
