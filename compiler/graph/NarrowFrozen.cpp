#include "compiler/Passes.h"
#include "compiler/support/Program.h"

namespace trainc {
#define GEN_PASS_DEF_NARROWFROZEN
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

/// Adds the type that each use of `tensor`, or of a view of it, takes it in.
void collectUsedTypes(Value tensor, llvm::SetVector<Type> &types) {
  for (Operation *user : tensor.getUsers()) {
    if (user->hasTrait<View>())
      collectUsedTypes(user->getResult(0), types);
    else
      types.insert(elementTypeOf(isNarrowing(user) ? user->getResult(0) : tensor));
  }
}

struct Accesses {
  SmallVector<ReadOp> reads;
  SmallVector<WriteOp> writes;
};

void narrowIfUnchanged(ParameterOp parameter, const Accesses &accesses) {
  llvm::SetVector<Type> types;
  for (ReadOp op : accesses.reads)
    collectUsedTypes(op, types);
  if (types.size() != 1 || !types.front().isFloat(16))
    return;

  parameter.setType(declaredType(parameter).clone(types.front()));
  for (ReadOp op : accesses.reads) {
    TensorBuilder b = TensorBuilder::before(op);
    op.replaceAllUsesWith(b.widen(read(b, parameter)));
    op.erase();
  }
  for (WriteOp op : accesses.writes)
    op.getValueMutable().assign(TensorBuilder::before(op).cast(op.getValue(), types.front()));
}

struct NarrowFrozenPass : trainc::impl::NarrowFrozenBase<NarrowFrozenPass> {
  void runOnOperation() override {
    llvm::StringMap<Accesses> accesses;
    getOperation().walk([&](ReadOp op) { accesses[op.getSymbol()].reads.push_back(op); });
    getOperation().walk([&](WriteOp op) { accesses[op.getSymbol()].writes.push_back(op); });
    for (ParameterOp parameter : getOperation().getOps<ParameterOp>())
      if (parameter.getFrozen() && !parameter.getBuffer() &&
          declaredType(parameter).getElementType().isF32())
        narrowIfUnchanged(parameter, accesses[parameter.getSymName()]);
  }
};

} // namespace
