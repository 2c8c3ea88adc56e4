#include "compiler/Passes.h"
#include "compiler/support/Program.h"
#include "dialects/nn/Places.h"
#include "runtime/program/Manifest.h"

#include "llvm/Support/FormatVariadic.h"

namespace trainc {
#define GEN_PASS_DEF_CHECKINDICES
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

struct IndexUse {
  Value indices;
  int64_t limit = 0;
  std::optional<int64_t> ignored;
};

std::optional<IndexUse> indexUseOf(Operation *op) {
  if (auto gather = dyn_cast<GatherOp>(op); gather && !gather.getUnchecked())
    return IndexUse{gather.getIndices(), shapeOf(gather.getInput()) [gather.getAxis()], {}};
  if (auto scatter = dyn_cast<ScatterAddOp>(op); scatter && !scatter.getUnchecked())
    return IndexUse{scatter.getIndices(), shapeOf(scatter.getBase()) [scatter.getAxis()], {}};
  if (auto loss = dyn_cast<CrossEntropyOp>(op))
    return IndexUse{loss.getTargets(), shapeOf(loss.getInput()).back(), loss.getIgnored()};
  return std::nullopt;
}

/// The earliest tensor that holds the same set of values.
Value sameValues(Value indices) {
  while (Operation *op = indices.getDefiningOp()) {
    bool widens = isa<CastOp>(op) && elementTypeOf(op->getOperand(0)).isInteger(32);
    if (!widens && !isa<ReshapeOp, TransposeOp, BroadcastOp>(op))
      break;
    indices = op->getOperand(0);
  }
  return indices;
}

DictionaryAttr describeRange(const IndexUse &use, Operation *op) {
  mlir::Builder b(op->getContext());
  std::string place = wordsOf(op->getLoc()).str();
  if (auto source = op->getLoc()->findInstanceOf<FileLineColLoc>())
    place = llvm::formatv("{0}:{1}:{2}", source.getFilename().getValue(), source.getLine(),
                          source.getColumn());
  NamedAttrList fields;
  fields.append("limit", b.getI64IntegerAttr(use.limit));
  fields.append("location", b.getStringAttr(place));
  if (use.ignored)
    fields.append("ignored", b.getI64IntegerAttr(*use.ignored));
  return fields.getDictionary(op->getContext());
}

void addRange(StateOp state, DictionaryAttr range) {
  SmallVector<Attribute> ranges;
  if (ArrayAttr known = state.getRangesAttr())
    llvm::append_range(ranges, known);
  if (!llvm::is_contained(ranges, range))
    ranges.push_back(range);
  state.setRangesAttr(ArrayAttr::get(state.getContext(), ranges));
}

/// The largest index out of range, or `noBadIndex`.
Value findBadIndex(TensorBuilder &b, const IndexUse &use) {
  Value indices = b.cast(use.indices, b.getI64Type());
  auto number = [&](int64_t value) {
    return b.fillInteger(shapeOf(indices), b.getI64Type(), value);
  };
  Value below = b.compare(Predicate::Lt, indices, 0.0);
  Value bad = b.binary<OrOp>(below, b.compare(Predicate::Ge, indices, number(use.limit)));
  if (use.ignored)
    bad = b.binary<AndOp>(bad, b.compare(Predicate::Ne, indices, number(*use.ignored)));
  Value candidates = b.select(bad, indices, number(runtime::IndexCheck::noBadIndex));
  return b.reduceAll(Reduction::Max, candidates);
}

struct CheckIndicesPass : trainc::impl::CheckIndicesBase<CheckIndicesPass> {
  void runOnOperation() override {
    Program program(getOperation());
    for (func::FuncOp function : entriesOf(getOperation())) {

      int64_t checks = 0;
      for (Operation &op : function.front())
        if (std::optional<IndexUse> use = indexUseOf(&op))
          if (failed(check(program, &op, *use, checks)))
            return signalPassFailure();
    }
  }

  static LogicalResult check(Program &program, Operation *op, IndexUse use, int64_t &checks) {
    use.indices = sameValues(use.indices);
    if (use.indices.getDefiningOp<IotaOp>()) {
      if (elementCount(use.indices) <= use.limit)
        return success();
      return emitError(op->getLoc()) << "the positions run up to " << elementCount(use.indices) - 1
                                     << ", but there are only " << use.limit << " entries";
    }
    if (auto source = use.indices.getDefiningOp<ReadOp>()) {
      auto state = program.lookup<StateOp>(source.getSymbol());
      if (state && llvm::is_contained({Role::Input, Role::EvalInput}, state.getRole())) {
        addRange(state, describeRange(use, op));
        return success();
      }
    }
    TensorBuilder b = TensorBuilder::before(op);
    Value bad = findBadIndex(b, use);
    std::string label =
        llvm::formatv("{0}.{1}", entryName(op->getParentOfType<func::FuncOp>()), checks++);
    StateOp state = program.state(Role::IndexCheck, label, bad.getType());
    addRange(state, describeRange(use, op));
    write(b, state, bad);
    return success();
  }
};

} // namespace
