#include "compiler/Passes.h"
#include "compiler/shard/Shards.h"
#include "compiler/support/Program.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

namespace trainc {
#define GEN_PASS_DEF_GATHERWEIGHTS
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// A stretch of an entry point that uses one unit's weights.
struct Visit {
  /// In order.
  SmallVector<OpOperand *> uses;
  /// The weights to gather, by their symbols.
  llvm::MapVector<Attribute, dist::UnshardOp> weights;
  /// Whether an earlier visit has gathered them all, as the forward pass has for the backward pass.
  bool isRepeat = true;
};

/// What stands for the weights, and for the values that are made from them, after a gather.
struct Gathered {
  DenseMap<Attribute, Value> weights;
  IRMapping derived;
};

class Gatherer {
public:
  Gatherer(Program &program, func::FuncOp function, const GatherWeightsOptions &options)
      : program(program), function(function), options(options) {}

  void run() {
    findVisits();
    Operation *lastWait = nullptr;
    Gathered gathered;
    for (Visit &visit : visits) {
      if (options.reshard)
        gathered = Gathered();
      findWeights(visit, gathered);
      if (!visit.weights.empty())
        lastWait = gather(visit, lastWait, gathered);
      for (OpOperand *use : visit.uses) {
        TensorBuilder b = TensorBuilder::before(use->getOwner());
        use->set(rebuild(b, use->get(), gathered));
      }
    }
    eraseDeadOps(function);
  }

private:
  static FlatSymbolRefAttr symbolOf(dist::UnshardOp op) {
    auto read = op.getShard().getDefiningOp<ReadOp>();
    return read ? read.getSymbolAttr() : FlatSymbolRefAttr();
  }

  /// The declaration that `symbol` names, if it only changes from step to step.
  Operation *findFixed(FlatSymbolRefAttr symbol) {
    Operation *declaration = program.lookup(symbol.getValue());
    auto state = dyn_cast<StateOp>(declaration);
    bool isFixed = !state || llvm::is_contained({Role::WeightCopy, Role::Scale}, state.getRole());
    return isFixed ? declaration : nullptr;
  }

  /// Records whether `op` gives a weight or is made from those of one unit, with nothing else that
  /// changes within a step.
  void classify(Operation *op) {
    if (auto read = dyn_cast<ReadOp>(op)) {
      if (findFixed(read.getSymbolAttr()))
        fixed.insert(read);
    } else if (auto whole = dyn_cast<dist::UnshardOp>(op)) {
      if (Operation *declaration = symbolOf(whole) ? findFixed(symbolOf(whole)) : nullptr)
        units[whole] = dist::unitOf(declaration).value_or(0);
    } else if (op->getNumResults() == 1 && isPure(op)) {
      std::optional<int64_t> unit;
      for (Value operand : op->getOperands()) {
        if (fixed.contains(operand))
          continue;
        auto known = units.find(operand);
        if (known == units.end() || unit.value_or(known->second) != known->second)
          return;
        unit = known->second;
      }
      if (!unit)
        fixed.insert(op->getResult(0));
      // A scalar is cheaper to keep than to gather for.
      else if (elementCount(op->getResult(0)) > 1 || op->hasTrait<View>())
        units[op->getResult(0)] = *unit;
    }
  }

  void findVisits() {
    Visits numbers;
    for (Operation &op : function.front()) {
      classify(&op);
      if (op.getNumResults() == 1 && units.contains(op.getResult(0)))
        continue;
      for (OpOperand &operand : op.getOpOperands()) {
        if (auto unit = units.find(operand.get()); unit != units.end()) {
          auto number = static_cast<size_t>(numbers.next(unit->second));
          visits.resize(std::max(visits.size(), number + 1));
          visits[number].uses.push_back(&operand);
        }
      }
    }
  }

  void findWeights(Visit &visit, const Gathered &gathered) {
    SetVector<Value> reached;
    for (OpOperand *use : visit.uses)
      reached.insert(use->get());
    for (size_t next = 0; next < reached.size(); ++next) {
      Operation *op = reached[next].getDefiningOp();
      auto whole = dyn_cast<dist::UnshardOp>(op);
      if (!whole) {
        reached.insert_range(llvm::make_filter_range(
            op->getOperands(), [&](Value operand) { return units.contains(operand); }));
      } else if (!gathered.weights.contains(symbolOf(whole))) {
        visit.weights.try_emplace(symbolOf(whole), whole);
        visit.isRepeat &= gatheredBefore.contains(symbolOf(whole));
      }
    }
    gatheredBefore.insert_range(llvm::make_first_range(visit.weights));
  }

  /// Gives the wait.
  Operation *gather(const Visit &visit, Operation *lastWait, Gathered &gathered) {
    Operation *firstUser = visit.uses.front()->getOwner();
    TensorBuilder b = TensorBuilder::before(firstUser);
    if (lastWait && (visit.isRepeat ? options.backwardPrefetch : options.forwardPrefetch))
      b.setInsertionPointAfter(lastWait);
    auto weights = llvm::to_vector(llvm::make_second_range(visit.weights));
    auto shards = llvm::map_to_vector(weights, [&](dist::UnshardOp whole) -> Value {
      return b.clone(*whole.getShard().getDefiningOp())->getResult(0);
    });
    dist::StartOp start = RankGroup::along(dist::meshOf(function), weights.front().getAxis())
                              .start(b, dist::Collective::AllGather, shards);

    b.setInsertionPoint(firstUser);
    auto wait = dist::WaitOp::create(b, start);
    for (auto [whole, vector] : llvm::zip(weights, wait.getResults()))
      gathered.weights[symbolOf(whole)] = unflatten(b, vector, shapeOf(whole));
    return wait;
  }

  Value rebuild(TensorBuilder &b, Value value, Gathered &gathered) {
    if (!units.contains(value))
      return value;
    if (auto whole = value.getDefiningOp<dist::UnshardOp>())
      return gathered.weights.lookup(symbolOf(whole));
    if (Value known = gathered.derived.lookupOrNull(value))
      return known;
    Operation *op = value.getDefiningOp();
    for (Value operand : op->getOperands())
      gathered.derived.map(operand, rebuild(b, operand, gathered));
    return b.clone(*op, gathered.derived)->getResult(0);
  }

  Program &program;
  func::FuncOp function;
  GatherWeightsOptions options;
  /// The values that no micro-batch changes, and that need no gather.
  DenseSet<Value> fixed;
  /// The unit of each weight, and of what is made from weights.
  DenseMap<Value, int64_t> units;
  std::deque<Visit> visits;
  DenseSet<Attribute> gatheredBefore;
};

struct GatherWeightsPass : trainc::impl::GatherWeightsBase<GatherWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    Program program(getOperation());
    for (func::FuncOp function : entriesOf(getOperation())) {
      std::string_view name = entryName(function);
      if (!llvm::is_contained({entry::init, entry::refresh, entry::update}, name))
        Gatherer(program, function, {reshard, forwardPrefetch, backwardPrefetch}).run();
    }
  }
};

} // namespace
