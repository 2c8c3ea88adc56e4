#include "compiler/Passes.h"
#include "compiler/batch/BatchAxes.h"
#include "compiler/support/Program.h"
#include "compiler/support/Random.h"

namespace trainc {
#define GEN_PASS_DEF_EXPANDRANDOM
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// Numbers the elements of `op` example by example, within the micro-batch.
Value positionsByExample(TensorBuilder &b, Operation *op, int64_t axis, int64_t batch) {
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  auto run = op->getAttrOfType<IntegerAttr>(batchRunAttrName);
  int64_t inner =
      (run ? run.getInt() : shape[axis] / batch) * llvm::product_of(shape.drop_front(axis + 1));
  int64_t outer = llvm::product_of(shape) / batch / inner;
  if (outer == 1)
    return b.iota(shape);
  return b.reshape(b.transpose(b.iota({batch, outer, inner}), {1, 0, 2}), shape);
}

/// The same across the global batch.
Value globalPositions(TensorBuilder &b, Program &program, Operation *op) {
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  std::optional<int64_t> axis = batchAxisOf(op);
  if (!axis && !op->getParentOfType<ModuleOp>()->hasAttr(wholeBatchesAttrName))
    return b.iota(shape);

  int64_t batch = op->getParentOp()->getAttrOfType<IntegerAttr>(batchSizeAttrName).getInt();
  Value local = axis ? positionsByExample(b, op, *axis, batch) : b.iota(shape);
  int64_t perExample = llvm::divideCeilSigned(llvm::product_of(shape), batch);
  Value first = program.readControl(b, control::firstExample, b.getI64Type());
  Value offset = b.mul(first, b.fillInteger({}, b.getI64Type(), perExample));
  return b.add(local, b.broadcast(offset, shape));
}

Value draw(TensorBuilder &b, Program &program, Operation *op, Distribution distribution,
           uint64_t stream) {
  Value seed = program.readControl(b, control::seed, b.getI64Type());
  Value step = program.readControl(b, control::step, b.getI64Type());
  Value key = deriveKey(b, b.binary<HashOp>(seed, step), static_cast<int64_t>(stream));
  return drawRandom(b, distribution, key, globalPositions(b, program, op));
}

Value dropoutFactors(TensorBuilder &b, Program &program, DropoutMaskOp mask) {
  StringRef name = entryName(mask->getParentOfType<func::FuncOp>());
  bool trains = name == StringRef(entry::prepare) || name == StringRef(entry::micro);
  double probability = trains ? mask.getProbability().convertToDouble() : 0;
  if (probability == 0 || probability == 1)
    return b.fillLike(mask, 1 - probability);
  Value uniform = draw(b, program, mask, Distribution::Uniform, mask.getStream());
  return b.select(b.compare(Predicate::Lt, uniform, probability), 0.0, 1 / (1 - probability));
}

struct ExpandRandomPass : trainc::impl::ExpandRandomBase<ExpandRandomPass> {
  void runOnOperation() override {
    Program program(getOperation());
    for (func::FuncOp function : entriesOf(getOperation())) {
      for (Operation &op : llvm::make_early_inc_range(function.front())) {
        if (!isa<RandomOp, DropoutMaskOp>(op))
          continue;
        TensorBuilder b = TensorBuilder::before(&op);
        auto random = dyn_cast<RandomOp>(op);
        op.getResult(0).replaceAllUsesWith(
            random ? draw(b, program, random, random.getDistribution(), random.getStream())
                   : dropoutFactors(b, program, cast<DropoutMaskOp>(op)));
        op.erase();
      }
    }
  }
};

} // namespace
