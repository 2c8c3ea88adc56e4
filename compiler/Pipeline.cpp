#include "compiler/Pipeline.h"

#include "compiler/Passes.h"
#include "dialects/fp8/Ops.h"
#include "dialects/nn/Ops.h"
#include "dialects/rt/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace trainc {

static void addCleanUp(OpPassManager &functions) {
  functions.addPass(createSimplify());
  functions.addPass(createCSEPass());
}

static void addGraphPasses(OpPassManager &passes, const CompileOptions &options) {
  if (const std::optional<LoraOptions> &lora = options.lora)
    passes.addPass(
        createAddLora({lora->rank, lora->alpha, lora->dropout, llvm::to_vector(lora->targets)}));
  passes.addPass(createFreeze({llvm::to_vector(options.freeze)}));
}

static void addAutocastPasses(OpPassManager &passes, const CompileOptions &options) {
  // First, while the ops still carry the marks of the batch axes.
  passes.addPass(createCutBatch({options.batchSize, options.evalBatchSize,
                                 options.accumulationSteps, !options.averageTokens}));
  passes.addPass(createExpandBatchNorm());
  passes.addPass(createExpandRandom());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createFoldUniform());
  addCleanUp(functions);
  functions.addPass(createRaiseFunctions());
  functions.addPass(createRaiseAttention());
  addCleanUp(functions);
  passes.addPass(createCheckIndices());
  const PrecisionOptions &precision = options.precision;
  passes.addPass(createAutocast({precision.compute, precision.castParameters, precision.buffers}));
  addCleanUp(passes.nest<func::FuncOp>());
}

static void addGradPasses(OpPassManager &passes, const CompileOptions &options) {
  // Nothing may come between these two: a clean-up would merge what the chunks keep apart.
  passes.addNestedPass<func::FuncOp>(createChunkLoss());
  bool scalesLoss = options.precision.compute == FloatFormat::F16;
  passes.addPass(createBuildGradients({options.accumulationSteps > 1, scalesLoss}));
  passes.addPass(createBuildUpdate({options.optimizer, scalesLoss}));
  passes.addPass(createBuildInit());
  if (options.lora)
    passes.addPass(createNarrowFrozen());
  if (options.precision.master == FloatFormat::Bf16)
    passes.addPass(createNarrowState({.bf16 = true}));
  addCleanUp(passes.nest<func::FuncOp>());
}

static void addFp8Passes(OpPassManager &passes, const CompileOptions &options) {
  if (!options.precision.fp8)
    return;
  const Fp8Options &fp8 = *options.precision.fp8;
  bool isMsamp = fp8.msamp != MsampLevel::None;
  passes.addPass(createConvertProducts({.recipe = fp8.recipe,
                                        .hybrid = fp8.hybrid,
                                        .historyLength = fp8.historyLength,
                                        .margin = fp8.margin,
                                        .interval = fp8.interval,
                                        .powerOfTwo = isMsamp,
                                        .wideForward = fp8.wideForward,
                                        .wideInputGrad = fp8.wideInputGrad,
                                        .wideWeightGrad = fp8.wideWeightGrad,
                                        .wideEvaluation = fp8.wideEvaluation,
                                        .excludeEnds = fp8.excludeEnds,
                                        .exclude = llvm::to_vector(fp8.exclude)}));
  if (isMsamp)
    passes.addPass(createNarrowState({.msamp = fp8.msamp == MsampLevel::O1 ? 1 : 2}));
  addCleanUp(passes.nest<func::FuncOp>());
}

static void addFusedPasses(OpPassManager &passes, const CompileOptions &) {
  OpPassManager &expanding = passes.nest<func::FuncOp>();
  expanding.addPass(createDecompose());
  addCleanUp(expanding);
  // After the decomposition, so that a weight's transpose is a view of one stored copy.
  passes.addPass(createHoistWeightCasts());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createSplitReductions());
  addCleanUp(functions);
  passes.addPass(createFuseKernels());
  passes.addNestedPass<func::FuncOp>(createDecompose({/*pointwise=*/true}));
}

static void addSchedulePasses(OpPassManager &passes, const CompileOptions &) {
  passes.addPass(createAssignBuffers());
  passes.addPass(createPlanMemory());
  passes.addPass(createVerifyPlan());
}

ArrayRef<Stage> sharedStages() {
  static const std::array<Stage, 6> stages{{{"graph", addGraphPasses, true},
                                            {"autocast", addAutocastPasses, true},
                                            {"grad", addGradPasses, true},
                                            {"fp8", addFp8Passes, true},
                                            {"fused", addFusedPasses, false},
                                            {"schedule", addSchedulePasses, false}}};
  return stages;
}

void addCpuPasses(OpPassManager &passes, const CompileOptions &options) {
  passes.addPass(createGenerateCpuKernels({options.cpuArch}));
  passes.addPass(createLowerCpuKernels());
}

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<nn::NNDialect, fp8::FP8Dialect, rt::RTDialect, arith::ArithDialect, func::FuncDialect,
              LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

} // namespace trainc
