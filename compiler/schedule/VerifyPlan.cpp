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

/// The buffers of the collectives and copies that have not been waited for.
class Races {
public:
  explicit Races(const SymbolTable &symbols) : symbols(symbols) {}

  LogicalResult check(func::FuncOp function) {
    for (Operation &op : function.front()) {
      if (auto wait = dyn_cast<rt::WaitOp>(op))
        count(wait.getEvent().getDefiningOp(), -1);
      if (!rt::isLaunch(&op))
        continue;
      for (OpOperand &operand : op.getOpOperands()) {
        Operation *owner = ownerOf(operand);
        Users users = inFlight.lookup(owner);
        if (users.writers > 0 || (users.readers > 0 && rt::isOutput(operand)))
          return op.emitOpError() << "races for its operand " << operand.getOperandNumber()
                                  << " with a collective or a copy that has not been waited for";
        if (owner && owner->hasAttr(rt::hostAttrName) && !isa<rt::CopyOp>(op))
          return op.emitOpError() << "has its operand " << operand.getOperandNumber()
                                  << " in host memory";
      }
      if (!isa<rt::LaunchOp>(op))
        count(&op, 1);
    }
    return success();
  }

private:
  struct Users {
    int64_t readers = 0, writers = 0;
  };

  Operation *ownerOf(OpOperand &operand) const {
    Operation *owner = rt::underlyingBuffer(operand.get()).first.getDefiningOp();
    auto state = dyn_cast_if_present<rt::StateOp>(owner);
    return state ? symbols.lookup(state.getSymbolAttr().getAttr()) : owner;
  }

  void count(Operation *launch, int64_t change) {
    for (OpOperand &operand : launch->getOpOperands()) {
      Users &users = inFlight[ownerOf(operand)];
      (rt::isOutput(operand) ? users.writers : users.readers) += change;
    }
  }

  const SymbolTable &symbols;
  DenseMap<Operation *, Users> inFlight;
};

struct VerifyPlanPass : trainc::impl::VerifyPlanBase<VerifyPlanPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Arena state(integerAttr(module, rt::arenaBytesAttrName).value_or(0));
    Arena host(integerAttr(module, rt::hostBytesAttrName).value_or(0));
    for (Operation &op : module.getOps()) {
      RankedTensorType type = nn::declaredType(&op);
      Arena &space = op.hasAttr(rt::hostAttrName) ? host : state;
      if (type && failed(space.take(&op, integerAttr(&op, rt::offsetAttrName), alignedBytes(type),
                                    0, INT64_MAX)))
        return signalPassFailure();
    }

    SymbolTable symbols(module);
    for (func::FuncOp function : entriesOf(module)) {
      if (failed(Races(symbols).check(function)))
        return signalPassFailure();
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
