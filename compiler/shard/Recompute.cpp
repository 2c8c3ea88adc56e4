#include "compiler/Passes.h"
#include "compiler/shard/Blocks.h"
#include "compiler/support/Program.h"
#include "dialects/fp8/Ops.h"
#include "dialects/nn/Modules.h"
#include "dialects/rt/Ops.h"

#include "mlir/IR/IRMapping.h"

namespace trainc {
#define GEN_PASS_DEF_RECOMPUTE
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

bool isProduct(Operation *op) { return op->hasTrait<Product>() || isa<fp8::ScaledMatmulOp>(op); }

/// Whether `op` never has memory of its own.
bool isFree(Operation *op) { return op->hasTrait<View>() || isWidening(op); }

class Recomputer {
public:
  Recomputer(ModuleOp module, func::FuncOp micro) : program(module), blocks(module), micro(micro) {}

  void run() {
    findFixedValues();
    SmallVector<Operation *> forward = findForwardOps();
    DenseSet<Operation *> isForward(llvm::from_range, forward);
    // The later chunks of the loss follow the backward ops of the first.
    auto turn = llvm::find_if(micro.front(), [&](Operation &op) {
      return isProduct(&op) && !isFixed(&op) && !isForward.contains(&op);
    });
    auto ahead = ArrayRef(forward).take_while(
        [&](Operation *op) { return turn == micro.front().end() || op->isBeforeInBlock(&*turn); });
    cutByBlocks(ahead);
    if (segments.empty())
      cutByProducts(ahead);
    if (segments.empty()) {
      emitWarning(UnknownLoc::get(micro.getContext()))
          << "--gradient_checkpointing has no effect: the model has no repeated blocks, and too "
             "few products to be cut";
      return;
    }
    Operation *last = *llvm::find_if(llvm::reverse(forward),
                                     [&](Operation *op) { return segments.contains(op); });
    findTransients(forward, last);

    for (Operation *op = last->getNextNode(); op; op = op->getNextNode())
      if (!isForward.contains(op) && !isa<WriteOp>(op) && !isFixed(op))
        rewriteOperands(op);
    eraseDeadOps(micro);
  }

private:
  bool isFixed(Operation *op) const { return op->getNumResults() > 0 && fixed.contains(op); }

  /// They depend on the weights alone, and are the business of the passes that cast and gather.
  void findFixedValues() {
    for (Operation &op : micro.front()) {
      positions.try_emplace(&op, positions.size());
      auto read = dyn_cast<ReadOp>(op);
      auto state = read ? program.lookup<StateOp>(read.getSymbol()) : StateOp();
      if (state ? state.getRole() == Role::Scale : llvm::all_of(op.getOperands(), [&](Value v) {
            return fixed.contains(v.getDefiningOp());
          }))
        fixed.insert(&op);
    }
  }

  /// Those that lead to the loss or to another result of the forward pass, without the fixed ones.
  SmallVector<Operation *> findForwardOps() {
    SmallVector<Operation *> forward;
    DenseSet<Operation *> needed;
    for (Operation &op : llvm::reverse(micro.front())) {
      auto write = dyn_cast<WriteOp>(op);
      auto state = write ? program.lookup<StateOp>(write.getSymbol()) : StateOp();
      bool isResult =
          state &&
          llvm::is_contained({Role::Control, Role::Increment, Role::IndexCheck}, state.getRole());
      if ((!isResult && !needed.contains(&op)) || isFixed(&op))
        continue;
      forward.push_back(&op);
      for (Value operand : op.getOperands())
        needed.insert(operand.getDefiningOp());
    }
    std::ranges::reverse(forward);
    return forward;
  }

  void cutByBlocks(ArrayRef<Operation *> forward) {
    StringRef current;
    // A block that is called again right away shows by using its first weight again.
    Attribute firstLayer;
    int64_t number = 0;
    for (Operation *op : forward) {
      StringRef block = blocks.blockOf(modulePathOf(op));
      if (block.empty())
        continue;
      Attribute layer = isProduct(op) ? op->getAttr("linear") : Attribute();
      if (block != current || (layer && layer == firstLayer)) {
        ++number;
        current = block;
        firstLayer = {};
      }
      firstLayer = firstLayer ? firstLayer : layer;
      segments[op] = number;
    }
  }

  /// The last run is left alone: its backward pass comes first.
  void cutByProducts(ArrayRef<Operation *> forward) {
    int64_t products = llvm::count_if(forward, isProduct);
    auto length = static_cast<int64_t>(std::ceil(std::sqrt(products)));
    if (length >= products)
      return;
    int64_t seen = 0;
    for (Operation *op : forward) {
      seen += isProduct(op) ? 1 : 0;
      int64_t number = llvm::divideCeilSigned(seen, length);
      if (number * length >= products)
        return;
      segments[op] = number + 1;
    }
  }

  /// A value of the forward pass is saved if another segment uses it.
  void findTransients(ArrayRef<Operation *> forward, Operation *last) {
    DenseSet<Operation *> saved;
    for (Operation *op : forward) {
      if (!segments.contains(op))
        saved.insert(op);
      for (Value operand : op->getOperands())
        if (segments.lookup(operand.getDefiningOp()) != segments.lookup(op))
          saved.insert(sourceOf(operand).getDefiningOp());
    }
    // Among them are ops that only the backward pass needs, such as an 8-bit transpose.
    for (Operation &op : llvm::make_range(micro.front().begin(), std::next(last->getIterator())))
      if (op.getNumResults() > 0 && !isa<ReadOp>(op) && !isFixed(&op) && !saved.contains(&op) &&
          elementCount(op.getResult(0)) > 1)
        transient.insert(&op);
    end = positions[last];
  }

  static Value sourceOf(Value value) {
    while (isFree(value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    return value;
  }

  bool isCopied(Operation *op) const { return transient.contains(op) || isFree(op); }

  bool isEarly(Operation *op) const {
    auto position = positions.find(op);
    return position != positions.end() && position->second <= end && !isFixed(op);
  }

  void rewriteOperands(Operation *user) {
    SetVector<Operation *> missing;
    auto require = [&](Operation *op) {
      for (Value operand : op->getOperands())
        if (isEarly(operand.getDefiningOp()) && !copies.contains(operand))
          missing.insert(operand.getDefiningOp());
    };
    require(user);
    for (size_t next = 0; next < missing.size();)
      if (Operation *op = missing[next++]; isCopied(op))
        require(op);
    SmallVector<Operation *> ops = missing.takeVector();
    llvm::sort(ops, [&](Operation *a, Operation *b) { return positions[a] < positions[b]; });

    OpBuilder b(user);
    for (Operation *op : ops) {
      if (isCopied(op))
        b.clone(*op, copies);
      else
        for (Value result : op->getResults())
          copies.map(result, rt::OpaqueOp::create(b, op->getLoc(), result.getType(), result));
    }
    for (OpOperand &operand : user->getOpOperands())
      operand.set(copies.lookupOrDefault(operand.get()));
  }

  Program program;
  RepeatedBlocks blocks;
  func::FuncOp micro;

  /// Of the ops that were there at first.
  DenseMap<Operation *, size_t> positions;
  /// The position of the last segment's last op.
  size_t end = 0;
  DenseSet<Operation *> fixed;
  /// For the forward ops that are in one, its number, from 1.
  DenseMap<Operation *, int64_t> segments;
  /// The ops whose results are not saved.
  DenseSet<Operation *> transient;
  IRMapping copies;
};

struct RecomputePass : trainc::impl::RecomputeBase<RecomputePass> {
  void runOnOperation() override {
    if (func::FuncOp micro = Program(getOperation()).findEntry(entry::micro))
      Recomputer(getOperation(), micro).run();
  }
};

} // namespace
