#include "compiler/Passes.h"
#include "compiler/graph/Evaluate.h"
#include "compiler/support/Program.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace trainc {
#define GEN_PASS_DEF_FOLDUNIFORM
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// In row-major order.
using Elements = std::vector<double>;

/// Computes the integer and boolean tensors that depend on no input or parameter.
class ConstantEvaluator {
public:
  /// Null where it is not constant, or too much work.
  const Elements *evaluate(Value tensor, int depth = 32) {
    constexpr int64_t mostElements = 1 << 20;
    Operation *op = tensor.getDefiningOp();
    if (auto found = known.find(op); found != known.end())
      return found->second.get();
    if (!op || depth == 0 || isFloat(tensor) || elementCount(tensor) > mostElements)
      return nullptr;
    SmallVector<const Elements *> operands;
    for (Value operand : op->getOperands())
      if (!operands.emplace_back(evaluate(operand, depth - 1)))
        return (known[op] = nullptr).get();
    return (known[op] = compute(op, operands)).get();
  }

private:
  using Operands = ArrayRef<const Elements *>;

  static std::unique_ptr<Elements> compute(Operation *op, Operands operands) {
    Value result = op->getResult(0);
    Shape strides = computeStrides(shapeOf(result));
    auto elements = std::make_unique<Elements>();
    for (int64_t index : llvm::seq(elementCount(result))) {
      std::optional<double> element =
          elementAt(op, operands, index, delinearize(index, strides), *elements);
      if (!element)
        return nullptr;
      elements->push_back(*element);
    }
    return elements;
  }

  static std::optional<double> elementAt(Operation *op, Operands operands, int64_t index,
                                         Shape position, const Elements &earlier) {
    auto at = [&](size_t operand) {
      int64_t flat = 0;
      for (auto [along, size] : llvm::zip(position, shapeOf(op->getOperand(operand))))
        flat = flat * size + (size == 1 ? 0 : along);
      return (*operands[operand])[flat];
    };
    if (op->hasTrait<Pointwise>())
      return evaluatePointwise(op, llvm::map_to_vector(llvm::seq(operands.size()), at));
    if (isa<FillOp>(op))
      return fillValue(op->getResult(0));
    if (isa<IotaOp>(op))
      return index;
    if (isa<ReshapeOp>(op))
      return (*operands[0])[index];
    if (auto cumsum = dyn_cast<CumsumOp>(op); cumsum && !cumsum.getReverse()) {
      int64_t stride = llvm::product_of(shapeOf(cumsum).drop_front(cumsum.getAxis() + 1));
      return at(0) + (position[cumsum.getAxis()] == 0 ? 0 : earlier[index - stride]);
    }

    size_t source = 0;
    if (auto transpose = dyn_cast<TransposeOp>(op)) {
      position = applyPermutation(position, invertPermutationVector(transpose.getPermutation()));
    } else if (auto slice = dyn_cast<SliceOp>(op)) {
      position[slice.getAxis()] = slice.getStart() + position[slice.getAxis()] * slice.getStep();
    } else if (auto concat = dyn_cast<ConcatOp>(op)) {
      auto sizeOf = [&](size_t piece) { return shapeOf(op->getOperand(piece))[concat.getAxis()]; };
      for (int64_t &along = position[concat.getAxis()]; along >= sizeOf(source); ++source)
        along -= sizeOf(source);
    } else if (auto gather = dyn_cast<GatherOp>(op)) {
      double picked = at(1);
      if (picked < 0 || picked >= static_cast<double>(shapeOf(gather.getInput())[gather.getAxis()]))
        return std::nullopt;
      position[gather.getAxis()] = static_cast<int64_t>(picked);
    } else if (!isa<BroadcastOp>(op)) {
      return std::nullopt;
    }
    return at(source);
  }

  DenseMap<Operation *, std::unique_ptr<Elements>> known;
};

struct FoldUniformPass : trainc::impl::FoldUniformBase<FoldUniformPass> {
  void runOnOperation() override {
    ConstantEvaluator evaluator;
    for (Operation &op : getOperation().front()) {
      if (!isa<CumsumOp, GatherOp, ConcatOp>(op))
        continue;
      Value result = op.getResult(0);
      const Elements *elements = evaluator.evaluate(result);
      if (elements && llvm::all_equal(*elements) && std::abs(elements->front()) <= INT32_MAX)
        result.replaceAllUsesWith(TensorBuilder::before(&op).fillLike(result, elements->front()));
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
