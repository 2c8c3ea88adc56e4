#include "compiler/Passes.h"
#include "dialects/nn/Builder.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace trainc {
#define GEN_PASS_DEF_DECOMPOSE
#include "compiler/Passes.h.inc"
} // namespace trainc

using namespace mlir;
using namespace trainc;
using namespace trainc::nn;

namespace {

struct ExpandDefinition : OpInterfaceRewritePattern<DecomposableOpInterface> {
  ExpandDefinition(MLIRContext *context, bool pointwise)
      : OpInterfaceRewritePattern(context), pointwise(pointwise) {}

  LogicalResult matchAndRewrite(DecomposableOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (isa<AttentionOp>(op) || (op->hasTrait<Pointwise>() && !pointwise && !isa<DetachOp>(op)))
      return failure();
    TensorBuilder b = TensorBuilder::before(op, rewriter);
    rewriter.replaceOp(op, op.decompose(b));
    return success();
  }

  bool pointwise;
};

struct DecomposePass : trainc::impl::DecomposeBase<DecomposePass> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<ExpandDefinition>(&getContext(), pointwise);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
