// Elementwise functions of one tensor.
#include "frontend/ops/Table.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace trainc::frontend {
namespace {

using Formula = Tensor (*)(Emitter &b, Tensor x);

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Integers become floats first.
template <Formula formula>
Value onFloats(Emitter &b, const Arguments &args) {
  return formula(b, b.toFloat(args.tensor("input")));
}

/// The type stays.
template <Formula formula>
Value onNumbers(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (dtypeOf(x) == DType::Bool)
    failOn(x, "'{0}' is not defined on booleans; '~' inverts a mask", args.function());
  return formula(b, x);
}

/// Integers are whole already.
template <Formula formula>
Value rounding(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  return isFloat(x) ? formula(b, x) : x;
}

template <typename Op>
Tensor core(Emitter &b, Tensor x) {
  return b.unary<Op>(x);
}

Tensor square(Emitter &b, Tensor x) { return b.mul(x, x); }
Tensor reciprocal(Emitter &b, Tensor x) { return b.div(1.0, x); }
Tensor exp2(Emitter &b, Tensor x) { return b.binary<nn::PowOp>(2.0, x); }
Tensor log2(Emitter &b, Tensor x) { return b.div(b.log(x), std::numbers::ln2); }
Tensor log10(Emitter &b, Tensor x) { return b.div(b.log(x), std::numbers::ln10); }
Tensor erfc(Emitter &b, Tensor x) { return b.sub(1.0, b.unary<nn::ErfOp>(x)); }
Tensor ceil(Emitter &b, Tensor x) { return b.neg(b.unary<nn::FloorOp>(b.neg(x))); }
Tensor isNan(Emitter &b, Tensor x) { return b.isNan(x); }
Tensor isInf(Emitter &b, Tensor x) { return b.compare(Predicate::Eq, b.abs(x), infinity); }
Tensor isFinite(Emitter &b, Tensor x) { return b.compare(Predicate::Lt, b.abs(x), infinity); }

Tensor sign(Emitter &b, Tensor x) {
  Tensor positive = b.castTo(b.compare(Predicate::Gt, x, 0.0), dtypeOf(x));
  return b.sub(positive, b.castTo(b.compare(Predicate::Lt, x, 0.0), dtypeOf(x)));
}

Tensor trunc(Emitter &b, Tensor x) {
  Tensor magnitude = b.unary<nn::FloorOp>(b.abs(x));
  return b.select(b.compare(Predicate::Lt, x, 0.0), b.neg(magnitude), magnitude);
}

Tensor frac(Emitter &b, Tensor x) { return b.sub(x, trunc(b, x)); }

Tensor tan(Emitter &b, Tensor x) {
  Tensor sine = b.unary<nn::SinOp>(x);
  return b.div(sine, b.unary<nn::CosOp>(x));
}

Tensor asin(Emitter &b, Tensor x) {
  Tensor above = b.add(1.0, x);
  Tensor cosine = b.unary<nn::SqrtOp>(b.mul(above, b.sub(1.0, x)));
  return b.mul(b.unary<nn::AtanOp>(b.div(x, b.add(cosine, 1.0))), 2.0);
}

Tensor acos(Emitter &b, Tensor x) { return b.sub(std::numbers::pi / 2, asin(b, x)); }

Tensor sinh(Emitter &b, Tensor x) {
  Tensor rising = b.unary<nn::Expm1Op>(x);
  return b.mul(b.sub(rising, b.unary<nn::Expm1Op>(b.neg(x))), 0.5);
}

Tensor cosh(Emitter &b, Tensor x) {
  Tensor rising = b.exp(x);
  return b.mul(b.add(rising, b.exp(b.neg(x))), 0.5);
}

Tensor atanh(Emitter &b, Tensor x) {
  Tensor rising = b.unary<nn::Log1pOp>(x);
  return b.mul(b.sub(rising, b.unary<nn::Log1pOp>(b.neg(x))), 0.5);
}

/// Works on the magnitude, where nothing cancels.
Tensor asinh(Emitter &b, Tensor x) {
  Tensor side = b.select(b.compare(Predicate::Lt, x, 0.0), -1.0, 1.0);
  Tensor magnitude = b.mul(x, side);
  Tensor squared = square(b, x);
  Tensor excess = b.div(squared, b.add(b.unary<nn::SqrtOp>(b.add(squared, 1.0)), 1.0));
  return b.mul(b.unary<nn::Log1pOp>(b.add(magnitude, excess)), side);
}

Tensor acosh(Emitter &b, Tensor x) {
  Tensor above = b.add(x, 1.0);
  return b.log(b.add(x, b.unary<nn::SqrtOp>(b.mul(above, b.sub(x, 1.0)))));
}

Value round(Emitter &b, const Arguments &args) {
  int64_t decimals = args.integer("decimals");
  if (decimals == 0)
    return rounding<core<nn::RoundOp>>(b, args);
  double scale = std::pow(10.0, decimals);
  return b.div(b.unary<nn::RoundOp>(b.mul(floatArgument(args, "input"), scale)), scale);
}

Value logit(Emitter &b, const Arguments &args) {
  Tensor x = b.toFloat(args.tensor("input"));
  if (args.has("eps"))
    x = b.clampMax(b.clampMin(x, args.number("eps")), 1 - args.number("eps"));
  return b.log(b.div(x, b.sub(1.0, x)));
}

Value nanToNum(Emitter &b, const Arguments &args) {
  constexpr double largest = std::numeric_limits<float>::max();
  Tensor x = args.tensor("input");
  if (!isFloat(x))
    return x;
  auto replacement = [&](llvm::StringRef name, double whenAbsent) {
    return args.has(name) ? args.number(name) : whenAbsent;
  };
  Tensor result = b.select(b.isNan(x), replacement("nan", 0), x);
  result = b.select(b.compare(Predicate::Eq, x, infinity), replacement("posinf", largest), result);
  return b.select(b.compare(Predicate::Eq, x, -infinity), replacement("neginf", -largest), result);
}

} // namespace

void addMath(OpTable &table) {
  using enum Form;
  table.add(Both, "neg|negative(input)", onNumbers<core<nn::NegOp>>);
  table.add(Both, "abs|absolute(input)", onNumbers<core<nn::AbsOp>>);
  table.add(Both, "sign|sgn(input)", onNumbers<sign>);
  table.add(Both, "square(input)", onNumbers<square>);
  table.add(Both, "reciprocal(input)", onFloats<reciprocal>);
  table.add(Both, "sqrt(input)", onFloats<core<nn::SqrtOp>>);
  table.add(Both, "rsqrt(input)", onFloats<core<nn::RsqrtOp>>);
  table.add(Both, "exp(input)", onFloats<core<nn::ExpOp>>);
  table.add(Both, "exp2(input)", onFloats<exp2>);
  table.add(Both, "expm1(input)", onFloats<core<nn::Expm1Op>>);
  table.add(Both, "log(input)", onFloats<core<nn::LogOp>>);
  table.add(Both, "log2(input)", onFloats<log2>);
  table.add(Both, "log10(input)", onFloats<log10>);
  table.add(Both, "log1p(input)", onFloats<core<nn::Log1pOp>>);
  table.add(Both, "logit(input, eps=None)", logit);
  table.add(Both, "sigmoid(input)", onFloats<core<nn::SigmoidOp>>);
  table.add(Both, "erf(input)", onFloats<core<nn::ErfOp>>);
  table.add(Both, "erfc(input)", onFloats<erfc>);

  table.add(Both, "sin(input)", onFloats<core<nn::SinOp>>);
  table.add(Both, "cos(input)", onFloats<core<nn::CosOp>>);
  table.add(Both, "tan(input)", onFloats<tan>);
  table.add(Both, "asin|arcsin(input)", onFloats<asin>);
  table.add(Both, "acos|arccos(input)", onFloats<acos>);
  table.add(Both, "atan|arctan(input)", onFloats<core<nn::AtanOp>>);
  table.add(Both, "sinh(input)", onFloats<sinh>);
  table.add(Both, "cosh(input)", onFloats<cosh>);
  table.add(Both, "tanh(input)", onFloats<core<nn::TanhOp>>);
  table.add(Both, "asinh|arcsinh(input)", onFloats<asinh>);
  table.add(Both, "acosh|arccosh(input)", onFloats<acosh>);
  table.add(Both, "atanh|arctanh(input)", onFloats<atanh>);

  table.add(Both, "floor(input)", rounding<core<nn::FloorOp>>);
  table.add(Both, "ceil(input)", rounding<ceil>);
  table.add(Both, "trunc(input)", rounding<trunc>);
  table.add(Both, "round(input, *, decimals=0)", round);
  table.add(Both, "frac(input)", onFloats<frac>);

  table.add(Both, "isnan(input)", onFloats<isNan>);
  table.add(Both, "isinf(input)", onFloats<isInf>);
  table.add(Both, "isfinite(input)", onFloats<isFinite>);
  table.add(Both, "nan_to_num(input, nan=0.0, posinf=None, neginf=None)", nanToNum);
}

} // namespace trainc::frontend
