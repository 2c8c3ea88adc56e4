#include "compiler/Passes.h"
#include "compiler/support/Program.h"

namespace trainc {
#define GEN_PASS_DEF_BUILDUPDATE
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

class UpdateBuilder {
public:
  explicit UpdateBuilder(ModuleOp module)
      : program(module), b(appendTo(program.addEntry(entry::update, module.getLoc()))),
        gradients(llvm::filter_to_vector(module.getOps<StateOp>(), [](StateOp state) {
          return state.getRole() == Role::Gradient;
        })) {}

  void build(Optimizer optimizer) {
    if (gradients.empty())
      return;
    Value factor = buildGradientFactor();
    for (StateOp state : gradients) {
      auto parameter = program.lookup<ParameterOp>(state.getLabel());
      b.setLoc(parameter.getLoc());
      Value gradient = read(b, state);
      gradient = b.mul(gradient, b.broadcast(factor, shapeOf(gradient)));
      Value weight = read(b, parameter);
      if (rankOf(weight) >= 2)
        weight = times(weight, control::decayFactor);

      if (optimizer == Optimizer::Sgd)
        write(b, parameter, b.sub(weight, times(gradient, control::learningRate)));
      else
        buildAdamW(parameter, weight, gradient);
    }
  }

private:
  Value scalar(StringRef name) {
    Value &value = scalars[name];
    if (!value)
      value = program.readControl(b, name, b.getF32Type());
    return value;
  }

  Value times(Value tensor, StringRef name) {
    return b.mul(tensor, b.broadcast(scalar(name), shapeOf(tensor)));
  }

  /// Writes the norm, and gives what scaling and clipping multiply each gradient by.
  Value buildGradientFactor() {
    SmallVector<Value> squares;
    for (StateOp state : gradients) {
      Value gradient = read(b, state);
      squares.push_back(b.reshape(b.reduceAll(Reduction::Sum, b.mul(gradient, gradient)), 1));
    }
    Value norm = times(b.unary<SqrtOp>(b.sum(b.concat(squares, 0), 0)), control::gradScale);
    program.writeControl(b, control::gradNorm, norm);
    Value room = b.div(scalar(control::maxGradNorm), b.add(norm, 1e-6));
    return times(b.binary<MinOp>(room, 1.0), control::gradScale);
  }

  void buildAdamW(ParameterOp parameter, Value weight, Value gradient) {
    auto moment = [&](StringRef kind) {
      return program.state(Role::Optimizer, parameter.getSymName(), parameter.getType(), kind);
    };
    auto blend = [&](StateOp average, StringRef beta, Value latest, StringRef oneMinusBeta) {
      Value kept = times(read(b, average), beta);
      return b.add(kept, times(latest, oneMinusBeta));
    };
    StateOp firstMoment = moment("exp_avg");
    StateOp secondMoment = moment("exp_avg_sq");
    Value mean = blend(firstMoment, control::beta1, gradient, control::oneMinusBeta1);
    Value variance =
        blend(secondMoment, control::beta2, b.mul(gradient, gradient), control::oneMinusBeta2);

    Value deviation = times(b.unary<SqrtOp>(variance), control::varianceCorrection);
    deviation = b.add(deviation, b.broadcast(scalar(control::epsilon), shapeOf(deviation)));
    write(b, parameter, b.sub(weight, times(b.div(mean, deviation), control::stepSize)));
    write(b, firstMoment, mean);
    write(b, secondMoment, variance);
  }

  Program program;
  TensorBuilder b;
  SmallVector<StateOp> gradients;
  llvm::StringMap<Value> scalars;
};

struct BuildUpdatePass : trainc::impl::BuildUpdateBase<BuildUpdatePass> {
  using Base::Base;

  void runOnOperation() override { UpdateBuilder(getOperation()).build(optimizer); }
};

} // namespace
