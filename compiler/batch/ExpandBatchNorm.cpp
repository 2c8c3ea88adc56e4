#include "compiler/Passes.h"
#include "compiler/batch/BatchAxes.h"
#include "compiler/support/Program.h"

#include "llvm/ADT/MapVector.h"

namespace trainc {
#define GEN_PASS_DEF_EXPANDBATCHNORM
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// Each channel's mean and variance over the real rows of a micro-batch.
struct Moments {
  Value mean, variance;
  /// The elements that each is taken over.
  Value count;
};

/// One micro-batch turns a running average `r` into `r + change`, which keeps the share `kept` of
/// what it held.
struct Move {
  Value change;
  double kept = 1;
};

/// Expands the batch norms of one entry point.
class Expander {
public:
  Expander(Program &program, func::FuncOp function)
      : program(program), function(function), b(appendTo(function)),
        trains(entryName(function) == StringRef(entry::micro)) {}

  LogicalResult run() {
    for (BatchNormOp op : llvm::make_early_inc_range(function.getOps<BatchNormOp>())) {
      if (failed(check(op)))
        return failure();
      b = TensorBuilder::before(op);
      op.replaceAllUsesWith(expand(op));
      op.erase();
    }
    b = appendTo(function);
    if (!moves.empty())
      writeIncrements();
    eraseDeadOps(function);
    return success();
  }

private:
  ParameterOp bufferOf(Value running) {
    return program.lookup<ParameterOp>(running.getDefiningOp<ReadOp>().getSymbol());
  }

  LogicalResult check(BatchNormOp op) {
    for (Value running : op.getOperands().drop_front())
      if (ParameterOp buffer = bufferOf(running); !buffer || !buffer.getBuffer())
        return emitError(op.getLoc()) << "the running statistics of a batch norm must be buffers";
    if (trains && elementCount(op) == shapeOf(op)[1])
      return emitError(op.getLoc()) << "a batch norm needs more than one value for each channel "
                                       "in training; raise --per_device_train_batch_size";
    return success();
  }

  int64_t batch() { return function->getAttrOfType<IntegerAttr>(batchSizeAttrName).getInt(); }

  Value readControl(StringRef name) { return program.readControl(b, name, b.getI64Type()); }

  Value expand(BatchNormOp op) {
    Value x = op.getInput();
    Shape others = llvm::to_vector(llvm::seq(rankOf(x)));
    others.erase(others.begin() + 1);
    Moments moments{op.getMean(), op.getVariance(), {}};
    if (trains || !op.getMean())
      moments = measure(op, others);
    if (trains && op.getMean())
      track(op, moments);
    Value factor = b.unary<RsqrtOp>(b.add(moments.variance, op.getEpsilon().convertToDouble()));
    Value centered = b.sub(x, b.spread(moments.mean, shapeOf(x), others));
    return b.mul(centered, b.spread(factor, shapeOf(x), others));
  }

  Moments measure(BatchNormOp op, ArrayRef<int64_t> axes) {
    Value x = op.getInput();
    int64_t channels = shapeOf(x)[1];
    int64_t perChannel = elementCount(x) / channels;
    Value count = b.fill(channels, b.getF32Type(), static_cast<double>(perChannel));
    Value isReal;
    if (std::optional<int64_t> axis = batchAxisOf(op); axis && *axis != 1) {
      // A micro-batch of filler alone weighs nothing, but must stay finite.
      Value rows = b.binary<MaxOp>(readControl(control::rows), 1.0);
      auto run = op->getAttrOfType<IntegerAttr>(batchRunAttrName);
      isReal = markRealRows(b, shapeOf(x), *axis, run ? run.getInt() : 0, batch(), rows);
      int64_t perRow = perChannel / batch();
      count = b.broadcast(b.widen(b.mul(rows, static_cast<double>(perRow))), channels);
    }
    auto average = [&](Value terms) {
      return b.div(b.sum(isReal ? b.select(isReal, terms, 0.0) : terms, axes), count);
    };
    Value mean = average(x);
    Value centered = b.sub(x, b.spread(mean, shapeOf(x), axes));
    return {mean, average(b.mul(centered, centered)), count};
  }

  void track(BatchNormOp op, const Moments &moments) {
    double momentum = op.getMomentum().convertToDouble();
    // A module that is called twice moves its averages twice.
    auto moveTowards = [&](Value running, Value target) {
      Move &move = moves[bufferOf(running)];
      Value present = move.change ? b.add(running, move.change) : running;
      Value step = b.mul(b.sub(target, present), momentum);
      move = {move.change ? b.add(move.change, step) : step, move.kept * (1 - momentum)};
    };
    Value freedom = b.binary<MaxOp>(b.sub(moments.count, 1.0), 1.0);
    moveTowards(op.getMean(), moments.mean);
    moveTowards(op.getVariance(), b.mul(moments.variance, b.div(moments.count, freedom)));
    if (op.getCount()) {
      Value &calls = moves[bufferOf(op.getCount())].change;
      calls = calls ? b.add(calls, 1.0) : b.fill({}, b.getF32Type(), 1);
    }
  }

  /// How many micro-batches of the step follow this one, on all ranks.
  Value countLaterMicroBatches() {
    TensorBuilder early = appendTo(program.findEntry(entry::prepare));
    Value rows = program.readControl(early, control::rows, b.getI64Type());
    StateOp total = program.state(Role::Total, "micro.rows", rows.getType());
    write(early, total, early.add(program.readRunningSum(early, total), rows));
    Value laterRows = b.sub(b.sub(read(b, total), readControl(control::firstExample)), 1.0);
    return b.widen(b.binary<FloorDivOp>(laterRows, static_cast<double>(batch())));
  }

  /// Every micro-batch moves the averages from where the step found them. With each change faded by
  /// the later micro-batches, the sum is what taking them in turn gives, on any number of ranks.
  void writeIncrements() {
    Value later = countLaterMicroBatches();
    Value hasRows = b.compare(Predicate::Gt, readControl(control::rows), 0.0);
    for (auto &[buffer, move] : moves) {
      b.setLoc(buffer.getLoc());
      Value weight = b.select(hasRows, b.binary<PowOp>(move.kept, later), 0.0);
      Value term = b.mul(move.change, b.broadcast(weight, shapeOf(move.change)));
      StateOp increment = program.state(Role::Increment, buffer.getSymName(), term.getType());
      write(b, increment, b.add(program.readRunningSum(b, increment), term));
    }
  }

  Program &program;
  func::FuncOp function;
  TensorBuilder b;
  bool trains;
  llvm::MapVector<ParameterOp, Move> moves;
};

struct ExpandBatchNormPass : trainc::impl::ExpandBatchNormBase<ExpandBatchNormPass> {
  void runOnOperation() override {
    Program program(getOperation());
    for (func::FuncOp function : entriesOf(getOperation()))
      if (!function.getOps<BatchNormOp>().empty() && failed(Expander(program, function).run()))
        return signalPassFailure();
  }
};

} // namespace
