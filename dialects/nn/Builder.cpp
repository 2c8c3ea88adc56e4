#include "dialects/nn/Builder.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace trainc::nn {

TensorBuilder TensorBuilder::before(Operation *op, const OpBuilder &builder) {
  TensorBuilder result(op->getLoc(), builder);
  result.setInsertionPoint(op);
  return result;
}

Value TensorBuilder::fill(Sizes shape, Type element, double number) {
  if (element.isInteger(1))
    return fillInteger(shape, element, number != 0 ? 1 : 0);
  if (!element.isFloat())
    return fillInteger(shape, element, static_cast<int64_t>(number));
  return FillOp::create(*this, RankedTensorType::get(shape, element),
                        getFloatAttr(element, number));
}

Value TensorBuilder::fillInteger(Sizes shape, Type element, int64_t number) {
  APInt bits(element.getIntOrFloatBitWidth(), number, /*isSigned=*/true, /*implicitTrunc=*/true);
  return FillOp::create(*this, RankedTensorType::get(shape, element),
                        getIntegerAttr(element, bits));
}

Value TensorBuilder::fillLike(Value tensor, double number) {
  return fill(shapeOf(tensor), elementTypeOf(tensor), number);
}

Value TensorBuilder::iota(Sizes shape) {
  return IotaOp::create(*this, RankedTensorType::get(shape, getI64Type()));
}

Value TensorBuilder::positions(Sizes shape, int64_t axis) {
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return broadcast(iota(line), shape);
}

std::pair<Value, Value> TensorBuilder::materialize(Operand lhs, Operand rhs) {
  Value left = lhs.tensor ? lhs.tensor : fillLike(rhs.tensor, lhs.number);
  Value right = rhs.tensor ? rhs.tensor : fillLike(left, rhs.number);
  return {left, right};
}

Value TensorBuilder::compare(Predicate predicate, Operand lhs, Operand rhs) {
  auto [left, right] = materialize(lhs, rhs);
  return CompareOp::create(*this, boolLike(left.getType()), predicate, left, right);
}

Value TensorBuilder::select(Value condition, Operand onTrue, Operand onFalse) {
  if (!onTrue.tensor && !onFalse.tensor)
    onTrue = fill(shapeOf(condition), getF32Type(), onTrue.number);
  auto [left, right] = materialize(onTrue, onFalse);
  return SelectOp::create(*this, left.getType(), condition, left, right);
}

Value TensorBuilder::cast(Value input, Type element) {
  if (elementTypeOf(input) == element)
    return input;
  return CastOp::create(*this, typeOf(input).clone(element), input);
}

Value TensorBuilder::reshape(Value input, Sizes shape) {
  return ReshapeOp::create(*this, typeOf(input).clone(shape), input);
}

Value TensorBuilder::transpose(Value input, Sizes permutation) {
  Shape shape = applyPermutation(shapeOf(input), permutation);
  return TransposeOp::create(*this, typeOf(input).clone(shape), input, permutation);
}

Value TensorBuilder::transposeMatrix(Value input) {
  int64_t rank = rankOf(input);
  Shape permutation = llvm::to_vector(llvm::seq(rank));
  std::swap(permutation[rank - 1], permutation[rank - 2]);
  return transpose(input, permutation);
}

Value TensorBuilder::broadcast(Value input, Sizes shape) {
  if (shapeOf(input).size() < shape.size()) {
    Shape padded(shape.size() - rankOf(input), 1);
    llvm::append_range(padded, shapeOf(input));
    input = reshape(input, padded);
  }
  return BroadcastOp::create(*this, typeOf(input).clone(shape), input);
}

Value TensorBuilder::spread(Value input, Sizes shape, Sizes axes) {
  Shape kept(shape);
  for (int64_t axis : axes)
    kept[axis] = 1;
  return broadcast(reshape(input, kept), shape);
}

Value TensorBuilder::slice(Value input, int64_t axis, int64_t start, int64_t size, int64_t step) {
  Shape shape(shapeOf(input));
  shape[axis] = size;
  return SliceOp::create(*this, typeOf(input).clone(shape), input, axis, start, step);
}

Value TensorBuilder::concat(ValueRange inputs, int64_t axis) {
  Shape shape(shapeOf(inputs.front()));
  for (Value input : inputs.drop_front())
    shape[axis] += shapeOf(input)[axis];
  return ConcatOp::create(*this, typeOf(inputs.front()).clone(shape), inputs, axis);
}

Value TensorBuilder::gather(Value input, Value indices, int64_t axis, bool unchecked) {
  return GatherOp::create(*this, typeOf(input).clone(shapeOf(indices)), input, indices, axis,
                          unchecked);
}

Value TensorBuilder::scatterAdd(Value base, Value indices, Value updates, int64_t axis,
                                bool unchecked) {
  return ScatterAddOp::create(*this, base.getType(), base, indices, updates, axis, unchecked);
}

Value TensorBuilder::reduce(Reduction kind, Value input, Sizes axes) {
  Shape shape = dropAxes(shapeOf(input), axes);
  return ReduceOp::create(*this, typeOf(input).clone(shape), kind, input, axes);
}

Value TensorBuilder::reduceAll(Reduction kind, Value input) {
  return reduce(kind, input, llvm::to_vector(llvm::seq(rankOf(input))));
}

Value TensorBuilder::reduceRows(Reduction kind, Value input) {
  return reduce(kind, input, rankOf(input) - 1);
}

Value TensorBuilder::meanOfRows(Value input) {
  return div(reduceRows(Reduction::Sum, input), static_cast<double>(shapeOf(input).back()));
}

Value TensorBuilder::spreadRows(Value input, Value like) {
  return spread(input, shapeOf(like), rankOf(like) - 1);
}

Value TensorBuilder::logSumExp(Value input) {
  return LogSumExpOp::create(*this, typeOf(input).clone(shapeOf(input).drop_back()), input);
}

Value TensorBuilder::matmul(Value lhs, Value rhs, LinearAttr linear) {
  Shape shape(shapeOf(lhs));
  shape.back() = shapeOf(rhs).back();
  return MatmulOp::create(*this, RankedTensorType::get(shape, getF32Type()), lhs, rhs, linear);
}

AttentionOp TensorBuilder::attention(const AttentionOperands &operands) {
  RankedTensorType type = typeOf(operands.query);
  Sizes query = type.getShape();
  auto bound = [&](std::optional<int64_t> distance) {
    return distance ? getIntegerAttr(getIntegerType(64, true), *distance) : IntegerAttr();
  };
  return AttentionOp::create(
      *this, type.clone({query[0], query[1], query[2], shapeOf(operands.value).back()}),
      RankedTensorType::get({query[0], query[2], 2, query[1]}, getF32Type()), operands.query,
      operands.key, operands.value, operands.bias, operands.keep, getF64FloatAttr(operands.scale),
      bound(operands.before), bound(operands.after),
      operands.softCap ? getF64FloatAttr(*operands.softCap) : FloatAttr());
}

} // namespace trainc::nn
