#include "compiler/Pipeline.h"

#include "compiler/Passes.h"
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
  passes.addPass(createFreeze({llvm::to_vector(options.freeze)}));
}

static void addAutocastPasses(OpPassManager &passes, const CompileOptions &options) {
  // First, while the ops still carry the marks of the batch axes.
  passes.addPass(createCutBatch({options.batchSize, options.evalBatchSize,
                                 options.accumulationSteps, !options.averageTokens}));
  passes.addPass(createExpandRandom());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  addCleanUp(functions);
  functions.addPass(createRaiseAttention());
  addCleanUp(functions);
  passes.addPass(createCheckIndices());
}

static void addGradPasses(OpPassManager &passes, const CompileOptions &options) {
  // Nothing may come between these two: a clean-up would merge what the chunks keep apart.
  passes.addNestedPass<func::FuncOp>(createChunkLoss());
  passes.addPass(createBuildGradients({options.accumulationSteps > 1}));
  passes.addPass(createBuildUpdate({options.optimizer}));
  passes.addPass(createBuildInit());
  addCleanUp(passes.nest<func::FuncOp>());
}

static void addFusedPasses(OpPassManager &passes, const CompileOptions &) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createDecompose());
  addCleanUp(functions);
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
  static const std::array<Stage, 5> stages{{{"graph", addGraphPasses, true},
                                            {"autocast", addAutocastPasses, true},
                                            {"grad", addGradPasses, true},
                                            {"fused", addFusedPasses, false},
                                            {"schedule", addSchedulePasses, false}}};
  return stages;
}

void addCpuPasses(OpPassManager &passes, const CompileOptions &options) {
  passes.addPass(createGenerateCpuKernels({options.cpuArch}));
  passes.addPass(createLowerCpuKernels());
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<nn::NNDialect, rt::RTDialect, arith::ArithDialect, func::FuncDialect,
                  LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

} // namespace trainc
