#include "compiler/support/Layout.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

std::optional<int64_t> workingAxis(Operation *op) {
  if (op->hasTrait<RowWise>())
    return rankOf(op->getOperand(0)) - 1;
  return TypeSwitch<Operation *, std::optional<int64_t>>(op)
      .Case<SliceOp, ConcatOp, GatherOp, ScatterAddOp, CumsumOp>(
          [](auto known) { return known.getAxis(); })
      .Default(std::nullopt);
}

int64_t untouchedAxes(OpOperand &operand) {
  Operation *op = operand.getOwner();
  ArrayRef<int64_t> shape = shapeOf(operand.get());
  int64_t rank = rankOf(operand.get());
  auto countWhile = [&](auto &&untouched) {
    int64_t count = 0;
    while (count < rank && untouched(count))
      ++count;
    return count;
  };

  if (op->hasTrait<Pointwise>() || (isa<GatherOp>(op) && operand.getOperandNumber() == 1))
    return rank;
  if (std::optional<int64_t> axis = workingAxis(op))
    return std::min(*axis, rank);
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return countWhile([&](int64_t axis) { return shape[axis] == shapeOf(broadcast)[axis]; });
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return countWhile([&](int64_t axis) { return transpose.getPermutation()[axis] == axis; });
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return countWhile([&](int64_t axis) { return !llvm::is_contained(reduce.getAxes(), axis); });
  return 0;
}

bool isRowReduction(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce && reduce.getAxes() == ArrayRef<int64_t>{rankOf(reduce.getInput()) - 1};
}

SmallVector<Run> runsOf(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides) {
  SmallVector<Run> runs;
  for (auto [size, stride] : llvm::zip(llvm::reverse(shape), llvm::reverse(strides))) {
    if (size == 1)
      continue;
    if (!runs.empty() && runs.back().size * runs.back().stride == stride)
      runs.back().size *= size;
    else
      runs.push_back({size, stride});
  }
  return runs;
}

/// The strides that give `to` the row-major order that `strides` give `from`.
static std::optional<Shape> reshapeStrides(ArrayRef<int64_t> from, ArrayRef<int64_t> strides,
                                           ArrayRef<int64_t> to) {
  SmallVector<Run> runs = runsOf(from, strides);
  Shape result(to.size(), 0);
  Run *run = runs.begin();
  for (size_t axis : llvm::reverse(llvm::seq(to.size()))) {
    if (to[axis] == 1)
      continue;
    if (run->size % to[axis] != 0)
      return std::nullopt;
    result[axis] = run->stride;
    *run = {run->size / to[axis], run->stride * to[axis]};
    if (run->size == 1)
      ++run;
  }
  return result;
}

StridedView resolveStrides(Value tensor) {
  StridedView itself{tensor, 0, computeStrides(shapeOf(tensor))};
  Operation *op = tensor.getDefiningOp();
  if (!op || !op->hasTrait<View>())
    return itself;

  StridedView view = resolveStrides(op->getOperand(0));
  ArrayRef<int64_t> from = shapeOf(op->getOperand(0));
  if (auto transpose = dyn_cast<TransposeOp>(op)) {
    view.strides = applyPermutation(view.strides, transpose.getPermutation());
  } else if (auto slice = dyn_cast<SliceOp>(op)) {
    view.offset += slice.getStart() * view.strides[slice.getAxis()];
    view.strides[slice.getAxis()] *= slice.getStep();
  } else if (isa<BroadcastOp>(op)) {
    for (auto [size, stride] : llvm::zip(from, view.strides))
      stride = size == 1 ? 0 : stride;
  } else if (std::optional<Shape> strides = reshapeStrides(from, view.strides, shapeOf(tensor))) {
    view.strides = *strides;
  } else {
    return itself;
  }
  return view;
}

Value skipReshapes(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    tensor = reshape.getInput();
  return tensor;
}

bool sharesIndices(ScatterAddOp op) {
  Shape strides = resolveStrides(op.getIndices()).strides;
  return llvm::all_of(llvm::seq(op.getAxis() + 1, rankOf(op)),
                      [&](int64_t axis) { return strides[axis] == 0 || shapeOf(op)[axis] == 1; });
}

bool isContiguousView(Operation *op) {
  auto slice = dyn_cast<SliceOp>(op);
  if (!slice)
    return isa<ReshapeOp>(op);
  return slice.getStep() == 1 && llvm::product_of(shapeOf(slice).take_front(slice.getAxis())) == 1;
}

} // namespace trainc
