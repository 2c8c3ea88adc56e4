// Takes a scheduled program to x86-64 machine code.
#pragma once

#include "compiler/CompileOptions.h"
#include "compiler/schedule/Describe.h"

#include "llvm/Support/raw_ostream.h"

namespace trainc::cpu {

enum class Output : uint8_t { LlvmIr, Assembly, Object };

/// `kernels` is in the LLVM dialect. The output defines the symbols of runtime/program/Abi.h.
mlir::LogicalResult emitProgram(mlir::ModuleOp kernels, ProgramDescription description,
                                CpuArch arch, Output kind, llvm::raw_pwrite_stream &output);

} // namespace trainc::cpu
