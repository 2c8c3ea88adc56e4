#include "compiler/Passes.h"
#include "compiler/support/Program.h"
#include "dialects/rt/Ops.h"

#include <deque>

namespace trainc {
#define GEN_PASS_DEF_OFFLOAD
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;

namespace {

// In launches. A stay ends only at a gap that has room for both copies.
constexpr int64_t lead = 4;
constexpr int64_t lag = 2;

/// A time that a piece of state spends on the device.
struct Stay {
  rt::StateOp state;
  SmallVector<OpOperand *> uses;
  /// The numbers of the first and the last launch during which it is in use.
  int64_t first = 0, last = 0;
  /// The last user, or its wait.
  Operation *end = nullptr;
};

class Stager {
public:
  Stager(func::FuncOp function, const DenseSet<Attribute> &offloaded)
      : block(function.front()), offloaded(offloaded), b(function.getContext()) {}

  void run() {
    findStays();
    for (Stay &stay : stays)
      stage(stay);
  }

private:
  void findStays() {
    DenseMap<Attribute, Stay *> latest;
    for (Operation &op : block) {
      auto wait = dyn_cast<rt::WaitOp>(op);
      if (rt::isLaunch(&op))
        launches.push_back(&op);
      else if (!wait)
        continue;
      int64_t time = std::ssize(launches) - 1;
      for (OpOperand &use : (wait ? wait.getEvent().getDefiningOp() : &op)->getOpOperands()) {
        auto state = rt::underlyingBuffer(use.get()).first.getDefiningOp<rt::StateOp>();
        if (!state || !offloaded.contains(state.getSymbolAttr()))
          continue;
        Stay *&stay = latest[state.getSymbolAttr()];
        bool isInFlight = stay && isa<rt::CollectiveOp>(stay->end);
        if (!stay || (!wait && !isInFlight && time - stay->last > lead + lag))
          stay = &stays.emplace_back(Stay{state, {}, time});
        if (!wait)
          stay->uses.push_back(&use);
        stay->last = time;
        // While a collective runs, its wait is still to come.
        if (wait || !isInFlight)
          stay->end = &op;
      }
    }
  }

  static bool needsOldValue(Stay &stay) {
    // The inputs of a launch come before its outputs.
    OpOperand &use = *stay.uses.front();
    return !rt::isOutput(use) ||
           nn::byteSize(cast<MemRefType>(use.get().getType())) < nn::byteSize(stay.state.getType());
  }

  /// Ahead of the launch `number`, or at the end.
  void goTo(int64_t number) {
    b.setInsertionPoint(number < std::ssize(launches) ? launches[std::max<int64_t>(number, 0)]
                                                      : block.getTerminator());
  }

  void stage(Stay &stay) {
    Location location = stay.uses.front()->getOwner()->getLoc();
    goTo(stay.first - lead);
    Value host = b.clone(*stay.state)->getResult(0);
    Value device = rt::AllocOp::create(b, location, host.getType(), IntegerAttr());
    if (needsOldValue(stay)) {
      Value event = rt::CopyOp::create(b, location, b.getType<rt::EventType>(), host, device);
      goTo(stay.first);
      rt::WaitOp::create(b, location, event);
    }
    for (OpOperand *use : stay.uses) {
      b.setInsertionPoint(use->getOwner());
      Type type = use->get().getType();
      int64_t offset = rt::underlyingBuffer(use->get()).second;
      use->set(type == device.getType() ? device
                                        : rt::ViewOp::create(b, location, type, device, offset));
    }
    if (llvm::any_of(stay.uses, [](OpOperand *use) { return rt::isOutput(*use); })) {
      b.setInsertionPointAfter(stay.end);
      Value event = rt::CopyOp::create(b, location, b.getType<rt::EventType>(), device, host);
      goTo(stay.last + 1 + lag);
      rt::WaitOp::create(b, location, event);
    }
  }

  Block &block;
  const DenseSet<Attribute> &offloaded;
  OpBuilder b;
  SmallVector<Operation *> launches;
  std::deque<Stay> stays;
};

bool isModelState(Operation *declaration) {
  if (auto parameter = dyn_cast<nn::ParameterOp>(declaration))
    return !parameter.getBuffer();
  auto state = dyn_cast<nn::StateOp>(declaration);
  return state &&
         llvm::is_contained({nn::Role::Gradient, nn::Role::Optimizer, nn::Role::WeightCopy},
                            state.getRole());
}

struct OffloadPass : trainc::impl::OffloadBase<OffloadPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    dist::MeshAttr mesh = dist::meshOf(module);
    bool hasShards = mesh && mesh.sizeOf(dist::shardAxis) > 1;
    DenseSet<Attribute> offloaded;
    for (Operation &op : module.getOps()) {
      // A scalar, such as a weight's scale, is not worth a copy.
      if (!isModelState(&op) ||
          (hasShards ? !dist::shardingOf(&op) : nn::declaredType(&op).getNumElements() == 1))
        continue;
      op.setAttr(rt::hostAttrName, UnitAttr::get(&getContext()));
      offloaded.insert(FlatSymbolRefAttr::get(&op));
    }
    for (func::FuncOp function : entriesOf(module)) {
      Stager(function, offloaded).run();
      eraseDeadOps(function);
    }
  }
};

} // namespace
