// The constraints on nn ops that ODS cannot state.
#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace trainc::nn;

namespace {

LogicalResult expectShape(Operation *op, StringRef name, Value tensor, ArrayRef<int64_t> shape) {
  if (!tensor || shapeOf(tensor) == shape)
    return success();
  return op->emitOpError() << "needs " << name << " of shape [" << shape << "], but has ["
                           << shapeOf(tensor) << "]";
}

LogicalResult expectAxis(Operation *op, Value tensor, int64_t axis) {
  if (axis >= 0 && axis < rankOf(tensor))
    return success();
  return op->emitOpError() << "has axis " << axis << ", but the rank is " << rankOf(tensor);
}

/// `other` may differ from `tensor` on `axis` alone.
LogicalResult expectSameOffAxis(Operation *op, StringRef name, Value other, Value tensor,
                                int64_t axis) {
  if (failed(expectAxis(op, tensor, axis)) || failed(expectAxis(op, other, axis)))
    return failure();
  Shape shape(shapeOf(tensor));
  shape[axis] = shapeOf(other)[axis];
  return expectShape(op, name, other, shape);
}

LogicalResult expectRows(Operation *op) {
  if (rankOf(op->getOperand(0)) == 0)
    return op->emitOpError("needs an input with at least one axis");
  return success();
}

LogicalResult verifyAccess(Operation *op, FlatSymbolRefAttr name, Type type,
                           SymbolTableCollection &symbols) {
  Type declared = declaredType(symbols.lookupNearestSymbolFrom(op, name));
  if (!declared)
    return op->emitOpError() << "names " << name << ", which is no parameter or state";
  if (declared != type)
    return op->emitOpError() << "has type " << type << ", but " << name << " has " << declared;
  return success();
}

/// Checks what attention and its gradient share; `result` is the result or its gradient.
template <typename Op>
LogicalResult verifyAttention(Op op, Value result) {
  ArrayRef<int64_t> query = shapeOf(op.getQuery());
  ArrayRef<int64_t> value = shapeOf(op.getValue());
  if (query.size() != 4 || value.size() != 4)
    return op.emitOpError("needs a query and a value of rank 4");
  if (value[2] == 0 || query[2] % value[2] != 0)
    return op.emitOpError() << "cannot share " << value[2] << " key heads among " << query[2];
  if (FloatAttr cap = op.getSoftCapAttr();
      cap && (!std::isfinite(cap.getValueAsDouble()) || cap.getValueAsDouble() <= 0))
    return op.emitOpError("needs a soft cap that is positive and finite");
  Shape scores{query[0], query[2], query[1], value[1]};
  return success(
      succeeded(expectShape(op, "a key", op.getKey(), {query[0], value[1], value[2], query[3]})) &&
      succeeded(
          expectShape(op, "a value", op.getValue(), {query[0], value[1], value[2], value[3]})) &&
      succeeded(expectShape(op, "a bias", op.getBias(), scores)) &&
      succeeded(expectShape(op, "a keep", op.getKeep(), scores)) &&
      succeeded(expectShape(op, "a result", result, {query[0], query[1], query[2], value[3]})) &&
      succeeded(
          expectShape(op, "statistics", op.getStatistics(), {query[0], query[2], 2, query[1]})));
}

} // namespace

LogicalResult ParameterOp::verify() {
  size_t needed = getInit() == Distribution::Constant ? 1 : 2;
  if (getInitArguments().size() != needed)
    return emitOpError() << "needs " << needed << " arguments for its initialiser";
  ArrayRef<int64_t> shape = cast<RankedTensorType>(getType()).getShape();
  if (getZeroRow() && (shape.empty() || *getZeroRow() >= static_cast<uint64_t>(shape.front())))
    return emitOpError("has a zero row outside its first axis");
  if (getBuffer() && !getFrozen())
    return emitOpError("is a buffer, and must be frozen");
  if (!declaredType(*this).getElementType().isFloat() &&
      (!getBuffer() || getInit() != Distribution::Constant))
    return emitOpError("must hold floats, unless it is a buffer that starts as a constant");
  return success();
}

LogicalResult ReadOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  return verifyAccess(*this, getSymbolAttr(), getType(), symbolTable);
}

LogicalResult WriteOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  return verifyAccess(*this, getSymbolAttr(), getValue().getType(), symbolTable);
}

LogicalResult FillOp::verify() {
  if (!isa<FloatAttr, IntegerAttr>(getValue()) || getValue().getType() != elementTypeOf(*this))
    return emitOpError("needs a number of its element type");
  return success();
}

LogicalResult RandomOp::verify() {
  if (getDistribution() == Distribution::Constant)
    return emitOpError("needs a uniform or a normal distribution");
  return success();
}

LogicalResult DropoutMaskOp::verify() {
  double probability = getProbability().convertToDouble();
  if (std::isnan(probability) || probability < 0 || probability > 1)
    return emitOpError("needs a probability from 0 to 1");
  return success();
}

LogicalResult CastOp::verify() {
  Type from = elementTypeOf(getInput());
  Type to = elementTypeOf(*this);
  if ((isNarrow(from) && !to.isF32()) || (isNarrow(to) && !from.isF32()))
    return emitOpError("converts a narrow float to and from f32 only");
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (elementCount(getInput()) != elementCount(*this))
    return emitOpError() << "turns " << elementCount(getInput()) << " elements into "
                         << elementCount(*this);
  return success();
}

LogicalResult TransposeOp::verify() {
  if (getPermutation().size() != shapeOf(getInput()).size() ||
      !isPermutationVector(getPermutation()))
    return emitOpError("needs a permutation of its input's axes");
  return expectShape(*this, "a result", *this,
                     applyPermutation(shapeOf(getInput()), getPermutation()));
}

LogicalResult BroadcastOp::verify() {
  if (rankOf(getInput()) != rankOf(*this))
    return emitOpError("cannot change the rank");
  for (auto [from, to] : llvm::zip(shapeOf(getInput()), shapeOf(*this)))
    if (from != 1 && from != to)
      return emitOpError() << "cannot stretch an axis of " << from << " to " << to;
  return success();
}

LogicalResult SliceOp::verify() {
  if (failed(expectSameOffAxis(*this, "a result", *this, getInput(), getAxis())))
    return failure();
  int64_t last = getStart() + (shapeOf(*this)[getAxis()] - 1) * getStep();
  if (getStart() < 0 || getStep() < 1 || last >= shapeOf(getInput())[getAxis()])
    return emitOpError("reaches outside its input");
  return success();
}

LogicalResult ConcatOp::verify() {
  int64_t total = 0;
  for (Value input : getInputs()) {
    if (failed(expectSameOffAxis(*this, "an input", input, *this, getAxis())))
      return failure();
    total += shapeOf(input)[getAxis()];
  }
  if (total != shapeOf(*this)[getAxis()])
    return emitOpError() << "has inputs that add up to " << total << " along its axis";
  return success();
}

LogicalResult GatherOp::verify() {
  return expectSameOffAxis(*this, "indices", getIndices(), getInput(), getAxis());
}

LogicalResult ScatterAddOp::verify() {
  return expectSameOffAxis(*this, "indices", getIndices(), getBase(), getAxis());
}

LogicalResult ReduceOp::verify() {
  int64_t previous = -1;
  for (int64_t axis : getAxes()) {
    if (failed(expectAxis(*this, getInput(), axis)))
      return failure();
    if (axis <= std::exchange(previous, axis))
      return emitOpError("needs ascending axes");
  }
  return expectShape(*this, "a result", *this, dropAxes(shapeOf(getInput()), getAxes()));
}

LogicalResult CumsumOp::verify() { return expectAxis(*this, getInput(), getAxis()); }

LogicalResult SoftmaxOp::verify() { return expectRows(*this); }

LogicalResult NormalizeOp::verify() { return expectRows(*this); }

LogicalResult BatchNormOp::verify() {
  if (rankOf(getInput()) < 2)
    return emitOpError("needs an input with at least two axes");
  if (!getMean() != !getVariance() || (getCount() && !getMean()))
    return emitOpError("needs both a running mean and a running variance, or neither");
  for (Value running : getOperands().drop_front())
    if (!running.getDefiningOp<ReadOp>())
      return emitOpError("needs running statistics that are read from buffers");
  double momentum = getMomentum().convertToDouble();
  if (std::isnan(momentum) || momentum < 0 || momentum > 1)
    return emitOpError("needs a momentum from 0 to 1");
  int64_t channels = shapeOf(getInput())[1];
  return success(succeeded(expectShape(*this, "a mean", getMean(), channels)) &&
                 succeeded(expectShape(*this, "a variance", getVariance(), channels)) &&
                 succeeded(expectShape(*this, "a count", getCount(), {})));
}

LogicalResult LogSumExpOp::verify() {
  if (failed(expectRows(*this)))
    return failure();
  return expectShape(*this, "a result", *this, shapeOf(getInput()).drop_back());
}

LogicalResult CrossEntropyOp::verify() {
  if (rankOf(getInput()) != 2)
    return emitOpError("needs logits of rank 2");
  return expectShape(*this, "targets", getTargets(), shapeOf(getInput()).drop_back());
}

LogicalResult MatmulOp::verify() {
  ArrayRef<int64_t> lhs = shapeOf(getLhs());
  if (lhs.size() < 2 || rankOf(getRhs()) < 2)
    return emitOpError("needs operands with at least two axes");
  Type left = elementTypeOf(getLhs());
  Type right = elementTypeOf(getRhs());
  if (left != right && (elementBytes(left) > 1 || elementBytes(right) > 1))
    return emitOpError() << "cannot multiply " << left << " by " << right;
  Shape rhs(lhs.drop_back(2));
  rhs.append({lhs.back(), shapeOf(getRhs()).back()});
  Shape result(lhs);
  result.back() = rhs.back();
  return success(succeeded(expectShape(*this, "a right side", getRhs(), rhs)) &&
                 succeeded(expectShape(*this, "a result", *this, result)));
}

LogicalResult AttentionOp::verify() { return verifyAttention(*this, getResult()); }

LogicalResult AttentionGradOp::verify() {
  if (failed(verifyAttention(*this, getResultGrad())))
    return failure();
  auto perQueryHead = [&](Value tensor) {
    Shape shape(shapeOf(tensor));
    shape[2] = shapeOf(getQuery())[2];
    return shape;
  };
  return success(
      succeeded(expectShape(*this, "a delta", getDelta(), dropAxes(shapeOf(getStatistics()), 2))) &&
      succeeded(expectShape(*this, "a key gradient", getKeyGrad(), perQueryHead(getKey()))) &&
      succeeded(expectShape(*this, "a value gradient", getValueGrad(), perQueryHead(getValue()))));
}
