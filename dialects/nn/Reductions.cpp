// The definitions and gradient rules of the ops that combine elements along an axis.
#include "dialects/nn/GradientBuilder.h"

using namespace mlir;
using namespace trainc::nn;

void ReduceOp::buildGradient(GradientBuilder &grad) {
  Value x = getInput();
  auto spread = [&](Value reduced) { return grad.spread(reduced, shapeOf(x), getAxes()); };
  auto count = [&](Value mask) { return grad.sum(grad.cast(mask, elementTypeOf(x)), getAxes()); };
  Value dy = grad.of(*this);

  if (getKind() == Reduction::Sum) {
    grad.accumulate(x, spread(dy));
    return;
  }
  if (getKind() == Reduction::Prod) {
    // The product of the others is that of those that are not zero, unless another one is zero.
    Value zero = grad.compare(Predicate::Eq, x, 0.0);
    Value factor = grad.select(zero, 1.0, x);
    Value others = grad.div(spread(grad.reduce(Reduction::Prod, factor, getAxes())), factor);
    Value noOtherZero =
        grad.compare(Predicate::Eq, spread(count(zero)), grad.cast(zero, elementTypeOf(x)));
    grad.accumulate(x, grad.select(noOtherZero, grad.mul(spread(dy), others), 0.0));
    return;
  }
  Value extreme = grad.compare(Predicate::Eq, x, spread(getResult()));
  grad.accumulate(x, grad.select(extreme, spread(grad.div(dy, count(extreme))), 0.0));
}

void CumsumOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), CumsumOp::create(grad, getType(), grad.of(*this), getAxis(),
                                               /*reverse=*/!getReverse()));
}

/// exp(x - shift), with one shift for each row.
static Value shiftedExp(TensorBuilder &b, Value x, Value shift) {
  return b.unary<ExpOp>(b.sub(x, b.spreadRows(shift, x)));
}

Value SoftmaxOp::decompose(TensorBuilder &b) {
  Value weights = shiftedExp(b, getInput(), b.reduceRows(Reduction::Max, getInput()));
  return b.div(weights, b.spreadRows(b.reduceRows(Reduction::Sum, weights), weights));
}

void SoftmaxOp::buildGradient(GradientBuilder &grad) {
  Value dy = grad.of(*this);
  Value expected = grad.reduceRows(Reduction::Sum, grad.mul(dy, getResult()));
  grad.accumulate(getInput(), grad.mul(getResult(), grad.sub(dy, grad.spreadRows(expected, dy))));
}

/// The two terms of a logsumexp: the row's shift, and the log of what the shifted row sums to.
static std::pair<Value, Value> logSumExpParts(TensorBuilder &b, Value x) {
  Value largest = b.reduceRows(Reduction::Max, x);
  // Subtracting an infinity from itself would give NaN.
  Value infinite = b.compare(Predicate::Eq, b.unary<AbsOp>(largest), HUGE_VAL);
  Value shift = b.select(infinite, 0.0, largest);
  return {shift, b.unary<LogOp>(b.reduceRows(Reduction::Sum, shiftedExp(b, x, shift)))};
}

Value LogSumExpOp::decompose(TensorBuilder &b) {
  auto [shift, logTotal] = logSumExpParts(b, getInput());
  return b.add(logTotal, shift);
}

void LogSumExpOp::buildGradient(GradientBuilder &grad) {
  Value weights = shiftedExp(grad, getInput(), getResult());
  grad.accumulate(getInput(), grad.mul(weights, grad.spreadRows(grad.of(*this), weights)));
}

/// The input as it is scaled, and the factor that scales each row.
static std::pair<Value, Value> normalizeParts(TensorBuilder &b, NormalizeOp op) {
  Value x = op.getInput();
  if (op.getCentered())
    x = b.sub(x, b.spreadRows(b.meanOfRows(x), x));
  Value variance = b.add(b.meanOfRows(b.mul(x, x)), op.getEpsilon().convertToDouble());
  return {x, b.unary<RsqrtOp>(variance)};
}

Value NormalizeOp::decompose(TensorBuilder &b) {
  auto [x, factor] = normalizeParts(b, *this);
  return b.mul(x, b.spreadRows(factor, x));
}

void NormalizeOp::buildGradient(GradientBuilder &grad) {
  Value dy = grad.of(*this);
  Value y = getResult();
  Value alongResult = grad.spreadRows(grad.meanOfRows(grad.mul(dy, y)), y);
  Value dx = grad.sub(dy, grad.mul(y, alongResult));
  if (getCentered())
    dx = grad.sub(dx, grad.spreadRows(grad.meanOfRows(dy), y));
  // The factor merges with that of the decomposition, so the input itself is not saved.
  Value factor = normalizeParts(grad, *this).second;
  grad.accumulate(getInput(), grad.mul(dx, grad.spreadRows(factor, y)));
}

static Value isCounted(TensorBuilder &b, CrossEntropyOp op) {
  Value targets = op.getTargets();
  Value ignored = b.fillInteger(shapeOf(targets), elementTypeOf(targets), op.getIgnored());
  return b.compare(Predicate::Ne, targets, ignored);
}

Value CrossEntropyOp::decompose(TensorBuilder &b) {
  Value logits = getInput();
  int64_t rows = shapeOf(logits).front();
  // The shift comes off first: added to it, the logarithm would lose its digits.
  auto [shift, logTotal] = logSumExpParts(b, logits);
  Value picks = b.reshape(getTargets(), {rows, 1});
  Value expected = b.sub(b.reshape(b.gather(logits, picks, 1, /*unchecked=*/true), rows), shift);
  if (double smoothing = getSmoothing().convertToDouble(); smoothing != 0) {
    Value sharp = b.mul(expected, 1 - smoothing);
    Value mean = b.meanOfRows(b.sub(logits, b.spreadRows(shift, logits)));
    expected = b.add(sharp, b.mul(mean, smoothing));
  }
  Value loss = b.sub(logTotal, expected);
  return b.select(isCounted(b, *this), loss, 0.0);
}

void CrossEntropyOp::buildGradient(GradientBuilder &grad) {
  Value logits = getInput();
  ArrayRef<int64_t> shape = shapeOf(logits);
  double smoothing = getSmoothing().convertToDouble();
  double share = smoothing / static_cast<double>(shape.back());

  Value classes = grad.cast(grad.positions(shape, 1), elementTypeOf(getTargets()));
  Value isTarget = grad.compare(Predicate::Eq, classes, grad.spreadRows(getTargets(), logits));
  Value wanted = grad.select(isTarget, 1 - smoothing + share, share);
  auto [shift, logTotal] = logSumExpParts(grad, logits);
  // Negated, the difference stays apart from the forward pass's, which would then be saved.
  Value shifted = grad.add(logits, grad.spreadRows(grad.unary<NegOp>(shift), logits));
  Value error = grad.sub(shiftedExp(grad, shifted, logTotal), wanted);
  Value weight = grad.select(isCounted(grad, *this), grad.of(*this), 0.0);
  grad.accumulate(logits, grad.mul(error, grad.spreadRows(weight, logits)));
}
