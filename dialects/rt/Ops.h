// The rt dialect. Its ops are specified in Ops.td.
#pragma once

#include "dialects/dist/Ops.h"

namespace trainc::rt {

inline constexpr llvm::StringLiteral arenaBytesAttrName = "rt.arena_bytes";
inline constexpr llvm::StringLiteral hostBytesAttrName = "rt.host_bytes";
inline constexpr llvm::StringLiteral offsetAttrName = "rt.offset";
inline constexpr llvm::StringLiteral hostAttrName = "rt.host";

/// What cuBLASLt assumes of its operands, and a multiple of a cache line.
inline constexpr int64_t bufferAlignment = 256;

/// The buffer that `buffer` is a view of, or itself, and the view's offset in bytes.
std::pair<mlir::Value, int64_t> underlyingBuffer(mlir::Value buffer);

/// Whether `op` is a kernel's launch, a collective or a copy.
bool isLaunch(mlir::Operation *op);

/// Whether the user of `operand`, which `isLaunch`, writes to it.
bool isOutput(mlir::OpOperand &operand);

} // namespace trainc::rt

#include "dialects/rt/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/rt/Types.h.inc"

#define GET_OP_CLASSES
#include "dialects/rt/Ops.h.inc"
