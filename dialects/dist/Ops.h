// The dist dialect. Its ops are specified in Ops.td.
#pragma once

#include "dialects/nn/Ops.h"

namespace trainc::dist {

// The attributes that Base.td describes.
inline constexpr llvm::StringLiteral meshAttrName = "dist.mesh";
inline constexpr llvm::StringLiteral unitAttrName = "dist.unit";
inline constexpr llvm::StringLiteral shardingAttrName = "dist.sharding";

/// The ranks along this axis hold the same shard.
inline constexpr llvm::StringLiteral replicaAxis = "replica";
/// The ranks along this axis together hold one replica.
inline constexpr llvm::StringLiteral shardAxis = "shard";

} // namespace trainc::dist

#include "dialects/dist/Dialect.h.inc"
#include "dialects/dist/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/dist/Attributes.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/dist/Types.h.inc"

#define GET_OP_CLASSES
#include "dialects/dist/Ops.h.inc"

namespace trainc::dist {

/// The mesh of the module that `op` is, or is in; null on one rank.
MeshAttr meshOf(mlir::Operation *op);

/// Null for a declaration that is whole.
inline ShardingAttr shardingOf(mlir::Operation *declaration) {
  return declaration->getAttrOfType<ShardingAttr>(shardingAttrName);
}

/// Nothing for a declaration that every rank holds whole.
inline std::optional<int64_t> unitOf(mlir::Operation *declaration) {
  auto unit = declaration->getAttrOfType<mlir::IntegerAttr>(unitAttrName);
  return unit ? std::optional(unit.getInt()) : std::nullopt;
}

/// Checks the tensors or buffers of the collective `op` against the mesh.
mlir::LogicalResult verifyLayouts(mlir::Operation *op, Collective kind, mlir::ArrayAttr axes,
                                  mlir::TypeRange inputs, mlir::TypeRange outputs);

} // namespace trainc::dist
