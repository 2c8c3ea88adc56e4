#include "compiler/Passes.h"
#include "compiler/batch/BatchAxes.h"
#include "compiler/support/Program.h"
#include "runtime/program/Sampling.h"

#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/IRMapping.h"

namespace trainc {
#define GEN_PASS_DEF_BUILDLOGITS
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// Takes one row of a tensor, before the product that gives it where it can.
class RowPicker {
public:
  RowPicker(TensorBuilder &b, Value row) : b(b), row(row) {}

  /// A matrix of one row. All axes of `tensor` but the last count rows.
  Value rowOf(Value tensor) {
    if (!rows.contains(tensor))
      rows.map(tensor, build(tensor));
    return rows.lookup(tensor);
  }

private:
  /// Whether the early rows of the result are those of the operand.
  static bool keepsFirstRows(Operation *op) {
    if (auto slice = dyn_cast<SliceOp>(op))
      return slice.getAxis() == rankOf(slice) - 2 && slice.getStart() == 0 && slice.getStep() == 1;
    return isa<ReshapeOp>(op) &&
           shapeOf(op->getOperand(0)).take_back() == shapeOf(op->getResult(0)).take_back();
  }

  Value build(Value tensor) {
    Operation *op = tensor.getDefiningOp();
    if (keepsFirstRows(op))
      return rowOf(op->getOperand(0));
    SmallVector<Value> operands = op->getOperands();
    if (isa<MatmulOp>(op) && rankOf(tensor) == 2)
      operands.front() = lookUp(operands.front());
    else if (op->hasTrait<Pointwise>())
      llvm::transform(operands, operands.begin(), [&](Value operand) { return rowOf(operand); });
    else
      return lookUp(tensor);
    b.setLoc(op->getLoc());
    return mlir::clone(b, op, typeOf(tensor).clone({1, shapeOf(tensor).back()}), operands)
        ->getResult(0);
  }

  Value lookUp(Value tensor) {
    int64_t width = shapeOf(tensor).back();
    return b.gather(b.reshape(tensor, {elementCount(tensor) / width, width}),
                    b.broadcast(row, {1, width}), 0, /*unchecked=*/true);
  }

  TensorBuilder &b;
  Value row;
  IRMapping rows;
};

BlockArgument inputNamed(func::FuncOp model, StringRef name) {
  for (BlockArgument input : model.getArguments())
    if (model.getArgAttrOfType<StringAttr>(input.getArgNumber(), inputAttrName) == name)
      return input;
  return {};
}

/// The input of the model's one cross-entropy; null after an error.
Value findLogits(func::FuncOp model) {
  auto losses = llvm::to_vector(model.getOps<CrossEntropyOp>());
  if (losses.size() != 1) {
    emitError(losses.empty() ? model.getLoc() : losses.back().getLoc())
        << "a sample is drawn from the input of the model's one cross_entropy, with class numbers "
           "as targets and no weights, but the model has "
        << losses.size();
    return {};
  }
  CrossEntropyOp loss = losses.front();
  BlockArgument ids = inputNamed(model, "input_ids");
  if (!ids || rankOf(ids) != 2) {
    emitError(model.getLoc()) << "a sample needs a model that takes input_ids[batch, length]";
    return {};
  }
  // Without `targets`, the model shifts the labels, and may drop the last token's logits.
  int64_t rows = shapeOf(loss.getInput()).front();
  int64_t shiftedRows = elementCount(ids) - shapeOf(ids).front();
  if (rows != elementCount(ids) && (rows != shiftedRows || inputNamed(model, "targets"))) {
    emitError(loss.getLoc()) << "a sample needs logits for each of " << elementCount(ids)
                             << " tokens, but these have " << rows
                             << (rows == 1 ? " row" : " rows");
    return {};
  }
  return loss.getInput();
}

struct BuildLogitsPass : trainc::impl::BuildLogitsBase<BuildLogitsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Program program(module);
    auto model = program.lookup<func::FuncOp>("forward");
    Value logits = model ? findLogits(model) : Value();
    if (!model)
      emitError(module.getLoc()) << "there is no function 'forward'";
    if (!logits)
      return signalPassFailure();

    func::FuncOp function = program.addEntry(entry::logits, model.getLoc());
    TensorBuilder b = appendTo(function);
    function->setAttr(batchSizeAttrName, b.getI64IntegerAttr(batchSizeOf(model)));
    IRMapping copies;
    for (BlockArgument input : model.getArguments()) {
      auto name = model.getArgAttrOfType<StringAttr>(input.getArgNumber(), inputAttrName);
      copies.map(input, read(b, program.state(Role::Input, name, input.getType())));
    }
    for (Operation &op : model.front().without_terminator())
      b.clone(op, copies)->setDiscardableAttrs(b.getDictionaryAttr({}));

    Value position = program.readControl(b, control::position, b.getI64Type());
    Value row = RowPicker(b, position).rowOf(copies.lookup(logits));
    program.writeControl(b, control::logits, b.widen(b.reshape(row, elementCount(row))));
    eraseDeadOps(function);
    model.erase();
    for (ParameterOp parameter : module.getOps<ParameterOp>())
      parameter.setFrozen(true);
  }
};

} // namespace
