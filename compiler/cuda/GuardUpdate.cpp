#include "compiler/cuda/Passes.h"
#include "compiler/support/Program.h"

namespace trainc::cuda {
#define GEN_PASS_DEF_GUARDUPDATE
#include "compiler/cuda/Passes.h.inc"
} // namespace trainc::cuda

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

struct GuardUpdatePass : cuda::impl::GuardUpdateBase<GuardUpdatePass> {
  void runOnOperation() override {
    Program program(getOperation());
    func::FuncOp update = program.findEntry(entry::update);
    if (!update)
      return;
    TensorBuilder b = TensorBuilder::before(&update.front().front());
    WriteOp report = findTargetsReport(program);
    if (!report || report.getValue().getDefiningOp<FillOp>())
      return program.writeControl(b, control::applied, b.fill({}, b.getF32Type(), 1));

    // A loss that is cut divides by the targets of the global batch, so each micro-batch knows.
    Value found = getOperation()->hasAttr(wholeBatchesAttrName)
                      ? read(b, sumOverMicroBatches(program, report))
                      : program.readControl(b, control::hasTargets, b.getF32Type());
    Value applies = b.compare(Predicate::Ne, found, 0.0);
    Operation *previous = nullptr;
    TensorBuilder ahead = b;
    for (WriteOp write : update.getOps<WriteOp>()) {
      if (isReport(program.lookup<StateOp>(write.getSymbol())))
        continue;
      // A write between the guards of a weight and its moments would part their kernel.
      if (write->getPrevNode() != std::exchange(previous, write))
        ahead = TensorBuilder::before(write);
      guard(ahead, write, applies);
    }
    program.writeControl(b, control::applied, found);
  }

  static bool isControl(StateOp state, StringRef name) {
    return state && state.getRole() == Role::Control && state.getLabel() == name;
  }

  /// Whether only the host reads it.
  static bool isReport(StateOp state) {
    return isControl(state, control::gradNorm) || isControl(state, control::skipped);
  }

  static WriteOp findTargetsReport(Program &program) {
    if (func::FuncOp micro = program.findEntry(entry::micro))
      for (WriteOp write : micro.getOps<WriteOp>())
        if (isControl(program.lookup<StateOp>(write.getSymbol()), control::hasTargets))
          return write;
    return {};
  }

  static StateOp sumOverMicroBatches(Program &program, WriteOp report) {
    Value found = report.getValue();
    StateOp sum = program.state(Role::Increment, control::hasTargets, found.getType());
    TensorBuilder b = TensorBuilder::before(report);
    write(b, sum, b.add(program.readRunningSum(b, sum), found));
    return sum;
  }

  static void guard(TensorBuilder &b, WriteOp write, Value applies) {
    Value value = write.getValue();
    Value old = ReadOp::create(b, value.getType(), write.getSymbol());
    write.getValueMutable().assign(b.select(b.broadcast(applies, shapeOf(value)), value, old));
  }
};

} // namespace
