#include "compiler/Passes.h"
#include "compiler/shard/Shards.h"
#include "compiler/support/Program.h"
#include "dialects/fp8/Ops.h"

#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace trainc {
#define GEN_PASS_DEF_LOCALIZE
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;
using dist::Collective;

namespace {

/// Whether `op` is a sum of all squares, or the largest of all magnitudes: one that zeros leave as
/// it is.
bool isNorm(Operation *op) {
  if (isa<fp8::AmaxOp>(op))
    return elementCount(op->getResult(0)) == 1;
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || elementCount(reduce) != 1 || !isFloat(reduce))
    return false;
  if (reduce.getKind() == Reduction::Max)
    return reduce.getInput().getDefiningOp<AbsOp>();
  auto product = reduce.getInput().getDefiningOp<MulOp>();
  return reduce.getKind() == Reduction::Sum && product && product.getLhs() == product.getRhs();
}

bool isSumOfSquares(Operation *op) {
  return isNorm(op) && isa<ReduceOp>(op) && cast<ReduceOp>(op).getKind() == Reduction::Sum;
}

class Localizer {
public:
  Localizer(Program &program, func::FuncOp function, bool deterministic)
      : program(program), function(function), mesh(dist::meshOf(function)),
        group(RankGroup::along(mesh, dist::shardAxis)), b(appendTo(function)),
        sumsInBlocks(deterministic && entryName(function) == StringRef(entry::update)) {}

  void run() {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(function.front()))) {
      b = TensorBuilder::before(op);
      visit(op);
    }
    eraseDeadOps(function);
  }

private:
  /// Of a value that no rank holds whole.
  struct Cut {
    int64_t length = 0;
    int64_t bucket = 0;
  };

  void visit(Operation *op) {
    if (auto whole = dyn_cast<dist::UnshardOp>(op)) {
      cuts[whole] = {elementCount(whole.getShard()), whole.getBucket()};
      shards[whole] = whole.getShard();
      return;
    }
    if (auto shard = dyn_cast<dist::ShardOp>(op)) {
      Value whole = shard.getWhole();
      Value local = shardOf(whole, elementCount(shard));
      bool hasZeros = whole.getDefiningOp<dist::UnshardOp>();
      return shard.replaceAllUsesWith(hasZeros ? local : zeroPadding(local, elementCount(whole)));
    }

    auto operand = llvm::find_if(op->getOperands(), [&](Value v) { return cuts.contains(v); });
    if (sumsInBlocks && isSumOfSquares(op))
      return op->getResult(0).replaceAllUsesWith(sumInBlocks(cast<ReduceOp>(op)));
    if (operand == op->operand_end())
      return;
    Cut cut = cuts.lookup(*operand);
    if (isNorm(op)) {
      op->getResult(0).replaceAllUsesWith(reduce(op, cut));
    } else if (worksOnShards(op) && elementCount(*operand) == elementCount(op->getResult(0))) {
      shardOf(op->getResult(0), cut.length);
      cuts[op->getResult(0)] = cut;
    } else {
      gatherOperands(op);
    }
  }

  Value rank() { return program.readControl(b, control::rank, b.getI64Type()); }

  /// Where the elements of this rank's shard lie in the whole.
  Value positions(int64_t length) {
    Value &known = positionsByLength[length];
    if (known)
      return known;
    auto number = [&](int64_t value) { return b.fillInteger({}, b.getI64Type(), value); };
    Value shards = number(group.size());
    Value own = rank();
    own = b.sub(own, b.mul(b.binary<FloorDivOp>(own, shards), shards));
    return known = b.add(b.iota(length), b.broadcast(b.mul(own, number(length)), length));
  }

  Value zeroPadding(Value shard, int64_t count) {
    int64_t length = elementCount(shard);
    if (length * group.size() == count)
      return shard;
    Value end = b.fillInteger(length, b.getI64Type(), count);
    return b.select(b.compare(Predicate::Lt, positions(length), end), shard, 0.0);
  }

  /// Its padding may hold anything.
  Value shardOf(Value whole, int64_t length) {
    if (Value known = shards.lookup(whole))
      return known;
    Value shard = makeShard(whole, length);
    return shards[whole] = shard;
  }

  Value makeShard(Value whole, int64_t length) {
    Operation *op = whole.getDefiningOp();
    RankedTensorType type = typeOf(whole).clone(length);
    if (isa<FillOp>(op))
      return mlir::clone(b, op, type, {})->getResult(0);
    if (isa<IotaOp>(op))
      return positions(length);
    bool isCut = llvm::any_of(op->getOperands(), [&](Value v) { return cuts.contains(v); });
    if (Value scalar = isa<BroadcastOp>(op) ? op->getOperand(0) : whole;
        elementCount(scalar) == 1 && !isCut)
      return b.broadcast(b.reshape(scalar, {}), length);
    if (isa<ReshapeOp>(op))
      return shardOf(op->getOperand(0), length);
    if (auto cast = dyn_cast<fp8::CastOp>(op); cast && worksOnShards(cast)) {
      Value row = b.reshape(shardOf(cast.getInput(), length), {1, length});
      return flatten(
          b, fp8::CastOp::create(b, type.clone({1, length}), row, wholeOf(cast.getScale())));
    }
    if (op->hasTrait<Pointwise>()) {
      auto operands =
          llvm::map_to_vector(op->getOperands(), [&](Value v) { return shardOf(v, length); });
      return mlir::clone(b, op, type, operands)->getResult(0);
    }
    return b.gather(flatten(b, whole), positions(length), 0, /*unchecked=*/true);
  }

  Value wholeOf(Value value) {
    auto cut = cuts.find(value);
    if (cut == cuts.end())
      return value;
    Value &whole = gathered[value];
    if (!whole)
      whole = unflatten(b, group.run(b, Collective::AllGather, shards.lookup(value), 0),
                        shapeOf(value));
    return whole;
  }

  void gatherOperands(Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(wholeOf(operand.get()));
  }

  Value reduce(Operation *op, const Cut &cut) {
    Value input = op->getOperand(0);
    Value shard = zeroPadding(shards.lookup(input), elementCount(input));
    ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
    if (!isSumOfSquares(op)) {
      Value magnitudes = isa<fp8::AmaxOp>(op) ? b.unary<AbsOp>(b.widen(shard)) : shard;
      return b.reshape(group.maximum(b, b.reduceAll(Reduction::Max, magnitudes), cut.bucket),
                       shape);
    }
    // The replicas must agree to the bit, and their groups might add in different orders.
    Value part = b.reduceAll(Reduction::Sum, shard);
    RankGroup all = RankGroup::all(mesh);
    if (all.size() > group.size())
      part =
          b.select(b.compare(Predicate::Lt, rank(), static_cast<double>(group.size())), part, 0.0);
    return b.reshape(all.run(b, Collective::AllReduce, part, 0), shape);
  }

  Value sumInBlocks(ReduceOp op) {
    Value input = op.getInput();
    int64_t count = elementCount(input);
    int64_t block = normBlock(count);
    int64_t blocks = llvm::divideCeilSigned(count, block);
    auto sumBlocks = [&](Value vector) {
      return b.reduceRows(Reduction::Sum, b.reshape(vector, {elementCount(vector) / block, block}));
    };
    Value sums;
    if (cuts.contains(input)) {
      Value own = sumBlocks(zeroPadding(shards.lookup(input), count));
      sums = unflatten(b, group.run(b, Collective::AllGather, own, 0), blocks);
    } else {
      sums = sumBlocks(flatten(b, input, blocks * block));
    }
    return b.reshape(b.sum(sums, 0), shapeOf(op));
  }

  Program &program;
  func::FuncOp function;
  dist::MeshAttr mesh;
  RankGroup group;
  TensorBuilder b;
  bool sumsInBlocks;

  DenseMap<Value, Cut> cuts;
  DenseMap<Value, Value> shards, gathered;
  DenseMap<int64_t, Value> positionsByLength;
};

struct LocalizePass : trainc::impl::LocalizeBase<LocalizePass> {
  using Base::Base;

  void runOnOperation() override {
    if (!dist::meshOf(getOperation()))
      return;
    Program program(getOperation());
    for (func::FuncOp function : entriesOf(getOperation()))
      Localizer(program, function, deterministic).run();
  }
};

} // namespace
