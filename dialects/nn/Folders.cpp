// Folds that need no new op. The rewrites that do are in compiler/graph/Simplify.cpp.
#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace trainc::nn;

/// Folds an op that changes nothing unless it changes the type.
static OpFoldResult foldSameType(Operation *op) {
  if (op->getOperand(0).getType() == op->getResult(0).getType())
    return op->getOperand(0);
  return {};
}

/// Also lets `op` skip a producer of its own kind.
template <typename Op>
static OpFoldResult foldChain(Op op) {
  if (auto producer = op.getInput().template getDefiningOp<Op>()) {
    op.getInputMutable().assign(producer.getInput());
    return op.getResult();
  }
  return foldSameType(op);
}

OpFoldResult CastOp::fold(FoldAdaptor) { return foldSameType(*this); }
OpFoldResult SliceOp::fold(FoldAdaptor) { return foldSameType(*this); }
OpFoldResult ConcatOp::fold(FoldAdaptor) { return foldSameType(*this); }
OpFoldResult ReduceOp::fold(FoldAdaptor) { return foldSameType(*this); }
OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldChain(*this); }
OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldChain(*this); }

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  if (isIdentityPermutation(getPermutation()))
    return getInput();
  auto producer = getInput().getDefiningOp<TransposeOp>();
  if (!producer)
    return {};
  setPermutation(applyPermutation(producer.getPermutation(), getPermutation()));
  getInputMutable().assign(producer.getInput());
  return getResult();
}
