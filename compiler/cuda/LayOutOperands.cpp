#include "compiler/cuda/LibraryLayouts.h"
#include "compiler/cuda/Passes.h"
#include "dialects/library/Ops.h"
#include "dialects/nn/Builder.h"

namespace trainc::cuda {
#define GEN_PASS_DEF_LAYOUTOPERANDS
#include "compiler/cuda/Passes.h.inc"
} // namespace trainc::cuda

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

struct LayOutOperandsPass : cuda::impl::LayOutOperandsBase<LayOutOperandsPass> {
  void runOnOperation() override {
    for (Operation &op : getOperation().front()) {
      TensorBuilder b = TensorBuilder::before(&op);
      if (auto scatter = dyn_cast<ScatterAddOp>(op)) {
        Operation *base = scatter.getBase().getDefiningOp();
        if (!isa_and_present<ScatterAddOp, lib::GemmOp>(base))
          scatter.getBaseMutable().set(b.unary<CopyOp>(scatter.getBase()));
      } else if (lib::isCall(&op)) {
        for (OpOperand &operand : op.getOpOperands())
          if (!cuda::isReadable(operand))
            operand.set(copyOf(b, operand));
      }
    }
  }

  static Value copyOf(TensorBuilder &b, OpOperand &operand) {
    Value tensor = operand.get();
    // An 8-bit right side lies transposed.
    if (elementTypeOf(tensor).isFloat(8) && operand.getOperandNumber() == 1)
      return b.transposeMatrix(b.unary<CopyOp>(b.transposeMatrix(tensor)));
    return b.unary<CopyOp>(tensor);
  }
};

} // namespace
