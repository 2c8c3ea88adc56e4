#include "compiler/precision/DelayedScales.h"

#include "dialects/fp8/Ops.h"

using namespace mlir;
using namespace trainc::nn;

namespace trainc {

static Type rowType(MLIRContext *context, int64_t length) {
  return RankedTensorType::get({1, length}, Float32Type::get(context));
}

DelayedScale::DelayedScale(Program &program, StringRef label, Type format)
    : program(&program), format(format),
      scale(program.state(Role::Scale, label, rowType(format.getContext(), 1))),
      stepAmax(program.state(Role::Amax, label, rowType(format.getContext(), 1))) {}

Value DelayedScale::current(TensorBuilder &b) const {
  Value stored = read(b, scale);
  return b.select(b.compare(Predicate::Eq, stored, 0.0), 1.0, stored);
}

void DelayedScale::record(TensorBuilder &b, Value amax) const {
  write(b, stepAmax, b.binary<MaxOp>(program->readRunningSum(b, stepAmax), amax));
}

/// Gives the largest amax in the history. A step whose tensor was all zeros is left out of it.
Value DelayedScale::advanceHistory(TensorBuilder &b, Value latest, int64_t length) const {
  StateOp history = program->state(Role::Amax, StateOp(scale).getLabel(),
                                   rowType(b.getContext(), length), amaxHistoryKind);
  Value before = read(b, history);
  Value shifted = b.concat({latest, b.slice(before, 1, 0, length - 1)}, 1);
  Value isZero = b.broadcast(b.compare(Predicate::Eq, latest, 0.0), shapeOf(before));
  Value after = b.select(isZero, before, shifted);
  write(b, history, after);
  return b.reshape(b.reduceRows(Reduction::Max, after), {1, 1});
}

void DelayedScale::advance(TensorBuilder &b, const ConvertProductsOptions &options) const {
  Value amax = read(b, stepAmax);
  if (options.historyLength > 1)
    amax = advanceHistory(b, amax, options.historyLength);
  Value before = current(b);
  double limit = std::ldexp(largestFinite(format), -static_cast<int>(options.margin));
  Value after = fp8::ScaleOp::create(b, amax.getType(), amax, before, APFloat(limit), APFloat(0.0),
                                     options.powerOfTwo);
  if (options.interval > 1) {
    Value step = program->readControl(b, control::step, b.getI64Type());
    Value interval = b.fillInteger({}, b.getI64Type(), options.interval);
    Value isDue =
        b.compare(Predicate::Eq, b.mul(b.binary<FloorDivOp>(step, interval), interval), step);
    after = b.select(b.reshape(isDue, {1, 1}), after, before);
  }
  write(b, scale, after);
}

} // namespace trainc
