// Activation functions. At a kink, each has the slope that PyTorch gives it.
#include "frontend/ops/Table.h"

namespace trainc::frontend {
namespace {

Tensor inputOf(const Arguments &args) { return floatArgument(args, "input"); }

/// `value` at and below `limit`, and `x` elsewhere, a NaN included.
Tensor replaceUpTo(Emitter &b, Tensor x, double limit, nn::Operand value) {
  return b.select(b.compare(Predicate::Le, x, limit), value, x);
}

/// A clamp that passes no gradient at its bounds.
Tensor saturate(Emitter &b, Tensor x, double low, double high) {
  Tensor raised = replaceUpTo(b, x, low, low);
  return b.select(b.compare(Predicate::Ge, x, high), high, raised);
}

Tensor exponentialUnit(Emitter &b, Tensor x, double alpha, double inputScale) {
  // Positive inputs are kept from the exponential, whose overflow would reach the gradient.
  Tensor negative = b.clampMax(x, 0.0);
  Tensor scaled = inputScale == 1 ? negative : b.mul(negative, inputScale);
  return replaceUpTo(b, x, 0, b.mul(b.unary<nn::Expm1Op>(scaled), alpha));
}

Tensor hardSigmoid(Emitter &b, Tensor x) { return b.div(b.add(saturate(b, x, -3, 3), 3.0), 6.0); }

Value relu(Emitter &b, const Arguments &args) {
  return replaceUpTo(b, args.tensor("input"), 0, 0.0);
}

Value relu6(Emitter &b, const Arguments &args) { return saturate(b, inputOf(args), 0, 6); }

Value hardTanh(Emitter &b, const Arguments &args) {
  if (args.number("min_val") > args.number("max_val"))
    args.reject("min_val", "at most 'max_val'");
  return saturate(b, inputOf(args), args.number("min_val"), args.number("max_val"));
}

Value threshold(Emitter &b, const Arguments &args) {
  return replaceUpTo(b, inputOf(args), args.number("threshold"), args.number("value"));
}

Value leakyRelu(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  return replaceUpTo(b, x, 0, b.mul(x, args.number("negative_slope")));
}

Value prelu(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  Tensor weight = floatArgument(args, "weight");
  requireRank(args, weight, 0, 1);
  int64_t slopes = nn::elementCount(weight);
  if (slopes != 1 && (rankOf(x) < 2 || shapeOf(x)[1] != slopes))
    failOn({x, weight}, "'prelu' got {0} slopes for an input of shape {1}", slopes, shapeText(x));
  Tensor slope = slopes == 1 ? b.broadcast(b.reshape(weight, {}), shapeOf(x))
                             : b.layAlong(weight, shapeOf(x), 1);
  return replaceUpTo(b, x, 0, b.mul(x, slope));
}

Value elu(Emitter &b, const Arguments &args) {
  return exponentialUnit(b, inputOf(args), args.number("alpha"), 1);
}

Value celu(Emitter &b, const Arguments &args) {
  double alpha = args.number("alpha");
  if (alpha == 0)
    args.reject("alpha", "other than zero");
  return exponentialUnit(b, inputOf(args), alpha, 1 / alpha);
}

Value selu(Emitter &b, const Arguments &args) {
  constexpr double alpha = 1.6732632423543772;
  constexpr double scale = 1.0507009873554805;
  return b.mul(exponentialUnit(b, inputOf(args), alpha, 1), scale);
}

Value gelu(Emitter &b, const Arguments &args) {
  if (args.choice("approximate", {"none", "tanh"}) == "tanh")
    return b.unary<nn::GeluTanhOp>(inputOf(args));
  return b.unary<nn::GeluOp>(inputOf(args));
}

Value silu(Emitter &b, const Arguments &args) { return b.unary<nn::SiluOp>(inputOf(args)); }

Value softplus(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  double beta = args.number("beta");
  Tensor scaled = b.mul(x, beta);
  Tensor smooth = b.div(b.softplus(scaled), beta);
  return b.select(b.compare(Predicate::Gt, scaled, args.number("threshold")), x, smooth);
}

Value mish(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  return b.mul(x, b.unary<nn::TanhOp>(b.softplus(x)));
}

Value logSigmoid(Emitter &b, const Arguments &args) {
  return b.neg(b.softplus(b.neg(inputOf(args))));
}

Value hardSigmoid(Emitter &b, const Arguments &args) { return hardSigmoid(b, inputOf(args)); }

Value hardSwish(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  return b.mul(x, hardSigmoid(b, x));
}

Value softSign(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  return b.div(x, b.add(b.abs(x), 1.0));
}

Value tanhShrink(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  return b.sub(x, b.unary<nn::TanhOp>(x));
}

Value hardShrink(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  return b.select(b.compare(Predicate::Le, b.abs(x), args.number("lambd")), 0.0, x);
}

Value softShrink(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  double width = args.number("lambd");
  if (width < 0)
    args.reject("lambd", "at least 0");
  return b.sub(x, b.clampMax(b.clampMin(x, -width), width));
}

Value glu(Emitter &b, const Arguments &args) {
  Tensor x = inputOf(args);
  int64_t axis = axisOf(x, args.integer("dim"));
  int64_t size = shapeOf(x)[axis];
  if (size % 2 != 0)
    failOn(x, "'glu' halves dimension {0}, which is odd in the shape {1}", axis, shapeText(x));
  Tensor value = b.slice(x, axis, 0, size / 2);
  return b.mul(value, b.unary<nn::SigmoidOp>(b.slice(x, axis, size / 2, size / 2)));
}

Tensor softmaxRows(Emitter &b, Tensor rows) { return b.unary<nn::SoftmaxOp>(rows); }
Tensor softminRows(Emitter &b, Tensor rows) { return softmaxRows(b, b.neg(rows)); }
Tensor logSoftmaxRows(Emitter &b, Tensor rows) { return b.logSoftmax(rows); }

template <Tensor (*onRows)(Emitter &, Tensor)>
Value softmax(Emitter &b, const Arguments &args) {
  if (dtypeArgument(args, DType::F32) != DType::F32)
    args.reject("dtype", "float32");
  Tensor x = args.has("dtype") ? b.toFloat(args.tensor("input")) : inputOf(args);
  // PyTorch's rule for an absent `dim` can pick the examples, so it holds only where it is plain.
  if (!args.has("dim") && rankOf(x) > 2)
    failOn(x, "'{0}' needs 'dim' for a tensor of shape {1}; did you mean dim=-1?", args.function(),
           shapeText(x));
  return b.alongAxis(x, axisOf(x, args.has("dim") ? args.integer("dim") : -1),
                     [&](Tensor rows) { return onRows(b, rows); });
}

Value gumbelSoftmax(Emitter &b, const Arguments &args) {
  Tensor logits = floatArgument(args, "logits");
  int64_t axis = axisOf(logits, args.integer("dim"));
  Tensor draws = b.clampMin(b.call("rand_like", {logits}), std::numeric_limits<float>::min());
  Tensor noisy = b.div(b.sub(logits, b.log(b.neg(b.log(draws)))), args.number("tau"));
  Tensor soft = b.call("softmax", {noisy, axis});
  if (!args.flag("hard"))
    return soft;
  Tensor winner = b.call("argmax", {soft, axis, true});
  Tensor hard = b.toFloat(b.call("eq", {b.positions(shapeOf(soft), axis), winner}));
  return b.add(b.sub(hard, b.detach(soft)), soft);
}

} // namespace

void addActivations(OpTable &table) {
  using enum Form;
  table.add(Both, "relu(input, inplace=False)", relu);
  table.add(Function, "relu6(input, inplace=False)", relu6);
  table.add(Function, "hardtanh(input, min_val=-1.0, max_val=1.0, inplace=False)", hardTanh);
  table.add(Function, "threshold(input, threshold, value, inplace=False)", threshold);
  table.add(Function, "leaky_relu(input, negative_slope=0.01, inplace=False)", leakyRelu);
  table.add(Both, "prelu(input, weight)", prelu);
  table.add(Function, "elu(input, alpha=1.0, inplace=False)", elu);
  table.add(Function, "celu(input, alpha=1.0, inplace=False)", celu);
  table.add(Function, "selu(input, inplace=False)", selu);
  table.add(Function, "gelu(input, approximate='none')", gelu);
  table.add(Function, "silu(input, inplace=False)", silu);
  table.add(Function, "mish(input, inplace=False)", mish);
  table.add(Function, "softplus(input, beta=1.0, threshold=20.0)", softplus);
  table.add(Function, "logsigmoid(input)", logSigmoid);
  table.add(Function, "hardsigmoid(input, inplace=False)", hardSigmoid);
  table.add(Function, "hardswish(input, inplace=False)", hardSwish);
  table.add(Function, "softsign(input)", softSign);
  table.add(Function, "tanhshrink(input)", tanhShrink);
  table.add(Both, "hardshrink(input, lambd=0.5)", hardShrink);
  table.add(Function, "softshrink(input, lambd=0.5)", softShrink);
  table.add(Function, "gumbel_softmax(logits, tau=1, hard=False, *, dim=-1)", gumbelSoftmax);
  table.add(Function, "glu(input, dim=-1)", glu);
  table.add(Both, "softmax(input, dim=None, dtype=None)", softmax<softmaxRows>);
  table.add(Function, "softmin(input, dim=None, dtype=None)", softmax<softminRows>);
  table.add(Both, "log_softmax(input, dim=None, dtype=None)", softmax<logSoftmaxRows>);
}

} // namespace trainc::frontend
