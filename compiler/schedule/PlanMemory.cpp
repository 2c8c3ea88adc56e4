#include "compiler/Passes.h"
#include "compiler/schedule/Lifetimes.h"
#include "compiler/support/Program.h"

namespace trainc {
#define GEN_PASS_DEF_PLANMEMORY
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;

namespace {

/// Places the largest buffers first, each as low as it fits from `base`. Gives the end.
int64_t placeTemporaries(func::FuncOp function, int64_t base) {
  SmallVector<Lifetime> lifetimes = lifetimesOf(function);
  SmallVector<size_t> order = llvm::to_vector(llvm::seq(lifetimes.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(-lifetimes[a].bytes, a) < std::pair(-lifetimes[b].bytes, b);
  });

  struct Placed {
    int64_t offset;
    Lifetime lifetime;
  };
  std::vector<Placed> byOffset;
  int64_t end = base;
  for (size_t index : order) {
    Lifetime &lifetime = lifetimes[index];
    int64_t offset = base;
    auto above = byOffset.begin();
    for (; above != byOffset.end() && above->offset < offset + lifetime.bytes; ++above)
      if (above->lifetime.meets(lifetime))
        offset = std::max(offset, above->offset + above->lifetime.bytes);

    auto later = std::partition_point(byOffset.begin(), above,
                                      [&](const Placed &other) { return other.offset <= offset; });
    byOffset.insert(later, {offset, lifetime});
    lifetime.buffer.setOffset(offset);
    end = std::max(end, offset + lifetime.bytes);
  }
  return end;
}

struct PlanMemoryPass : trainc::impl::PlanMemoryBase<PlanMemoryPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    mlir::Builder b(module);
    int64_t stateBytes = 0;
    int64_t hostBytes = 0;
    for (Operation &op : module.getOps()) {
      if (RankedTensorType type = nn::declaredType(&op)) {
        int64_t &end = op.hasAttr(rt::hostAttrName) ? hostBytes : stateBytes;
        op.setAttr(rt::offsetAttrName, b.getI64IntegerAttr(end));
        end += alignedBytes(type);
      }
    }
    if (hostBytes > 0)
      module->setAttr(rt::hostBytesAttrName, b.getI64IntegerAttr(hostBytes));
    int64_t arenaBytes = stateBytes;
    for (func::FuncOp function : entriesOf(module))
      arenaBytes = std::max(arenaBytes, placeTemporaries(function, stateBytes));
    module->setAttr(rt::arenaBytesAttrName, b.getI64IntegerAttr(arenaBytes));
  }
};

} // namespace
