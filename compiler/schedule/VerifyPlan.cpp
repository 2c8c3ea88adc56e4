#include "compiler/Passes.h"
#include "compiler/schedule/Lifetimes.h"
#include "compiler/support/Program.h"

#include <map>

namespace trainc {
#define GEN_PASS_DEF_VERIFYPLAN
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;

namespace {

/// The ranges of the arena that are in use, by their starts.
class Arena {
public:
  explicit Arena(int64_t size) : size(size) {}

  /// Takes a range from the launch `first` to the launch `last`. Calls go in the order of `first`.
  LogicalResult take(Operation *owner, std::optional<int64_t> offset, int64_t bytes, int64_t first,
                     int64_t last) {
    if (!offset)
      return owner->emitOpError("has no offset");
    int64_t end = *offset + bytes;
    if (*offset < 0 || end > size)
      return owner->emitOpError() << "takes the bytes [" << *offset << ", " << end
                                  << ") of an arena of " << size;

    auto other = ranges.upper_bound(*offset);
    if (other != ranges.begin() && std::prev(other)->second.end > *offset)
      --other;
    for (; other != ranges.end() && other->first < end; other = ranges.erase(other)) {
      if (other->second.last < first)
        continue;
      InFlightDiagnostic error = owner->emitOpError() << "takes the bytes [" << *offset << ", "
                                                      << end << ") while they are in use";
      error.attachNote(other->second.owner->getLoc())
          << "this holds [" << other->first << ", " << other->second.end << ")";
      return error;
    }
    ranges[*offset] = {end, last, owner};
    return success();
  }

private:
  struct Range {
    int64_t end = 0, last = 0;
    Operation *owner = nullptr;
  };
  int64_t size;
  std::map<int64_t, Range> ranges;
};

std::optional<int64_t> integerAttr(Operation *op, StringRef name) {
  auto attr = op->getAttrOfType<IntegerAttr>(name);
  return attr ? std::optional(attr.getInt()) : std::nullopt;
}

struct VerifyPlanPass : trainc::impl::VerifyPlanBase<VerifyPlanPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Arena state(integerAttr(module, rt::arenaBytesAttrName).value_or(0));
    for (Operation &op : module.getOps())
      if (RankedTensorType type = nn::declaredType(&op))
        if (failed(state.take(&op, integerAttr(&op, rt::offsetAttrName), alignedBytes(type), 0,
                              INT64_MAX)))
          return signalPassFailure();

    for (func::FuncOp function : entriesOf(module)) {
      Arena arena = state;
      for (Lifetime &lifetime : lifetimesOf(function))
        if (failed(arena.take(lifetime.buffer, lifetime.buffer.getOffset(), lifetime.bytes,
                              lifetime.first, lifetime.last)))
          return signalPassFailure();
    }
    markAllAnalysesPreserved();
  }
};

} // namespace
