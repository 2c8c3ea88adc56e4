// The gradient rules of the ops that move elements.
#include "dialects/nn/GradientBuilder.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace trainc::nn;

void ReshapeOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(), grad.reshape(grad.of(*this), shapeOf(getInput())));
}

void TransposeOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getInput(),
                  grad.transpose(grad.of(*this), invertPermutationVector(getPermutation())));
}

void BroadcastOp::buildGradient(GradientBuilder &grad) {
  Shape repeated;
  for (int64_t axis : llvm::seq(rankOf(*this)))
    if (shapeOf(getInput())[axis] != shapeOf(*this)[axis])
      repeated.push_back(axis);
  Value summed = grad.sum(grad.of(*this), repeated);
  grad.accumulate(getInput(), grad.reshape(summed, shapeOf(getInput())));
}

/// Puts `step - 1` zeros between neighbours along `axis`.
static Value dilate(TensorBuilder &b, Value tensor, int64_t axis, int64_t step) {
  Shape shape(shapeOf(tensor));
  int64_t count = shape[axis];
  Shape split = shape;
  split.insert(split.begin() + axis + 1, 1);
  Value column = b.reshape(tensor, split);
  split[axis + 1] = step - 1;
  Value padded = b.concat({column, b.fill(split, elementTypeOf(tensor), 0)}, axis + 1);
  shape[axis] = count * step;
  return b.slice(b.reshape(padded, shape), axis, 0, (count - 1) * step + 1);
}

void SliceOp::buildGradient(GradientBuilder &grad) {
  Value dy = grad.of(*this);
  if (getStep() > 1 && shapeOf(dy)[getAxis()] > 1)
    dy = dilate(grad, dy, getAxis(), getStep());
  grad.accumulateSlice(getInput(), dy, getAxis(), getStart());
}

void ConcatOp::buildGradient(GradientBuilder &grad) {
  int64_t start = 0;
  for (Value input : getInputs()) {
    int64_t size = shapeOf(input)[getAxis()];
    grad.accumulate(input, grad.slice(grad.of(*this), getAxis(), start, size));
    start += size;
  }
}

void GatherOp::buildGradient(GradientBuilder &grad) {
  Value dy = grad.of(*this);
  ArrayRef<int64_t> shape = shapeOf(getInput());
  if (shapeOf(dy)[getAxis()] > 1) {
    Value zeros = grad.fillLike(getInput(), 0);
    grad.accumulate(getInput(),
                    grad.scatterAdd(zeros, getIndices(), dy, getAxis(), /*unchecked=*/true));
    return;
  }
  // With one pick a line the gradient is a mask, which fuses with its neighbours.
  Value picks = grad.broadcast(grad.cast(getIndices(), grad.getI64Type()), shape);
  Value picked = grad.compare(Predicate::Eq, grad.positions(shape, getAxis()), picks);
  grad.accumulate(getInput(), grad.select(picked, grad.broadcast(dy, shape), 0.0));
}

void ScatterAddOp::buildGradient(GradientBuilder &grad) {
  grad.accumulate(getBase(), grad.of(*this));
  grad.accumulate(getUpdates(),
                  grad.gather(grad.of(*this), getIndices(), getAxis(), /*unchecked=*/true));
}
