// Takes a scheduled program to PTX, and to an object file that holds it.
#pragma once

#include "compiler/codegen/Llvm.h"
#include "compiler/schedule/Describe.h"

namespace trainc::cuda {

/// `module` has the kernels in a `gpu.module`, in the LLVM and NVVM dialects. The assembly is PTX,
/// and the object defines the symbols of runtime/program/Abi.h.
mlir::LogicalResult emitProgram(mlir::ModuleOp module, ProgramDescription description,
                                codegen::Output kind, llvm::raw_pwrite_stream &output);

} // namespace trainc::cuda
