#include "compiler/batch/BatchAxes.h"

#include "compiler/support/Program.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

static bool isClose(double actual, double expected) {
  return std::abs(actual - expected) <= 1e-6 * std::abs(expected);
}

/// Whether the attributes of `op` are its twin's, or differ in a way that it can be marked with.
static bool markAttributes(Operation *op, Operation *twin) {
  if (op->getPropertiesAsAttribute() == twin->getPropertiesAsAttribute())
    return true;
  if (auto slice = dyn_cast<SliceOp>(op)) {
    auto other = cast<SliceOp>(twin);
    return batchAxisOf(op) == slice.getAxis() && other.getAxis() == slice.getAxis() &&
           other.getStart() == twinFactor * slice.getStart() && other.getStep() == slice.getStep();
  }
  if (!isa<FillOp>(op))
    return false;
  double value = fillValue(op->getResult(0)).value_or(0);
  double larger = fillValue(twin->getResult(0)).value_or(0);
  for (int power : {1, -1}) {
    if (isClose(larger, value * std::pow(twinFactor, power))) {
      op->setAttr(batchPowerAttrName, mlir::Builder(op).getI64IntegerAttr(power));
      return true;
    }
  }
  return false;
}

/// Whether at most one axis differs from the twin's, and that one in proportion.
static bool markShape(Operation *op, Operation *twin, int64_t batch) {
  if (op->getNumResults() == 0)
    return true;
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  ArrayRef<int64_t> larger = shapeOf(twin->getResult(0));
  if (shape.size() != larger.size())
    return false;
  for (auto [axis, size, other] : llvm::enumerate(shape, larger)) {
    if (size == other)
      continue;
    if (other != twinFactor * size || size % batch != 0 || batchAxisOf(op))
      return false;
    op->setAttr(batchAxisAttrName, mlir::Builder(op).getI64IntegerAttr(static_cast<int64_t>(axis)));
  }
  return true;
}

void markBatchAxes(func::FuncOp model, func::FuncOp larger) {
  eraseDeadOps(model);
  eraseDeadOps(larger);
  IRMapping twins;
  twins.map(model.getArguments(), larger.getArguments());
  auto twinOf = [&](Value value) { return twins.lookupOrNull(value); };

  for (auto [op, twin] : llvm::zip(model.front(), larger.front())) {
    bool alike = op.getName() == twin.getName() &&
                 llvm::equal(llvm::map_range(op.getOperands(), twinOf), twin.getOperands());
    if (!alike || !markShape(&op, &twin, batchSizeOf(model)) || !markAttributes(&op, &twin)) {
      op.setAttr(batchOpaqueAttrName, UnitAttr::get(op.getContext()));
      return;
    }
    twins.map(op.getResults(), twin.getResults());
  }
}

void markFixedBatch(func::FuncOp model) {
  model->setAttr(batchOpaqueAttrName, UnitAttr::get(model.getContext()));
}

std::optional<int64_t> batchAxisOf(Operation *op) {
  auto axis = op->getAttrOfType<IntegerAttr>(batchAxisAttrName);
  return axis ? std::optional(axis.getInt()) : std::nullopt;
}

int64_t batchSizeOf(func::FuncOp model) { return shapeOf(model.getArgument(0)).front(); }

Value markRealRows(TensorBuilder &b, ArrayRef<int64_t> shape, int64_t axis, int64_t run,
                   int64_t batch, Value rows) {
  if (run == 0)
    run = shape[axis] / batch;
  int64_t inner = run * llvm::product_of(shape.drop_front(axis + 1));
  int64_t outer = llvm::product_of(shape) / inner / batch;
  Value row = b.iota(batch);
  Value real = b.compare(Predicate::Lt, row, b.broadcast(rows, batch));
  return b.reshape(b.spread(real, {outer, batch, inner}, {0, 2}), shape);
}

} // namespace trainc
