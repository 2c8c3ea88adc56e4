#include "compiler/cuda/Passes.h"
#include "compiler/fusion/Kernel.h"
#include "compiler/support/Program.h"
#include "dialects/rt/Ops.h"

namespace trainc::cuda {
#define GEN_PASS_DEF_COPYSCATTERBASES
#include "compiler/cuda/Passes.h.inc"
} // namespace trainc::cuda

using namespace mlir;
using namespace trainc;

namespace {

struct CopyScatterBasesPass : cuda::impl::CopyScatterBasesBase<CopyScatterBasesPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (func::FuncOp function : entriesOf(getOperation()))
      for (rt::LaunchOp launch : function.getOps<rt::LaunchOp>())
        if (failed(copyBase(launch, symbols)))
          return signalPassFailure();
  }

  static LogicalResult copyBase(rt::LaunchOp launch, SymbolTable &symbols) {
    auto kernel = symbols.lookup<func::FuncOp>(launch.getKernel());
    auto scatter = dyn_cast_if_present<nn::ScatterAddOp>(anchorOf(kernel));
    if (!scatter)
      return success();
    auto argument = dyn_cast<BlockArgument>(scatter.getBase());
    if (!argument)
      return scatter.emitOpError("needs a base that is in memory");
    Value base = launch.getInputs()[argument.getArgNumber()];
    Value output = launch.getOutputs().front();
    if (rt::underlyingBuffer(base) == rt::underlyingBuffer(output))
      return success();

    OpBuilder b(launch);
    StringAttr copy = symbols.insert(createCopyKernel(launch.getLoc(), scatter.getType()));
    rt::LaunchOp::create(b, launch.getLoc(), FlatSymbolRefAttr::get(copy), base, output);
    return success();
  }
};

} // namespace
