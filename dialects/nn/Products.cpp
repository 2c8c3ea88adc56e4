// The gradient rules of matrix products and attention, and the definition of attention.
#include "dialects/nn/GradientBuilder.h"

using namespace mlir;
using namespace trainc::nn;

/// The gradient of one operand of `op`. Where that is a transposed tensor, as a linear layer's
/// weight is, the product is computed in that tensor's layout.
static Value operandGradient(TensorBuilder &b, MatmulOp op, Value dy, bool ofLeft) {
  Value operand = ofLeft ? op.getLhs() : op.getRhs();
  Value other = ofLeft ? op.getRhs() : op.getLhs();
  auto transpose = operand.getDefiningOp<TransposeOp>();
  bool isTransposed = transpose && transpose.getPermutation().back() != rankOf(operand) - 1;
  if (isTransposed)
    dy = b.transposeMatrix(dy);
  else
    other = b.transposeMatrix(other);

  bool dyIsLeft = ofLeft != isTransposed;
  LinearAttr linear = op.getLinearAttr();
  if (linear) {
    Factor kept = ofLeft ? linear.getRhs() : linear.getLhs();
    linear =
        LinearAttr::get(op.getContext(), linear.getWeight(), dyIsLeft ? Factor::OutputGrad : kept,
                        dyIsLeft ? kept : Factor::OutputGrad);
  }
  Value product = dyIsLeft ? b.matmul(dy, other, linear) : b.matmul(other, dy, linear);
  // A weight's gradient goes into its sum unrounded.
  if (!linear || linear.getAbsent() != Factor::Weight)
    product = b.roundTo(product, elementTypeOf(operand));
  return isTransposed ? b.transposeMatrix(product) : product;
}

void MatmulOp::buildGradient(GradientBuilder &grad) {
  Value dy = grad.cast(grad.of(*this), elementTypeOf(getLhs()));
  // The gradient that flows on comes last, so that it is still in the cache for its user.
  if (grad.needs(getRhs()))
    grad.accumulate(getRhs(), operandGradient(grad, *this, dy, /*ofLeft=*/false));
  if (grad.needs(getLhs()))
    grad.accumulate(getLhs(), operandGradient(grad, *this, dy, /*ofLeft=*/true));
}

static Value swapHeadsAndPositions(TensorBuilder &b, Value tensor) {
  return b.transpose(tensor, {0, 2, 1, 3});
}

/// Gives each of `heads` its own copy of the key head that it shares.
static Value repeatHeads(TensorBuilder &b, Value tensor, int64_t heads) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  Value grouped = b.spread(tensor, {shape[0], shape[1], shape[2], heads / shape[2], shape[3]}, 3);
  return b.reshape(grouped, {shape[0], shape[1], heads, shape[3]});
}

/// The gradient of `repeatHeads`.
static Value sumHeads(TensorBuilder &b, Value tensor, int64_t groups) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  return b.sum(b.reshape(tensor, {shape[0], shape[1], groups, shape[2] / groups, shape[3]}), 3);
}

Value AttentionOp::decompose(TensorBuilder &b) {
  int64_t heads = shapeOf(getQuery())[2];
  Value query = swapHeadsAndPositions(b, getQuery());
  Value key = swapHeadsAndPositions(b, repeatHeads(b, getKey(), heads));
  Value value = swapHeadsAndPositions(b, repeatHeads(b, getValue(), heads));

  Value scores = b.mul(b.matmul(query, b.transposeMatrix(key)), getScale().convertToDouble());
  if (FloatAttr cap = getSoftCapAttr())
    scores = b.mul(b.unary<TanhOp>(b.div(scores, cap.getValueAsDouble())), cap.getValueAsDouble());
  if (getBias())
    scores = b.add(scores, getBias());
  Value keyPosition = b.positions(shapeOf(scores), 3);
  Value ahead = b.sub(keyPosition, b.positions(shapeOf(scores), 2));
  auto hide = [&](Predicate predicate, int64_t bound) {
    Value hidden = b.compare(predicate, ahead, static_cast<double>(bound));
    scores = b.select(hidden, -HUGE_VAL, scores);
  };
  if (std::optional<int64_t> after = getAfter())
    hide(Predicate::Gt, *after);
  if (std::optional<int64_t> before = getBefore())
    hide(Predicate::Lt, -*before);

  Value largest = b.reduceRows(Reduction::Max, scores);
  Value blind = b.spreadRows(b.compare(Predicate::Eq, largest, -HUGE_VAL), scores);
  Value weights = b.select(blind, 0.0, b.unary<SoftmaxOp>(b.select(blind, 0.0, scores)));
  if (getKeep())
    weights = b.mul(weights, getKeep());
  Type element = elementTypeOf(value);
  return swapHeadsAndPositions(b, b.cast(b.matmul(b.cast(weights, element), value), element));
}

void AttentionOp::buildGradient(GradientBuilder &grad) {
  assert(!grad.needs(getBias()) && !grad.needs(getKeep()) && "such attention is decomposed first");
  Value dy = grad.cast(grad.of(getResult()), elementTypeOf(getResult()));
  Value wideDy = grad.widen(dy);
  Value delta = grad.reduceRows(Reduction::Sum, grad.mul(wideDy, grad.widen(getResult())));
  auto perQueryHead = [&](Value tensor) {
    Shape shape(shapeOf(tensor));
    shape[2] = shapeOf(getQuery())[2];
    return typeOf(tensor).clone(shape);
  };
  auto backward = AttentionGradOp::create(
      grad, getQuery().getType(), perQueryHead(getKey()), perQueryHead(getValue()), getQuery(),
      getKey(), getValue(), getBias(), getKeep(), getScaleAttr(), getBeforeAttr(), getAfterAttr(),
      getSoftCapAttr(), getStatistics(), dy, grad.transposeMatrix(delta));

  int64_t groups = shapeOf(getKey())[2];
  grad.accumulate(getQuery(), grad.widen(backward.getQueryGrad()));
  grad.accumulate(getKey(), sumHeads(grad, grad.widen(backward.getKeyGrad()), groups));
  grad.accumulate(getValue(), sumHeads(grad, grad.widen(backward.getValueGrad()), groups));
}
