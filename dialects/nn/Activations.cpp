// The definitions of the pointwise ops that are made of others.
#include "dialects/nn/Builder.h"

#include <numbers>

using namespace mlir;
using namespace trainc::nn;

// The tanh approximation is x * sigmoid(x * (linear + cubic * x^2)), which costs one exponential.
static constexpr double geluLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
static constexpr double geluCubic = 0.044715 * geluLinear;

static Value geluTanhGate(TensorBuilder &b, Value x) {
  Value factor = b.add(b.mul(b.mul(x, x), geluCubic), geluLinear);
  return b.unary<SigmoidOp>(b.mul(x, factor));
}

static Value normalDistribution(TensorBuilder &b, Value x) {
  return b.mul(b.add(b.unary<ErfOp>(b.mul(x, 1 / std::numbers::sqrt2)), 1.0), 0.5);
}

Value DetachOp::decompose(TensorBuilder &b) { return getInput(); }

Value RsqrtOp::decompose(TensorBuilder &b) { return b.div(1.0, b.unary<SqrtOp>(getInput())); }

Value SigmoidOp::decompose(TensorBuilder &b) {
  return b.div(1.0, b.add(b.unary<ExpOp>(b.unary<NegOp>(getInput())), 1.0));
}

Value SiluOp::decompose(TensorBuilder &b) {
  return b.mul(getInput(), b.unary<SigmoidOp>(getInput()));
}

Value SiluSlopeOp::decompose(TensorBuilder &b) {
  Value gate = b.unary<SigmoidOp>(getInput());
  return b.mul(gate, b.add(b.mul(getInput(), b.sub(1.0, gate)), 1.0));
}

Value GeluOp::decompose(TensorBuilder &b) {
  return b.mul(getInput(), normalDistribution(b, getInput()));
}

Value GeluSlopeOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  Value bell = b.unary<ExpOp>(b.mul(b.mul(x, x), -0.5));
  Value density = b.mul(bell, std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  Value ramp = b.mul(x, density);
  return b.add(normalDistribution(b, x), ramp);
}

Value GeluTanhOp::decompose(TensorBuilder &b) {
  return b.mul(getInput(), geluTanhGate(b, getInput()));
}

Value GeluTanhSlopeOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  Value gate = geluTanhGate(b, x);
  Value innerSlope = b.add(b.mul(b.mul(x, x), 3 * geluCubic), geluLinear);
  Value gateSlope = b.mul(b.mul(gate, b.sub(1.0, gate)), innerSlope);
  return b.add(gate, b.mul(x, gateSlope));
}
