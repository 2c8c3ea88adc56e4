// Takes a scheduled program to x86-64 machine code.
#pragma once

#include "compiler/CompileOptions.h"
#include "compiler/codegen/Llvm.h"
#include "compiler/schedule/Describe.h"

#include "llvm/Support/raw_ostream.h"

namespace trainc::cpu {

/// `kernels` is in the LLVM dialect. The output defines the symbols of runtime/program/Abi.h.
mlir::LogicalResult emitProgram(mlir::ModuleOp kernels, ProgramDescription description,
                                CpuArch arch, codegen::Output kind,
                                llvm::raw_pwrite_stream &output);

/// An object file with those symbols, for a program whose kernels all run on a GPU.
llvm::Error emitHostObject(const ProgramDescription &description, llvm::raw_pwrite_stream &output);

} // namespace trainc::cpu
