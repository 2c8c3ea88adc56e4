#include "compiler/batch/ExampleFlow.h"

#include "compiler/batch/BatchAxes.h"
#include "compiler/support/Layout.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

using Kind = Share::Kind;

static constexpr StringLiteral mixesExamples = "this combines different examples";
static constexpr StringLiteral usesBatchSize =
    "this depends on the size of the batch, or on an example's place in it";

ExampleFlow::ExampleFlow(func::FuncOp model) : batch(batchSizeOf(model)) {
  if (model->hasAttr(batchOpaqueAttrName))
    firstObstacle = {model.getLoc(), "the model does not work at other batch sizes"};
  for (Value input : model.getArguments())
    shares[input] = {.kind = Kind::Rows, .run = 1, .fromInputs = true};

  for (Operation &op : model.front()) {
    Share result{.fromParameters = isa<ReadOp>(op), .fromTotals = op.hasAttr(batchPowerAttrName)};
    for (Value operand : op.getOperands()) {
      Share share = shareOf(operand);
      result.fromParameters |= share.fromParameters;
      result.fromInputs |= share.fromInputs;
      result.fromTotals |= share.fromTotals;
    }
    if (!firstObstacle)
      if (StringRef reason = follow(&op, result); !reason.empty())
        firstObstacle = {op.getLoc(), reason};
    for (Value value : op.getResults())
      shares[value] = result;
  }
}

bool ExampleFlow::hasOperand(Operation *op, Kind kind) const {
  return llvm::any_of(op->getOperands(), [&](Value value) { return shareOf(value).kind == kind; });
}

bool ExampleFlow::sumsExamples(Operation *op) const {
  return !batchAxisOf(op) && hasOperand(op, Kind::Rows);
}

StringRef ExampleFlow::follow(Operation *op, Share &result) const {
  if (op->hasAttr(batchOpaqueAttrName))
    return hasOperand(op, Kind::Rows) ? mixesExamples : usesBatchSize;
  if (std::optional<int64_t> axis = batchAxisOf(op))
    return followRows(op, *axis, result);
  if (sumsExamples(op))
    return followSum(op, result);
  if (!hasOperand(op, Kind::Term))
    return {};
  result.kind = Kind::Term;
  return isLinearInTerms(op) ? "" : "this is not linear in a sum over the examples";
}

bool ExampleFlow::keepsExamplesApart(Operation *op, const Share &operand) const {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return !llvm::is_contained(reduce.getAxes(), operand.axis);
  if (isa<AttentionOp>(op))
    return operand.axis == 0;
  if (workingAxis(op) != operand.axis)
    return true;
  // Whole batches may be stacked along the axis, and taken apart again.
  if (auto slice = dyn_cast<SliceOp>(op)) {
    int64_t period = batch * std::max<int64_t>(operand.run, 1);
    return slice.getStep() == 1 && slice.getStart() % period == 0 &&
           shapeOf(slice)[operand.axis] % period == 0;
  }
  if (auto gather = dyn_cast<GatherOp>(op))
    return shareOf(gather.getInput()).kind == Kind::Whole;
  return isa<ConcatOp>(op);
}

StringRef ExampleFlow::followRows(Operation *op, int64_t axis, Share &result) const {
  if (hasOperand(op, Kind::Term))
    return "here each example depends on a sum over all of them";
  if (isa<IotaOp, ReadOp, LiteralOp>(op))
    return usesBatchSize;

  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  result.kind = Kind::Rows;
  result.axis = axis;
  if (shape[axis] == batch)
    result.run = 1;

  for (Value operand : op->getOperands()) {
    Share share = shareOf(operand);
    if (share.kind != Kind::Rows)
      continue;
    ArrayRef<int64_t> from = shapeOf(operand);
    if (share.run == 0 && isa<ReshapeOp, ConcatOp>(op))
      share.run = from[share.axis] / batch;
    if (!keepsExamplesApart(op, share))
      return mixesExamples;
    if (isa<ReshapeOp>(op)) {
      int64_t stride = share.run * llvm::product_of(from.drop_front(share.axis + 1));
      int64_t inner = llvm::product_of(shape.drop_front(axis + 1));
      if (stride % inner != 0 || shape[axis] % (stride / inner * batch) != 0)
        return mixesExamples;
      share.run = stride / inner;
    }
    if (share.run != 0 && result.run != 0 && share.run != result.run)
      return mixesExamples;
    result.run = std::max(result.run, share.run);
  }
  return {};
}

StringRef ExampleFlow::followSum(Operation *op, Share &result) const {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (reduce && reduce.getKind() != Reduction::Sum)
    return "this reduces over the examples, and is no sum or mean";
  if (isa<MatmulOp>(op)) {
    int64_t left = shareOf(op->getOperand(0)).run;
    int64_t right = shareOf(op->getOperand(1)).run;
    if (left != 0 && right != 0 && left != right)
      return mixesExamples;
  } else if (!reduce) {
    return mixesExamples;
  }
  // A sum of data alone is totalled over the global batch beforehand.
  result.kind = result.fromParameters || result.fromTotals ? Kind::Term : Kind::Whole;
  result.fromTotals = true;
  return {};
}

bool ExampleFlow::isLinearInTerms(Operation *op) const {
  auto isWhole = [&](unsigned operand) {
    return shareOf(op->getOperand(operand)).kind == Kind::Whole;
  };
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getKind() == Reduction::Sum;
  if (isa<MulOp, MatmulOp>(op))
    return isWhole(0) || isWhole(1);
  if (isa<DivOp, GatherOp>(op))
    return isWhole(1);
  if (isa<SelectOp>(op))
    return isWhole(0);
  if (isa<CastOp>(op))
    return elementTypeOf(op->getResult(0)).isF32();
  return op->hasTrait<View>() ||
         isa<AddOp, SubOp, NegOp, ConcatOp, CumsumOp, DetachOp, PinOp, UnpinOp, func::ReturnOp>(op);
}

} // namespace trainc
