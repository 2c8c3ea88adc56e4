// The floats of fewer than 32 bits: `round`, `encode` and `decode` of `codegen::Code`.
#pragma once

#include "compiler/cpu/CpuCode.h"

namespace trainc::cpu {

mlir::Value emitRounding(Code &code, mlir::Value x, mlir::Type element);
mlir::Value emitEncoding(Code &code, mlir::Value x, mlir::Type element);
mlir::Value emitDecoding(Code &code, mlir::Value bits, mlir::Type element);

} // namespace trainc::cpu
