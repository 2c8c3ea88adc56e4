#include "compiler/cuda/LibraryLayouts.h"
#include "compiler/cuda/Passes.h"
#include "compiler/fusion/Kernel.h"
#include "compiler/support/Layout.h"
#include "compiler/support/Program.h"
#include "dialects/library/Ops.h"
#include "dialects/rt/Ops.h"

namespace trainc::cuda {
#define GEN_PASS_DEF_VERIFYPLACEMENT
#include "compiler/cuda/Passes.h.inc"
} // namespace trainc::cuda

using namespace mlir;
using namespace trainc;

namespace {

bool isOnDevice(Value buffer, const SymbolTable &symbols) {
  Operation *owner = rt::underlyingBuffer(buffer).first.getDefiningOp();
  if (auto state = dyn_cast_if_present<rt::StateOp>(owner)) {
    Operation *declaration = symbols.lookup(state.getSymbol());
    return declaration->hasAttr(rt::offsetAttrName) && !declaration->hasAttr(rt::hostAttrName);
  }
  if (auto temporary = dyn_cast_if_present<rt::AllocOp>(owner))
    return temporary.getOffset().has_value();
  return isa_and_present<rt::ConstantOp>(owner);
}

LogicalResult verifyCall(rt::LaunchOp launch, Operation *call) {
  for (OpOperand &operand : call->getOpOperands()) {
    auto source = dyn_cast<BlockArgument>(resolveStrides(operand.get()).source);
    if (!source || !cuda::isReadable(operand))
      return launch.emitOpError() << "gives " << call->getName() << " its operand "
                                  << operand.getOperandNumber()
                                  << " in a layout that it cannot read";
    int64_t offset = rt::underlyingBuffer(launch.getInputs()[source.getArgNumber()]).second;
    if (int64_t alignment = cuda::requiredAlignment(operand); offset % alignment != 0)
      return launch.emitOpError() << "gives " << call->getName() << " its operand "
                                  << operand.getOperandNumber() << " off a multiple of "
                                  << alignment << " bytes";
  }
  return success();
}

LogicalResult verifyLaunch(rt::LaunchOp launch, const SymbolTable &symbols) {
  for (OpOperand &operand : launch->getOpOperands())
    if (!isOnDevice(operand.get(), symbols))
      return launch.emitOpError() << "has its operand " << operand.getOperandNumber()
                                  << " outside the device's memory";
  Operation *anchor = anchorOf(symbols.lookup<func::FuncOp>(launch.getKernel()));
  return lib::isCall(anchor) ? verifyCall(launch, anchor) : success();
}

struct VerifyPlacementPass : cuda::impl::VerifyPlacementBase<VerifyPlacementPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (func::FuncOp function : entriesOf(getOperation()))
      for (rt::LaunchOp launch : function.getOps<rt::LaunchOp>())
        if (failed(verifyLaunch(launch, symbols)))
          return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
