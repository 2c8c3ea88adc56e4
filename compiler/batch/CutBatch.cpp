#include "compiler/Passes.h"
#include "compiler/batch/BatchAxes.h"
#include "compiler/batch/ExampleFlow.h"
#include "compiler/support/Program.h"

#include "mlir/IR/IRMapping.h"

namespace trainc {
#define GEN_PASS_DEF_CUTBATCH
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

using Kind = Share::Kind;

/// Training or evaluation.
struct Phase {
  StringRef prepareEntry;
  StringRef mainEntry;
  Role inputRole;
  int64_t batch;
};

/// Copies the model into the two entry points of one phase.
class PhaseBuilder {
public:
  PhaseBuilder(Program &program, func::FuncOp model, const ExampleFlow &flow, const Phase &phase)
      : program(program), model(model), flow(flow), phase(phase), cuts(!flow.obstacle()),
        prepare(program.addEntry(phase.prepareEntry, model.getLoc())),
        main(program.addEntry(phase.mainEntry, model.getLoc())), b(appendTo(main)) {}

  void build() {
    for (BlockArgument input : model.getArguments()) {
      auto name = model.getArgAttrOfType<StringAttr>(input.getArgNumber(), inputAttrName);
      b.setLoc(input.getLoc());
      copies.map(input, read(b, program.state(phase.inputRole, name, resized(input, 0))));
    }
    for (Operation &op : model.front().without_terminator()) {
      b.setLoc(op.getLoc());
      copies.map(op.getResults(), copy(&op));
    }
    Value loss = model.front().getTerminator()->getOperand(0);
    program.writeControl(b, control::loss, asTerm(loss));
    Value found = hasTargets ? b.cast(hasTargets, b.getF32Type()) : b.fill({}, b.getF32Type(), 1);
    program.writeControl(b, control::hasTargets, found);

    moveTotalsToPrepare();
    for (func::FuncOp function : {prepare, main}) {
      function->setAttr(batchSizeAttrName, b.getI64IntegerAttr(phase.batch));
      eraseDeadOps(function);
    }
  }

private:
  int64_t resized(int64_t size) { return size / batchSizeOf(model) * phase.batch; }

  RankedTensorType resized(Value tensor, int64_t axis) {
    Shape shape(shapeOf(tensor));
    shape[axis] = resized(shape[axis]);
    return typeOf(tensor).clone(shape);
  }

  SmallVector<Value> copy(Operation *op) {
    Operation *copied = b.clone(*op, copies);
    b.setInsertionPoint(copied);
    if (cuts)
      cut(op, copied);
    b.setInsertionPoint(main.front().getTerminator());

    // Random ops number their elements along their axis, and batch norms leave out filler.
    if (!cuts || !isa<RandomOp, DropoutMaskOp, BatchNormOp>(op))
      copied->setDiscardableAttrs(b.getDictionaryAttr({}));
    if (auto power = op->getAttrOfType<IntegerAttr>(batchPowerAttrName); power && cuts)
      return {scaleByExamples(cast<FillOp>(copied), power.getInt())};
    if (auto division = dyn_cast<DivOp>(op); division && isMeanOverTargets(division))
      return {guardDivision(cast<DivOp>(copied))};
    return copied->getResults();
  }

  void cut(Operation *op, Operation *copied) {
    if (std::optional<int64_t> axis = batchAxisOf(op)) {
      for (Value result : copied->getResults())
        result.setType(resized(result, *axis));
      if (auto slice = dyn_cast<SliceOp>(copied); slice && slice.getAxis() == *axis)
        slice.setStart(resized(slice.getStart()));
      if (int64_t run = runToMark(op);
          run != 0 && run * phase.batch != shapeOf(copied->getResult(0))[*axis])
        copied->setAttr(batchRunAttrName, b.getI64IntegerAttr(run));
      return;
    }
    Kind kind = flow.shareOf(op->getResult(0)).kind;
    if (flow.sumsExamples(op)) {
      int64_t run = 0;
      for (Value original : op->getOperands())
        run = std::max(run, flow.shareOf(original).run);
      for (auto [operand, original] : llvm::zip(copied->getOpOperands(), op->getOperands()))
        operand.set(maskFiller(operand.get(), flow.shareOf(original).axis, run));
      if (kind == Kind::Whole)
        totals.push_back(copied->getResult(0));
    } else if (kind == Kind::Term && isa<AddOp, SubOp, ConcatOp, SelectOp>(op)) {
      for (unsigned index = isa<SelectOp>(op) ? 1 : 0; index < op->getNumOperands(); ++index)
        copied->setOperand(index, asTerm(op->getOperand(index)));
    }
  }

  int64_t runToMark(Operation *op) const {
    if (isa<BatchNormOp>(op))
      return flow.shareOf(op->getResult(0)).run;
    return isa<RandomOp, DropoutMaskOp>(op) ? runOfUsers(op) : 0;
  }

  /// The run of the first tensor of examples that the result of `op` meets element by element, or
  /// 0.
  int64_t runOfUsers(Operation *op) const {
    for (Operation *user : op->getUsers()) {
      if (!user->hasTrait<Pointwise>())
        continue;
      int64_t run = flow.shareOf(user->getResult(0)).run;
      return run != 0 ? run : runOfUsers(user);
    }
    return 0;
  }

  /// The copy of `original`, such that it adds up over the micro-batches.
  Value asTerm(Value original) {
    Value value = copies.lookup(original);
    if (!cuts || flow.shareOf(original).kind == Kind::Term)
      return value;
    return b.select(program.isFirstMicroBatch(b, shapeOf(value)), value, 0.0);
  }

  Value realRows() { return program.readControl(b, control::rows, b.getI64Type()); }

  /// See `Share` for `axis` and `run`.
  Value maskFiller(Value tensor, int64_t axis, int64_t run) {
    Value mask = markRealRows(b, shapeOf(tensor), axis, run, phase.batch, realRows());
    return b.select(mask, tensor, 0.0);
  }

  /// What a constant that follows the batch size is for the real examples of the global batch.
  Value scaleByExamples(FillOp fill, int64_t power) {
    if (!exampleCount) {
      exampleCount = realRows();
      totals.push_back(exampleCount);
    }
    double value = fillValue(fill).value_or(0);
    auto traced = static_cast<double>(batchSizeOf(model));
    Value count = b.cast(exampleCount, elementTypeOf(fill));
    Value scaled;
    if (isFloat(fill))
      scaled = power > 0 ? b.mul(count, value / traced) : b.div(value * traced, count);
    else if (power > 0)
      scaled = b.binary<FloorDivOp>(b.mul(count, value), traced);
    else
      scaled = b.binary<FloorDivOp>(value * traced, count);
    return b.broadcast(scaled, shapeOf(fill));
  }

  /// Whether it divides something learned by one number that the data alone decides.
  bool isMeanOverTargets(DivOp division) const {
    Value divisor = viewSource(division.getRhs());
    Share share = flow.shareOf(divisor);
    return flow.shareOf(division.getLhs()).fromParameters && elementCount(divisor) == 1 &&
           share.fromInputs && !share.fromParameters;
  }

  /// Makes a mean over no targets zero. Anything else over zero stays infinite.
  Value guardDivision(DivOp division) {
    Value count = b.reshape(viewSource(division.getRhs()), {});
    Value found = b.compare(Predicate::Ne, count, 0.0);
    hasTargets = hasTargets ? b.binary<OrOp>(hasTargets, found) : found;

    // The quotient's gradient must not wait for the dividend, or the chunks of a loss would too.
    ArrayRef<int64_t> shape = shapeOf(division);
    Value dividend = division.getLhs();
    Value quotient = b.div(dividend, b.broadcast(b.select(found, count, 1.0), shape));
    Value fine = b.binary<OrOp>(b.broadcast(found, shape), b.compare(Predicate::Eq, dividend, 0.0));
    return b.add(quotient, b.select(fine, 0.0, HUGE_VAL));
  }

  void moveTotalsToPrepare() {
    TensorBuilder early = appendTo(prepare);
    IRMapping inPrepare;
    for (Operation &op : main.front().without_terminator())
      if (!isa<WriteOp>(op))
        early.clone(op, inPrepare);

    for (auto [index, total] : llvm::enumerate(totals)) {
      std::string label = (phase.mainEntry + "." + Twine(index)).str();
      StateOp state = program.state(Role::Total, label, total.getType());
      early.setLoc(total.getLoc());
      write(early, state, early.add(program.readRunningSum(early, state), inPrepare.lookup(total)));
      TensorBuilder late = TensorBuilder::before(total.getDefiningOp());
      total.replaceAllUsesWith(read(late, state));
    }
  }

  Program &program;
  func::FuncOp model;
  const ExampleFlow &flow;
  Phase phase;
  bool cuts;
  func::FuncOp prepare, main;
  TensorBuilder b;

  IRMapping copies;
  /// The values of `main` that are to be summed over the global batch beforehand.
  SmallVector<Value> totals;
  Value exampleCount;
  Value hasTargets;
};

struct CutBatchPass : trainc::impl::CutBatchBase<CutBatchPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    Program program(module);
    auto model = program.lookup<func::FuncOp>("forward");
    if (!model || model.getNumArguments() == 0) {
      emitError(module.getLoc()) << "there is no function 'forward' with inputs";
      return signalPassFailure();
    }

    ExampleFlow flow(model);
    Phase training{entry::prepare, entry::micro, Role::Input, trainBatch};
    Phase evaluation{entry::evalPrepare, entry::eval, Role::EvalInput, evalBatch};
    if (const std::optional<Obstacle> &obstacle = flow.obstacle()) {
      if (failed(acceptWholeBatches(*obstacle, batchSizeOf(model))))
        return signalPassFailure();
      module->setAttr(wholeBatchesAttrName, UnitAttr::get(&getContext()));
      evaluation.batch = trainBatch;
    }
    PhaseBuilder(program, model, flow, training).build();
    PhaseBuilder(program, model, flow, evaluation).build();
    model.erase();
  }

  LogicalResult acceptWholeBatches(const Obstacle &obstacle, int64_t modelBatch) {
    if (microBatches > 1 && !allowMean)
      return emitError(obstacle.location)
             << "the loss cannot be cut into " << microBatches.getValue()
             << " micro-batches: " << obstacle.reason
             << ". Use one micro-batch a step, or pass --average_tokens_across_devices false to "
                "train on the mean of the micro-batches' losses";
    if (modelBatch != trainBatch)
      return emitError(obstacle.location)
             << "the graph cannot be resized from " << modelBatch << " rows: " << obstacle.reason
             << ". Pass --per_device_train_batch_size " << modelBatch
             << ", or export the model with a dynamic batch size";
    return success();
  }
};

} // namespace
