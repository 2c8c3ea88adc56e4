// The rt dialect. Its ops are specified in Ops.td.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace trainc::rt {

inline constexpr llvm::StringLiteral arenaBytesAttrName = "rt.arena_bytes";
inline constexpr llvm::StringLiteral offsetAttrName = "rt.offset";

/// Every buffer starts on a cache line.
inline constexpr int64_t bufferAlignment = 256;

/// The buffer that `buffer` is a view of, or itself, and the view's offset in bytes.
std::pair<mlir::Value, int64_t> underlyingBuffer(mlir::Value buffer);

} // namespace trainc::rt

#include "dialects/rt/Dialect.h.inc"

#define GET_OP_CLASSES
#include "dialects/rt/Ops.h.inc"
