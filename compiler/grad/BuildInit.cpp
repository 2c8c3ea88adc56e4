#include "compiler/Passes.h"
#include "compiler/support/Program.h"
#include "compiler/support/Random.h"

#include "llvm/Support/xxhash.h"

namespace trainc {
#define GEN_PASS_DEF_BUILDINIT
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// A number as an argument of its kernel, so that parameters of one size share the kernel even
/// where their initialisers scale with depth.
Value argument(TensorBuilder &b, double number, int64_t count) {
  auto type = RankedTensorType::get({}, b.getF32Type());
  Value literal = LiteralOp::create(b, DenseElementsAttr::get(type, static_cast<float>(number)));
  return b.broadcast(literal, count);
}

Value flatInitialValues(TensorBuilder &b, ParameterOp parameter, Value seed, int64_t count) {
  ArrayRef<double> arguments = parameter.getInitArguments();
  if (parameter.getInit() == Distribution::Constant)
    return argument(b, arguments[0], count);
  // Keyed by name, a parameter starts the same whatever else the model holds.
  Value key = deriveKey(b, seed, static_cast<int64_t>(llvm::xxh3_64bits(parameter.getSymName())));
  Value standard = drawRandom(b, parameter.getInit(), key, b.iota(count));
  bool isUniform = parameter.getInit() == Distribution::Uniform;
  double spread = isUniform ? arguments[1] - arguments[0] : arguments[1];
  Value scaled = b.mul(standard, argument(b, spread, count));
  return b.add(scaled, argument(b, arguments[0], count));
}

struct BuildInitPass : trainc::impl::BuildInitBase<BuildInitPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Program program(module);
    TensorBuilder b = appendTo(program.addEntry(entry::init, module.getLoc()));
    Value seed = program.readControl(b, control::seed, b.getI64Type());
    for (ParameterOp parameter : module.getOps<ParameterOp>()) {
      b.setLoc(parameter.getLoc());
      ArrayRef<int64_t> shape = cast<RankedTensorType>(parameter.getType()).getShape();
      Value values =
          b.reshape(flatInitialValues(b, parameter, seed, llvm::product_of(shape)), shape);
      if (std::optional<uint64_t> row = parameter.getZeroRow()) {
        // By flat positions, which a rank can work out for its shard alone.
        int64_t width = llvm::product_of(shape.drop_front());
        Value rows =
            b.binary<FloorDivOp>(b.iota(shape), b.fillInteger(shape, b.getI64Type(), width));
        Value isZero = b.compare(Predicate::Eq, rows, static_cast<double>(*row));
        values = b.select(isZero, 0.0, values);
      }
      write(b, parameter, b.cast(values, declaredType(parameter).getElementType()));
    }
  }
};

} // namespace
