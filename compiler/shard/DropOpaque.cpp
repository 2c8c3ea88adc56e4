#include "compiler/Passes.h"
#include "dialects/rt/Ops.h"

namespace trainc {
#define GEN_PASS_DEF_DROPOPAQUE
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace trainc;

namespace {

struct DropOpaquePass : impl::DropOpaqueBase<DropOpaquePass> {
  void runOnOperation() override {
    for (rt::OpaqueOp op : llvm::make_early_inc_range(getOperation().getOps<rt::OpaqueOp>())) {
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    }
  }
};

} // namespace
