#include "compiler/Passes.h"
#include "compiler/support/Layout.h"
#include "dialects/nn/Builder.h"

namespace trainc {
#define GEN_PASS_DEF_ROUNDBIASES
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

struct RoundBiasesPass : trainc::impl::RoundBiasesBase<RoundBiasesPass> {
  void runOnOperation() override {
    for (AddOp sum : getOperation().getOps<AddOp>())
      for (OpOperand &operand : sum->getOpOperands())
        roundIfBias(operand, sum->getOperand(1 - operand.getOperandNumber()));
  }

  static void roundIfBias(OpOperand &operand, Value other) {
    auto product = skipReshapes(other).getDefiningOp<MatmulOp>();
    auto broadcast = operand.get().getDefiningOp<BroadcastOp>();
    if (!product || !isNarrow(product.getLhs()) || !broadcast ||
        !skipReshapes(broadcast.getInput()).getDefiningOp<ReadOp>() ||
        elementCount(broadcast.getInput()) != shapeOf(product).back())
      return;
    TensorBuilder b = TensorBuilder::before(operand.getOwner());
    Value rounded = b.roundTo(broadcast.getInput(), elementTypeOf(product.getLhs()));
    operand.set(b.broadcast(rounded, shapeOf(broadcast)));
  }
};

} // namespace
