// What the passes of the shard stage share.
#pragma once

#include "dialects/dist/Ops.h"
#include "dialects/nn/Builder.h"

namespace trainc {

/// Some axes of the mesh: the ranks that differ only along them.
class RankGroup {
public:
  static RankGroup all(dist::MeshAttr mesh) { return {mesh, {dist::replicaAxis, dist::shardAxis}}; }
  static RankGroup along(dist::MeshAttr mesh, llvm::StringRef axis) { return {mesh, axis}; }

  int64_t size() const { return mesh.sizeOf(axes); }

  dist::StartOp start(nn::TensorBuilder &b, dist::Collective kind, mlir::ValueRange inputs,
                      std::optional<int64_t> bucket = std::nullopt) const;

  /// Starts a collective on the elements of `input` and waits for it. The result is a vector. A
  /// group of one rank needs no collective.
  mlir::Value run(nn::TensorBuilder &b, dist::Collective kind, mlir::Value input,
                  int64_t bucket) const;

  /// The largest of the ranks' `amax`, element by element. NaN counts as infinity.
  mlir::Value maximum(nn::TensorBuilder &b, mlir::Value amax, int64_t bucket) const;

private:
  RankGroup(dist::MeshAttr mesh, llvm::ArrayRef<llvm::StringRef> names)
      : mesh(mesh), axes(mlir::Builder(mesh.getContext()).getStrArrayAttr(names)) {}

  dist::MeshAttr mesh;
  mlir::ArrayAttr axes;
};

/// The elements of `tensor` as a vector, with zeros after them up to `length`.
mlir::Value flatten(nn::TensorBuilder &b, mlir::Value tensor, int64_t length = 0);

/// The first elements of `vector`, in the given shape.
mlir::Value unflatten(nn::TensorBuilder &b, mlir::Value vector, llvm::ArrayRef<int64_t> shape);

/// The size of the blocks in which a deterministic norm sums a tensor of `count` elements.
int64_t normBlock(int64_t count);

/// Whether `op` can make a shard of its result from the same shards of its operands, but for the
/// one scale of an `fp8.cast`.
bool worksOnShards(mlir::Operation *op);

/// Numbers the visits to units, given the units in the order of their use. A visit lasts until two
/// other units have been used: to end it for one would free nothing that is not prefetched at once.
class Visits {
public:
  /// The visit that the next use of `unit` belongs to. They are numbered from 0 as they begin.
  int64_t next(int64_t unit);

private:
  struct Visit {
    int64_t unit = -1, number = 0;
  };
  Visit latest, previous;
  int64_t count = 0;
};

} // namespace trainc
