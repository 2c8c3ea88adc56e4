// Builds the sum of one tensor over ranks.
#pragma once

#include "compiler/shard/Shards.h"

namespace trainc {

/// Tensors are f32 before and after, unless they hold integers, and results are vectors.
class Exchange {
public:
  /// The elements travel as `wire`; 8-bit floats do so with a scale of the sender's.
  Exchange(nn::TensorBuilder &b, dist::MeshAttr mesh, mlir::Type wire, int64_t bucket)
      : b(b), mesh(mesh), wire(wire), bucket(bucket) {}

  /// This rank's `length` elements of the sum of `term` over `group`.
  mlir::Value reduceScatter(const RankGroup &group, mlir::Value term, int64_t length);

  mlir::Value allReduce(const RankGroup &group, mlir::Value term);

  /// `sum`, which may be null, plus the `term` of each rank in turn. With `shardLength`, `sum` and
  /// the result are shards.
  mlir::Value addInOrder(mlir::Value sum, mlir::Value term, std::optional<int64_t> shardLength);

private:
  /// What a rank sends, or what it has received from several.
  struct Message {
    mlir::Value data;
    /// One for each sender, if the data is 8-bit.
    mlir::Value scales;
  };

  Message encode(mlir::Value term, int64_t length = 0);
  /// A matrix with a row for each of `senders`.
  mlir::Value decode(const Message &message, int64_t senders);
  Message send(const RankGroup &group, dist::Collective kind, const Message &message);

  nn::TensorBuilder &b;
  dist::MeshAttr mesh;
  mlir::Type wire;
  int64_t bucket;
};

} // namespace trainc
