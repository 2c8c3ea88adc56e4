#include "compiler/Passes.h"
#include "compiler/grad/Chunks.h"
#include "compiler/support/Layout.h"
#include "compiler/support/Program.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "llvm/ADT/MapVector.h"

namespace trainc {
#define GEN_PASS_DEF_CHUNKLOSS
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// How many leading axes of `tensor` hold exactly `rows` rows, or 0.
int64_t rowAxes(Value tensor, int64_t rows) {
  int64_t product = 1;
  for (auto [axis, size] : llvm::enumerate(shapeOf(tensor))) {
    product *= size;
    if (product == rows)
      return static_cast<int64_t>(axis) + 1;
  }
  return 0;
}

/// A product and the ops after it that treat each of its rows alone.
struct Tail {
  int64_t rows = 0;
  SetVector<Operation *> ops;

  bool isRowWise(Operation *op) const {
    if (op->getNumResults() != 1 || rowAxes(op->getResult(0), rows) == 0)
      return false;
    return isa<ReshapeOp>(op) || llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
             int64_t axes = rowAxes(operand.get(), rows);
             return axes != 0 && untouchedAxes(operand) >= axes;
           });
  }

  bool sumsRows(Operation *op) const {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!reduce || reduce.getKind() != Reduction::Sum)
      return false;
    return llvm::all_of(llvm::seq(rowAxes(reduce.getInput(), rows)),
                        [&](int64_t axis) { return llvm::is_contained(reduce.getAxes(), axis); });
  }
};

/// Nothing where some user needs all rows of a tensor that is about as wide as the product.
std::optional<Tail> findTail(MatmulOp product) {
  constexpr int64_t shrinkage = 16;
  Tail tail{shapeOf(product).front(), {}};
  tail.ops.insert(product);
  // The values that need all rows of the tail.
  DenseSet<Value> later;
  for (Operation *op = product->getNextNode(); op; op = op->getNextNode()) {
    bool isLater = llvm::any_of(op->getOperands(), [&](Value v) { return later.contains(v); });
    auto fromTail = llvm::filter_to_vector(op->getOperands(), [&](Value operand) {
      return tail.ops.contains(operand.getDefiningOp()) && !later.contains(operand);
    });
    if (!isLater && fromTail.empty())
      continue;
    if (!isLater && tail.isRowWise(op)) {
      tail.ops.insert(op);
      continue;
    }
    later.insert_range(op->getResults());
    if (!isLater && tail.sumsRows(op)) {
      tail.ops.insert(op);
      continue;
    }
    for (Value operand : fromTail)
      if (elementCount(operand) * shrinkage > elementCount(product))
        return std::nullopt;
  }
  return tail;
}

/// Repeats a tail for each chunk. A chunk of a tensor has its rank, with all rows on the last of
/// the row axes, so the ops' attributes hold as they are.
class Chunker {
public:
  explicit Chunker(const Tail &tail) : tail(tail), b(TensorBuilder::before(tail.ops.back())) {}

  void addChunk(int64_t firstRow, int64_t rowCount, int64_t number) {
    start = firstRow;
    count = rowCount;
    chunks.clear();
    Operation *previous = b.getInsertionPoint()->getPrevNode();
    for (Operation *op : tail.ops) {
      b.setLoc(op->getLoc());
      SmallVector<Value> operands;
      for (OpOperand &operand : op->getOpOperands()) {
        bool isWeight = isa<MatmulOp>(op) && operand.getOperandNumber() == 1;
        operands.push_back(isWeight ? cloneViews(operand.get()) : chunkOf(operand.get()));
      }
      Value result = op->getResult(0);
      Type type = tail.sumsRows(op) ? result.getType() : chunkType(result);
      chunks[result] = mlir::clone(b, op, type, operands)->getResult(0);
      pieces[result].push_back(chunks[result]);
    }
    for (Operation &op :
         llvm::make_range(std::next(previous->getIterator()), b.getInsertionPoint()))
      op.setAttr(chunkAttrName, b.getI64IntegerAttr(number));
  }

  /// Gives the users of the tail's values the joined chunks.
  void finish() {
    for (Value shared : llvm::make_second_range(flattened))
      shared.getDefiningOp()->removeAttr(chunkAttrName);
    for (auto &[value, parts] : pieces) {
      b.setLoc(value.getLoc());
      Value joined = parts.front();
      if (tail.sumsRows(value.getDefiningOp())) {
        for (Value part : ArrayRef(parts).drop_front())
          joined = b.add(joined, part);
      } else {
        joined = b.reshape(b.concat(parts, rowAxes(value, tail.rows) - 1), shapeOf(value));
      }
      value.replaceAllUsesWith(joined);
    }
  }

private:
  RankedTensorType typeWithRows(Value tensor, int64_t rows) const {
    Shape shape(shapeOf(tensor));
    int64_t axes = rowAxes(tensor, tail.rows);
    std::fill_n(shape.begin(), axes, 1);
    shape[axes - 1] = rows;
    return typeOf(tensor).clone(shape);
  }
  RankedTensorType chunkType(Value tensor) const { return typeWithRows(tensor, count); }

  /// With views and casts of its own, each chunk's gradient is added straight to the weight's.
  Value cloneViews(Value tensor) {
    Operation *view = tensor.getDefiningOp();
    if (!view || !(view->hasTrait<View>() || isa<CastOp>(view)))
      return tensor;
    return mlir::clone(b, view, tensor.getType(), cloneViews(view->getOperand(0)))->getResult(0);
  }

  Value chunkOf(Value tensor) {
    if (Value known = chunks.lookup(tensor))
      return known;
    Value chunk = makeChunk(tensor);
    return chunks[tensor] = chunk;
  }

  /// Looks through broadcasts, or the gradient of a bias would be joined at full size.
  Value makeChunk(Value tensor) {
    RankedTensorType type = chunkType(tensor);
    int64_t axes = rowAxes(tensor, tail.rows);
    Operation *op = tensor.getDefiningOp();
    if (isa_and_present<FillOp>(op))
      return mlir::clone(b, op, type, {})->getResult(0);
    if (isa_and_present<BroadcastOp, ReshapeOp>(op)) {
      Value source = op->getOperand(0);
      if (isa<BroadcastOp>(op) && llvm::product_of(shapeOf(source).take_front(axes)) == 1)
        return b.broadcast(source, type.getShape());
      if (rowAxes(source, tail.rows) != 0 && tail.isRowWise(op))
        return mlir::clone(b, op, type, chunkOf(source))->getResult(0);
    }
    Value &flat = flattened[tensor];
    if (!flat) {
      // Ahead of all chunks, so that its gradient joins theirs.
      TensorBuilder early = b;
      early.setInsertionPointAfterValue(tensor);
      flat = early.reshape(tensor, typeWithRows(tensor, tail.rows).getShape());
    }
    return b.slice(flat, axes - 1, start, count);
  }

  const Tail &tail;
  TensorBuilder b;
  int64_t start = 0, count = 0;
  DenseMap<Value, Value> chunks, flattened;
  llvm::MapVector<Value, SmallVector<Value>> pieces;
};

struct ChunkLossPass : trainc::impl::ChunkLossBase<ChunkLossPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    int64_t number = 0;
    for (MatmulOp product : llvm::to_vector(function.getOps<MatmulOp>())) {
      if (rankOf(product) != 2)
        continue;
      int64_t rows = shapeOf(product).front();
      constexpr int64_t mostChunks = 512;
      int64_t mostRows = std::max<int64_t>(
          {leastRows, chunkElements / shapeOf(product).back(), rows / mostChunks});
      std::optional<Tail> tail = rows > mostRows ? findTail(product) : std::nullopt;
      if (!tail)
        continue;

      int64_t size = llvm::divideCeilSigned(rows, llvm::divideCeilSigned(rows, mostRows));
      Chunker chunker(*tail);
      for (int64_t start = 0; start < rows; start += size)
        chunker.addChunk(start, std::min(size, rows - start), number++);
      chunker.finish();
      sortTopologically(&function.front());
    }
    eraseDeadOps(function);
  }
};

} // namespace
