// The definitions of the fp8 ops.
#include "dialects/fp8/Ops.h"
#include "dialects/nn/Builder.h"

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

/// `matrix` as `[row blocks, rows of a block, column blocks, columns of a block]`.
static Shape blockedShape(Value matrix, Value scales) {
  ArrayRef<int64_t> shape = shapeOf(matrix);
  ArrayRef<int64_t> blocks = shapeOf(scales);
  return {blocks[0], shape[0] / blocks[0], blocks[1], shape[1] / blocks[1]};
}

/// `matrix` in f32, with each block multiplied by its scale.
static Value applyScales(TensorBuilder &b, Value matrix, Value scales) {
  Value factors =
      b.reshape(b.spread(scales, blockedShape(matrix, scales), {1, 3}), shapeOf(matrix));
  return b.mul(b.widen(matrix), factors);
}

Value fp8::AmaxOp::decompose(TensorBuilder &b) {
  Shape blocked = blockedShape(getInput(), getResult());
  Value magnitudes = b.reshape(b.unary<AbsOp>(b.widen(getInput())), blocked);
  // Row by row first, which is how the kernel that produces the input is likely to work.
  return b.reduce(Reduction::Max, b.reduceRows(Reduction::Max, magnitudes), 1);
}

Value fp8::ScaleOp::decompose(TensorBuilder &b) {
  Value divisor = b.binary<MaxOp>(getAmax(), getFloor().convertToDouble());
  Value scale =
      b.binary<MinOp>(b.div(getLimit().convertToDouble(), divisor), largestFinite(b.getF32Type()));
  if (getPowerOfTwo())
    scale = b.unary<FloorPow2Op>(scale);
  Value isPositive = b.compare(Predicate::Gt, divisor, 0.0);
  Value isUsable = b.binary<AndOp>(isPositive, b.compare(Predicate::Lt, divisor, HUGE_VAL));
  return b.select(isUsable, scale, getFallback() ? Operand(getFallback()) : Operand(1.0));
}

Value fp8::CastOp::decompose(TensorBuilder &b) {
  return b.cast(applyScales(b, getInput(), getScale()), elementTypeOf(*this));
}

Value fp8::TransposeOp::decompose(TensorBuilder &b) { return b.transposeMatrix(getInput()); }

Value fp8::PadOp::decompose(TensorBuilder &b) {
  Value padded = getInput();
  for (int64_t axis : {1, 0}) {
    Shape zeros(shapeOf(padded));
    zeros[axis] = shapeOf(*this)[axis] - zeros[axis];
    if (zeros[axis] > 0)
      padded = b.concat({padded, b.fill(zeros, elementTypeOf(padded), 0)}, axis);
  }
  return padded;
}

/// An 8-bit float times a power of two is exact in bf16. A transposed operand is scaled in its own
/// layout, and its scales with it.
static Value dequantize(TensorBuilder &b, Value matrix, Value scales) {
  Operation *producer = matrix.getDefiningOp();
  if (!isa_and_present<fp8::TransposeOp, nn::TransposeOp>(producer))
    return b.cast(applyScales(b, matrix, scales), b.getBF16Type());
  return b.transposeMatrix(dequantize(b, producer->getOperand(0), b.transposeMatrix(scales)));
}

Value fp8::ScaledMatmulOp::decompose(TensorBuilder &b) {
  if (getScaling() == Scaling::Block) {
    Value lhs = dequantize(b, getLhs(), getLhsScale());
    return b.matmul(lhs, b.transposeMatrix(dequantize(b, getRhs(), getRhsScale())));
  }
  // One scale at a time: their product may be too small for an f32.
  Value product = b.matmul(getLhs(), b.transposeMatrix(getRhs()));
  product = b.mul(product, b.broadcast(getLhsScale(), shapeOf(product)));
  return b.mul(product, b.broadcast(b.transposeMatrix(getRhsScale()), shapeOf(product)));
}
