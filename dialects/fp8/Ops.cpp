#include "dialects/fp8/Ops.h"

using namespace mlir;
using namespace trainc::fp8;
using trainc::nn::elementTypeOf;
using trainc::nn::shapeOf;

#include "dialects/fp8/Dialect.cpp.inc"
#include "dialects/fp8/Enums.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/fp8/Ops.cpp.inc"

void FP8Dialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/fp8/Ops.cpp.inc"
      >();
}

static LogicalResult verifyBlocks(Operation *op, Value matrix, Value scales) {
  for (auto [size, blocks] : llvm::zip(shapeOf(matrix), shapeOf(scales)))
    if (blocks == 0 || size % blocks != 0)
      return op->emitOpError() << "cannot cut an axis of " << size << " into " << blocks
                               << " equal blocks";
  return success();
}

LogicalResult AmaxOp::verify() { return verifyBlocks(*this, getInput(), getResult()); }

LogicalResult CastOp::verify() { return verifyBlocks(*this, getInput(), getScale()); }

LogicalResult ScaleOp::verify() {
  if (getFallback() && getFallback().getType() != getType())
    return emitOpError("needs a fallback of its own type");
  if (!getLimit().isFiniteNonZero() || getLimit().isNegative())
    return emitOpError("needs a finite, positive limit");
  return success();
}

LogicalResult TransposeOp::verify() {
  if (!llvm::equal(shapeOf(getInput()), llvm::reverse(shapeOf(*this))))
    return emitOpError("needs a result with its input's axes swapped");
  return success();
}

LogicalResult PadOp::verify() {
  for (auto [from, to] : llvm::zip(shapeOf(getInput()), shapeOf(*this)))
    if (to < from)
      return emitOpError() << "cannot shrink an axis of " << from << " to " << to;
  return success();
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? OpFoldResult(getInput()) : OpFoldResult();
}

static bool isStridedView(Value matrix) {
  while (auto reshape = matrix.getDefiningOp<trainc::nn::ReshapeOp>())
    matrix = reshape.getInput();
  // A gathered weight is the front of a padded vector.
  auto slice = matrix.getDefiningOp<trainc::nn::SliceOp>();
  if (slice && trainc::nn::rankOf(slice) == 1 && slice.getStart() == 0 && slice.getStep() == 1)
    return isStridedView(slice.getInput());
  return trainc::nn::viewSource(matrix) != matrix;
}

static bool hasBlocks(Value matrix, Value scales, int64_t rows, int64_t columns) {
  return shapeOf(scales)[0] * rows == shapeOf(matrix)[0] &&
         shapeOf(scales)[1] * columns == shapeOf(matrix)[1];
}

static bool scalesFit(Scaling scaling, Value matrix, Value scales) {
  ArrayRef<int64_t> shape = shapeOf(matrix);
  if (scaling == Scaling::Block)
    return hasBlocks(matrix, scales, 1, blockSize) ||
           hasBlocks(matrix, scales, blockSize, blockSize);
  return hasBlocks(matrix, scales, scaling == Scaling::Row ? 1 : shape[0], shape[1]);
}

LogicalResult ScaledMatmulOp::verify() {
  int64_t m = shapeOf(getLhs())[0];
  int64_t n = shapeOf(getRhs())[0];
  int64_t k = shapeOf(getLhs())[1];
  if (shapeOf(getRhs())[1] != k || shapeOf(*this) != ArrayRef<int64_t>{m, n})
    return emitOpError("needs operands of [m, k] and [n, k], and a result of [m, n]");
  if (isStridedView(getLhs()) || isStridedView(getRhs()))
    return emitOpError("needs row-major operands, but one is a strided view");
  int64_t alignment = alignmentFor(getScaling());
  for (auto [name, size] : {std::pair("m", m), std::pair("n", n), std::pair("k", k)})
    if (size % alignment != 0)
      return emitOpError() << "has " << name << " = " << size << ", which is no multiple of "
                           << alignment;
  if (isa<Float8E5M2Type>(elementTypeOf(getLhs())) && isa<Float8E5M2Type>(elementTypeOf(getRhs())))
    return emitOpError("cannot multiply E5M2 by E5M2");

  if (!scalesFit(getScaling(), getLhs(), getLhsScale()) ||
      !scalesFit(getScaling(), getRhs(), getRhsScale()))
    return emitOpError() << "has scales whose shape does not fit " << stringifyScaling(getScaling())
                         << " scaling";
  if (getScaling() == Scaling::Block && shapeOf(getLhsScale())[0] != m &&
      shapeOf(getRhsScale())[0] != n)
    return emitOpError("cannot have square blocks in both operands");
  return success();
}
