#include "compiler/Passes.h"
#include "compiler/shard/Shards.h"
#include "compiler/support/Program.h"
#include "dialects/fp8/Ops.h"

#include "mlir/IR/IRMapping.h"

#include <map>

namespace trainc {
#define GEN_PASS_DEF_HOISTWEIGHTCASTS
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// How a value that stays the same for a whole step came about.
struct Origin {
  StringAttr parameter;
  /// Whether it is, or follows, a narrow float.
  bool wasNarrow = false;
  /// Whether it follows a reduction of one.
  bool isStatistic = false;
  /// Set where each rank would hold only a shard of it.
  Attribute unit = {};
};

class Hoister {
public:
  Hoister(Program &program, func::FuncOp refresh, const HoistWeightCastsOptions &options)
      : program(program), b(appendTo(refresh)), options(options) {}

  /// With `sharedOnly`, takes just the copies that an earlier function has.
  void hoistFrom(func::FuncOp function, bool sharedOnly) {
    findFixedValues(function);
    for (Operation &op : function.front())
      if (op.getNumResults() == 0 || !fixed.contains(op.getResult(0)))
        for (Value operand : op.getOperands())
          select(operand);

    if (sharedOnly)
      llvm::erase_if(selected, [&](Value value) { return !states.contains(copyToRefresh(value)); });

    // All are copied before any is replaced, as one may be made from another.
    auto copies = llvm::map_to_vector(selected, [&](Value value) { return store(value); });
    for (auto [value, copy] : llvm::zip(selected, copies)) {
      TensorBuilder here = TensorBuilder::before(value.getDefiningOp());
      Value(value).replaceAllUsesWith(read(here, copy));
    }
    eraseDeadOps(function);
    fixed.clear();
    visited.clear();
    selected.clear();
    inRefresh.clear();
  }

private:
  void findFixedValues(func::FuncOp function) {
    DenseSet<Attribute> written;
    for (WriteOp op : function.getOps<WriteOp>())
      written.insert(op.getSymbolAttr());

    for (Operation &op : function.front()) {
      if (op.getNumResults() != 1 || !(isPure(&op) || isa<ReadOp>(op)) ||
          !llvm::all_of(op.getOperands(), [&](Value operand) { return fixed.contains(operand); }))
        continue;
      Origin origin{.parameter = {}, .wasNarrow = isNarrow(op.getResult(0))};
      if (auto read = dyn_cast<ReadOp>(op)) {
        auto state = program.lookup<StateOp>(read.getSymbol());
        if (state && (state.getRole() != Role::Scale || written.contains(read.getSymbolAttr())))
          continue;
        origin.unit = program.lookup(read.getSymbol())->getAttr(dist::unitAttrName);
        if (!state && static_cast<bool>(origin.unit) != options.sharded)
          continue;
        origin.parameter = state ? StringAttr() : read.getSymbolAttr().getAttr();
      }
      for (Value operand : op.getOperands()) {
        Origin other = fixed.lookup(operand);
        origin.parameter = origin.parameter ? origin.parameter : other.parameter;
        origin.wasNarrow |= other.wasNarrow;
        origin.isStatistic |= other.isStatistic;
        origin.unit = origin.unit ? origin.unit : other.unit;
      }
      origin.isStatistic |= origin.wasNarrow && isa<ReduceOp, fp8::AmaxOp>(op);
      if (isa<fp8::AmaxOp>(op) && elementCount(op.getResult(0)) == 1)
        origin.unit = {};
      else if (origin.unit && !isa<ReadOp>(op) && !staysSharded(&op))
        continue;
      fixed[op.getResult(0)] = origin;
    }
  }

  bool staysSharded(Operation *op) const {
    return worksOnShards(op) && (options.gathersFp8 || !isa<fp8::CastOp>(op));
  }

  /// Finds the latest values behind `value` that are worth storing.
  void select(Value value) {
    Origin origin = fixed.lookup(value);
    if (!origin.parameter || !origin.wasNarrow || !visited.insert(value).second)
      return;
    Operation *op = value.getDefiningOp();
    bool isFree = op->hasTrait<View>() || isWidening(op) || isa<ReadOp>(op);
    if (!isFree && (isNarrow(value) || origin.isStatistic))
      return selected.push_back(value);
    for (Value operand : op->getOperands())
      select(operand);
  }

  /// Equal ops of the two entry points become one.
  Value copyToRefresh(Value value) {
    if (Value known = inRefresh.lookupOrNull(value))
      return known;
    Operation *op = value.getDefiningOp();
    std::vector<const void *> key{op->getName().getAsOpaquePointer(),
                                  op->getPropertiesAsAttribute().getAsOpaquePointer(),
                                  value.getType().getAsOpaquePointer()};
    for (Value operand : op->getOperands())
      key.push_back(copyToRefresh(operand).getAsOpaquePointer());
    Value &copy = distinct[key];
    if (!copy)
      copy = b.clone(*op, inRefresh)->getResult(0);
    inRefresh.map(value, copy);
    return copy;
  }

  StateOp store(Value value) {
    Value copy = copyToRefresh(value);
    StateOp &state = states[copy];
    if (!state) {
      StringAttr parameter = fixed.lookup(value).parameter;
      std::string label = (parameter.getValue() + "." + Twine(counts[parameter]++)).str();
      state = program.state(Role::WeightCopy, label, value.getType());
      if (Attribute unit = fixed.lookup(value).unit)
        state->setAttr(dist::unitAttrName, unit);
      write(b, state, copy);
    }
    return state;
  }

  Program &program;
  TensorBuilder b;
  HoistWeightCastsOptions options;
  std::map<std::vector<const void *>, Value> distinct;
  DenseMap<Value, StateOp> states;
  DenseMap<StringAttr, int> counts;

  // Of the entry point in hand.
  DenseMap<Value, Origin> fixed;
  DenseSet<Value> visited;
  SmallVector<Value> selected;
  IRMapping inRefresh;
};

struct HoistWeightCastsPass : trainc::impl::HoistWeightCastsBase<HoistWeightCastsPass> {
  using Base::Base;

  void runOnOperation() override {
    Program program(getOperation());
    func::FuncOp refresh = program.findEntry(entry::refresh);
    if (!refresh)
      refresh = program.addEntry(entry::refresh, getOperation().getLoc());
    Hoister hoister(program, refresh, {sharded, gathersFp8});
    for (StringRef name : {entry::micro, entry::eval})
      if (func::FuncOp function = program.findEntry(name))
        hoister.hoistFrom(function, /*sharedOnly=*/name == StringRef(entry::eval));
    eraseDeadOps(refresh);
  }
};

} // namespace
