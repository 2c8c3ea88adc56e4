#include "compiler/Passes.h"
#include "compiler/shard/Shards.h"
#include "compiler/support/Program.h"

#include <map>
#include <queue>

namespace trainc {
#define GEN_PASS_DEF_JOINCOLLECTIVES
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;
using dist::Collective;
using dist::StartOp;
using dist::WaitOp;

namespace {

/// Collectives that become one. `stage` counts those with a bucket that lead up to them.
struct Joint {
  int64_t stage = 0;
  SmallVector<StartOp> starts;
};

std::vector<Joint> findJoints(Block &block) {
  std::vector<Joint> joints;
  std::map<std::tuple<int64_t, int64_t, Collective, const void *>, size_t> numbers;
  DenseMap<Operation *, int64_t> stages;
  for (Operation &op : block) {
    int64_t stage = 0;
    for (Value operand : op.getOperands())
      stage = std::max(stage, stages.lookup(operand.getDefiningOp()));
    auto start = dyn_cast<StartOp>(op);
    if (std::optional<int64_t> bucket = start ? start.getBucket() : std::nullopt) {
      auto [number, isNew] = numbers.try_emplace(
          {stage, *bucket, start.getKind(), start.getAxes().getAsOpaquePointer()}, joints.size());
      if (isNew)
        joints.push_back({stage, {}});
      joints[number->second].starts.push_back(start);
      ++stage;
    }
    stages[&op] = stage;
  }
  return joints;
}

/// Joins a handful at a time, so that no kernel grows with the model.
Value concatAll(TensorBuilder &b, ArrayRef<Value> pieces) {
  constexpr size_t handful = 32;
  SmallVector<Value> joined;
  for (size_t first = 0; first < pieces.size(); first += handful)
    joined.push_back(b.concat(pieces.drop_front(first).take_front(handful), 0));
  return joined.size() == 1 ? joined.front() : concatAll(b, joined);
}

/// Some inputs of the old collectives, which are one of the new. If they are several, they are
/// scalars.
struct Part {
  SmallVector<Value> inputs, results;
};

SmallVector<Part> findParts(ArrayRef<StartOp> starts) {
  SmallVector<Part> parts;
  DenseMap<Type, size_t> scalars;
  for (StartOp start : starts) {
    for (auto [input, result] : llvm::zip(start.getInputs(), start.getWait().getResults())) {
      size_t number = parts.size();
      if (elementCount(input) == 1)
        number = scalars.try_emplace(input.getType(), number).first->second;
      parts.resize(std::max(parts.size(), number + 1));
      parts[number].inputs.push_back(input);
      parts[number].results.push_back(result);
    }
  }
  return parts;
}

void unpack(TensorBuilder &b, const Part &part, Value packed) {
  int64_t count = std::ssize(part.results);
  if (count == 1)
    return Value(part.results.front()).replaceAllUsesWith(packed);
  int64_t senders = elementCount(packed) / count;
  Value rows = b.reshape(packed, {senders, count});
  for (auto [column, result] : llvm::enumerate(part.results))
    Value(result).replaceAllUsesWith(flatten(b, b.slice(rows, 1, static_cast<int64_t>(column), 1)));
}

/// Leaves the users of the results where they are, which may be too early.
StartOp join(ArrayRef<StartOp> starts) {
  StartOp last = starts.back();
  TensorBuilder b = TensorBuilder::before(last);
  SmallVector<Part> parts = findParts(starts);
  auto inputs = llvm::map_to_vector(parts, [&](const Part &part) {
    return part.inputs.size() == 1 ? part.inputs.front() : concatAll(b, part.inputs);
  });
  auto joined = StartOp::create(b, dist::meshOf(last), last.getKind(), last.getAxes(), inputs,
                                last.getBucket());
  auto wait = WaitOp::create(b, joined);
  for (auto [part, result] : llvm::zip(parts, wait.getResults()))
    unpack(b, part, result);
  for (StartOp start : starts) {
    start.getWait().erase();
    start.erase();
  }
  return joined;
}

/// Sorts the ops topologically, and otherwise keeps their order, but for the waits that it puts
/// off.
class Sorter {
public:
  Sorter(Block &block, const DenseMap<Operation *, int64_t> &stages)
      : block(block), stages(stages),
        ops(llvm::to_vector(llvm::make_pointer_range(block.without_terminator()))) {
    for (auto [position, op] : llvm::enumerate(ops)) {
      positions[op] = position;
      missing[op] = llvm::count_if(op->getOperands(), llvm::IsaPred<OpResult>);
      if (missing[op] == 0)
        ready.push(position);
    }
  }

  void run() {
    while (!ready.empty() || !inFlight.empty()) {
      if (ready.empty()) {
        finish([&](StartOp start) { return start == inFlight.front(); });
        continue;
      }
      Operation *op = ops[ready.top()];
      ready.pop();
      // So at most two buckets hold memory in each stage: one travels while the next is filled.
      if (auto start = dyn_cast<StartOp>(op); start && start.getBucket())
        finish([&](StartOp other) {
          return stages.lookup(other) == stages.lookup(op) &&
                 other.getBucket() != start.getBucket();
        });
      emit(op);
    }
  }

private:
  void finish(function_ref<bool(StartOp)> isDue) {
    for (StartOp start : llvm::filter_to_vector(inFlight, isDue)) {
      llvm::erase(inFlight, start);
      emit(start.getWait());
    }
  }

  void emit(Operation *op) {
    op->moveBefore(block.getTerminator());
    if (auto start = dyn_cast<StartOp>(op); start && start.getBucket())
      return inFlight.push_back(start);
    for (Operation *user : op->getUsers())
      if (--missing[user] == 0)
        ready.push(positions[user]);
  }

  Block &block;
  const DenseMap<Operation *, int64_t> &stages;
  SmallVector<Operation *> ops;
  DenseMap<Operation *, size_t> positions;
  /// How many of an op's operands are yet to be made.
  DenseMap<Operation *, int64_t> missing;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  SmallVector<StartOp> inFlight;
};

struct JoinCollectivesPass : trainc::impl::JoinCollectivesBase<JoinCollectivesPass> {
  void runOnOperation() override {
    Block &block = getOperation().front();
    DenseMap<Operation *, int64_t> stages;
    for (const Joint &joint : findJoints(block))
      stages[join(joint.starts)] = joint.stage;
    if (!stages.empty())
      Sorter(block, stages).run();
  }
};

} // namespace
