#include "compiler/Passes.h"
#include "compiler/shard/Shards.h"
#include "compiler/support/Program.h"

namespace trainc {
#define GEN_PASS_DEF_SHARDSTATE
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

struct ShardStatePass : trainc::impl::ShardStateBase<ShardStatePass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    DenseMap<StringAttr, Operation *> sharded;
    for (Operation &declaration : module.getOps()) {
      if (!dist::unitOf(&declaration))
        continue;
      shrink(&declaration);
      sharded[SymbolTable::getSymbolName(&declaration)] = &declaration;
    }

    for (func::FuncOp function : entriesOf(module)) {
      // `update` holds what it has computed until the amaxes are known, so it goes unit by unit.
      bool goesByUnit = entryName(function) == StringRef(entry::update);
      for (ReadOp op : function.getOps<ReadOp>())
        if (Operation *declaration = sharded.lookup(op.getSymbolAttr().getAttr()))
          readShard(op, declaration, goesByUnit ? dist::unitOf(declaration).value_or(0) : 0);
      for (WriteOp op : function.getOps<WriteOp>())
        if (Operation *declaration = sharded.lookup(op.getSymbolAttr().getAttr()))
          writeShard(op, declaration);
    }
  }

  int64_t shardLength(int64_t count) {
    int64_t shards = dist::meshOf(getOperation()).sizeOf(dist::shardAxis);
    // Padding costs a copy of each gradient. Where there is some anyway, it may as well align.
    constexpr int64_t vector = 16;
    int64_t multiple = count % shards == 0 || count < shards * vector * vector ? 1 : vector;
    if (deterministic)
      multiple = normBlock(count);
    return llvm::divideCeilSigned(count, shards * multiple) * multiple;
  }

  void shrink(Operation *declaration) {
    MLIRContext *context = &getContext();
    RankedTensorType whole = declaredType(declaration);
    declaration->setAttr("type", TypeAttr::get(whole.clone(shardLength(whole.getNumElements()))));
    declaration->setAttr(
        dist::shardingAttrName,
        dist::ShardingAttr::get(context, dist::shardAxis,
                                DenseI64ArrayAttr::get(context, whole.getShape())));
    // It speaks of the whole shape, and `init` has been built.
    if (auto parameter = dyn_cast<ParameterOp>(declaration))
      parameter.removeZeroRowAttr();
  }

  static void readShard(ReadOp op, Operation *declaration, int64_t bucket) {
    OpBuilder b(op->getNextNode());
    auto whole = dist::UnshardOp::create(b, op.getLoc(), op.getType(), op, dist::shardAxis, bucket);
    op.getResult().replaceAllUsesExcept(whole, whole);
    op.getResult().setType(declaredType(declaration));
  }

  static void writeShard(WriteOp op, Operation *declaration) {
    OpBuilder b(op);
    op.getValueMutable().assign(dist::ShardOp::create(b, op.getLoc(), declaredType(declaration),
                                                      op.getValue(), dist::shardAxis));
  }
};

} // namespace
