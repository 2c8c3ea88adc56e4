trainc_tablegen(trainc_passes_generated Passes.td Passes.h.inc "-gen-pass-decls -name Trainc")

trainc_mlir_library(trainc_compiler
  SOURCES
    Compile.cpp
    Pipeline.cpp
    batch/BatchAxes.cpp
    batch/CutBatch.cpp
    batch/ExampleFlow.cpp
    batch/ExpandRandom.cpp
    cpu/Arithmetic.cpp
    cpu/AttentionBlocks.cpp
    cpu/AttentionKernels.cpp
    cpu/Backend.cpp
    cpu/Code.cpp
    cpu/Evaluator.cpp
    cpu/GenerateKernels.cpp
    cpu/Index.cpp
    cpu/LineKernels.cpp
    cpu/LowerKernels.cpp
    cpu/MatmulKernel.cpp
    cpu/Routines.cpp
    cpu/RowKernel.cpp
    fusion/Decompose.cpp
    fusion/FuseKernels.cpp
    fusion/Grouping.cpp
    fusion/Kernel.cpp
    fusion/SplitReductions.cpp
    grad/BuildGradients.cpp
    grad/BuildInit.cpp
    grad/BuildUpdate.cpp
    grad/ChunkLoss.cpp
    graph/Band.cpp
    graph/CheckIndices.cpp
    graph/Evaluate.cpp
    graph/Freeze.cpp
    graph/RaiseAttention.cpp
    graph/Simplify.cpp
    schedule/AssignBuffers.cpp
    schedule/Describe.cpp
    schedule/Lifetimes.cpp
    schedule/PlanMemory.cpp
    schedule/VerifyPlan.cpp
    support/Layout.cpp
    support/Program.cpp
    support/Random.cpp
  LINKS trainc_frontend trainc_manifest trainc_nn trainc_rt
  DEPENDS trainc_passes_generated)
