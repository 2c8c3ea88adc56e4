#include "compiler/Passes.h"
#include "compiler/grad/Chunks.h"
#include "compiler/support/Program.h"
#include "dialects/dist/Ops.h"
#include "dialects/nn/GradientBuilder.h"

#include "llvm/ADT/MapVector.h"

#include <queue>

namespace trainc {
#define GEN_PASS_DEF_BUILDGRADIENTS
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

using TrainedReads = llvm::MapVector<ParameterOp, Value>;

/// Leaves one read of each parameter that is not frozen, so that its gradient is one sum.
TrainedReads mergeTrainedReads(Program &program, func::FuncOp function) {
  TrainedReads reads;
  for (ReadOp op : llvm::make_early_inc_range(function.getOps<ReadOp>())) {
    auto parameter = program.lookup<ParameterOp>(op.getSymbol());
    if (!parameter || parameter.getFrozen())
      continue;
    auto [first, isNew] = reads.try_emplace(parameter, op);
    if (!isNew) {
      op.replaceAllUsesWith(first->second);
      op.erase();
    }
  }
  return reads;
}

/// The values that lie on a path of floats from `reads` to `loss`.
DenseSet<Value> findActive(func::FuncOp function, const TrainedReads &reads, Value loss) {
  DenseSet<Value> varied;
  varied.insert_range(llvm::make_second_range(reads));
  for (Operation &op : function.front())
    if (op.getNumResults() > 0 && isFloat(op.getResult(0)) && !isa<DetachOp>(op) &&
        llvm::any_of(op.getOperands(), [&](Value operand) { return varied.contains(operand); }))
      varied.insert(op.getResult(0));

  DenseSet<Value> active;
  if (varied.contains(loss))
    active.insert(loss);
  for (Operation &op : llvm::reverse(function.front()))
    if (op.getNumResults() > 0 && active.contains(op.getResult(0)))
      for (Value operand : op.getOperands())
        if (varied.contains(operand))
          active.insert(operand);
  return active;
}

/// The attention kernels give no gradient to a bias, which is as large as the scores anyway.
void decomposeAttentionWithLearnedBias(func::FuncOp function, const DenseSet<Value> &active) {
  for (AttentionOp op : llvm::make_early_inc_range(function.getOps<AttentionOp>())) {
    if (!active.contains(op.getBias()) && !active.contains(op.getKeep()))
      continue;
    TensorBuilder b = TensorBuilder::before(op);
    op.getResult().replaceAllUsesWith(op.decompose(b));
    op.erase();
  }
}

/// Moves each op of a chunk as close ahead of `backwardStarts[chunk]` as its users allow.
void interleaveChunks(Block &block, const DenseMap<Attribute, Operation *> &backwardStarts) {
  SmallVector<Operation *> ops = llvm::to_vector(llvm::make_pointer_range(block));
  DenseMap<Operation *, size_t> position;
  for (auto [index, op] : llvm::enumerate(ops))
    position[op] = index;

  // A topological sort that takes the ready op with the lowest (wanted, present) position.
  using Key = std::pair<size_t, size_t>;
  std::priority_queue<Key, std::vector<Key>, std::greater<>> ready;
  auto release = [&](Operation *op) {
    Operation *start = backwardStarts.lookup(op->removeAttr(chunkAttrName));
    ready.emplace(position[start ? start : op], position[op]);
  };
  DenseMap<Operation *, unsigned> waiting;
  for (Operation *op : ops)
    for (Operation *user : op->getUsers())
      ++waiting[user];
  for (Operation *op : ops)
    if (waiting[op] == 0)
      release(op);
  while (!ready.empty()) {
    Operation *op = ops[ready.top().second];
    ready.pop();
    op->moveBefore(&block, block.end());
    for (Operation *user : op->getUsers())
      if (--waiting[user] == 0)
        release(user);
  }
}

/// The casts that are all that the forward pass does with a pointwise op's f32 result.
SmallVector<CastOp> findRoundedResults(func::FuncOp function) {
  return llvm::filter_to_vector(function.getOps<CastOp>(), [](CastOp cast) {
    Operation *producer = cast.getInput().getDefiningOp();
    return isNarrowing(cast) && producer && producer->hasOneUse() &&
           producer->hasTrait<Pointwise>() && !producer->hasTrait<Wide>();
  });
}

/// A rule that reads its op's result, as that of tanh does, then has the narrow one saved for it.
void saveRoundedResults(ArrayRef<CastOp> casts) {
  for (CastOp cast : casts) {
    TensorBuilder b = TensorBuilder::before(cast->getNextNode());
    cast.getInput().replaceAllUsesExcept(b.widen(cast), cast);
  }
}

LogicalResult buildBackwardPass(GradientBuilder &grad, ArrayRef<Operation *> forward,
                                DenseMap<Attribute, Operation *> &backwardStarts) {
  for (Operation *op : llvm::reverse(forward)) {
    if (op->getNumResults() == 0 || isa<ReadOp>(op) || !grad.has(op->getResult(0)))
      continue;
    auto rule = dyn_cast<DifferentiableOpInterface>(op);
    if (!rule)
      return op->emitOpError("has no gradient rule");
    Operation *previous = grad.getInsertionPoint()->getPrevNode();
    grad.setLoc(op->getLoc());
    rule.buildGradient(grad);
    Attribute chunk = op->getAttr(chunkAttrName);
    if (chunk && previous != grad.getInsertionPoint()->getPrevNode())
      backwardStarts.try_emplace(chunk, previous->getNextNode());
  }
  return success();
}

struct BuildGradientsPass : trainc::impl::BuildGradientsBase<BuildGradientsPass> {
  using Base::Base;

  void runOnOperation() override {
    Program program(getOperation());
    func::FuncOp micro = program.findEntry(entry::micro);
    Value loss = micro ? findLoss(program, micro) : Value();
    if (!loss) {
      emitError(getOperation().getLoc()) << "there is no entry 'micro' that writes a loss";
      return signalPassFailure();
    }
    TrainedReads reads = mergeTrainedReads(program, micro);
    decomposeAttentionWithLearnedBias(micro, findActive(micro, reads, loss));
    GradientBuilder grad(appendTo(micro), findActive(micro, reads, loss));
    reads.remove_if([&](const auto &entry) { return !grad.needs(entry.second); });
    if (reads.empty()) {
      emitError(loss.getLoc()) << "there is nothing to train: the loss has no gradient for any "
                                  "parameter that is not frozen";
      return signalPassFailure();
    }

    auto forward = llvm::to_vector(llvm::make_pointer_range(micro.front().without_terminator()));
    SmallVector<CastOp> roundedResults = findRoundedResults(micro);
    auto stateOf = [&](ParameterOp parameter) {
      return program.state(Role::Gradient, parameter.getSymName(), parameter.getType());
    };
    // Starting from the running sum lets the first product add to it in its epilogue.
    if (accumulate && !exchange)
      for (auto [parameter, value] : reads)
        grad.accumulate(value, program.readRunningSum(grad, stateOf(parameter)));
    Value seed = scaleLoss ? program.readControl(grad, control::lossScale, grad.getF32Type())
                           : grad.fillLike(loss, 1);
    // A loss that is cut by examples masks its filler itself.
    if (exchange && getOperation()->hasAttr(wholeBatchesAttrName))
      seed = grad.select(program.hasRows(grad, {}), seed, 0.0);
    grad.accumulate(loss, seed);
    DenseMap<Attribute, Operation *> backwardStarts;
    if (failed(buildBackwardPass(grad, forward, backwardStarts)))
      return signalPassFailure();
    for (auto [parameter, value] : reads) {
      grad.setLoc(parameter.getLoc());
      Value gradient = grad.of(value);
      if (exchange)
        gradient = sumOverRanks(program, stateOf(parameter), gradient);
      write(grad, stateOf(parameter), gradient);
    }

    interleaveChunks(micro.front(), backwardStarts);
    saveRoundedResults(roundedResults);
    getOperation().walk([](Operation *op) { op->removeDiscardableAttr(chunkAttrName); });
    eraseDeadOps(micro);
  }

  /// Right where `term` is complete, so that it can travel while the backward pass goes on.
  Value sumOverRanks(Program &program, StateOp gradient, Value term) {
    TensorBuilder b = TensorBuilder::before(term.getDefiningOp());
    b.setInsertionPointAfterValue(term);
    Value sum = accumulate ? program.readRunningSum(b, gradient) : Value();
    return dist::AccumulateOp::create(b, term.getType(), term, sum, gradient.getLabel());
  }

  static Value findLoss(Program &program, func::FuncOp micro) {
    for (WriteOp op : micro.getOps<WriteOp>()) {
      auto state = program.lookup<StateOp>(op.getSymbol());
      if (state && state.getRole() == Role::Control && state.getLabel() == StringRef(control::loss))
        return op.getValue();
    }
    return {};
  }
};

} // namespace
