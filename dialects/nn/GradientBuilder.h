// What a gradient rule is given.
#pragma once

#include "dialects/nn/Builder.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace trainc::nn {

/// Builds the backward pass, and holds each value's gradient so far. Gradients are f32.
class GradientBuilder : public TensorBuilder {
public:
  /// `active` holds the values that depend on a trained parameter.
  GradientBuilder(const TensorBuilder &builder, llvm::DenseSet<Value> active)
      : TensorBuilder(builder), active(std::move(active)) {}

  bool needs(Value value) const { return active.contains(value); }

  /// Whether anything has been added to the gradient of `value`.
  bool has(Value value) const { return parts.contains(value); }

  /// The gradient of `value`, all of whose users must have had their turn.
  Value of(Value value);

  /// Adds `gradient` to that of `value`, if it needs one.
  void accumulate(Value value, Value gradient);

  /// Adds `gradient` to the run of positions from `start` along `axis`. Runs that do not overlap
  /// end up in one concatenation, so the gradient of a split adds no zeros.
  void accumulateSlice(Value value, Value gradient, int64_t axis, int64_t start);

private:
  struct Piece {
    Value gradient;
    int64_t axis = 0;
    int64_t start = 0;
  };
  struct Parts {
    Value whole;
    /// In the order of their starts.
    llvm::SmallVector<Piece, 0> pieces;
  };

  /// Takes from `pieces` as many as fit side by side, and joins them, with zeros in the gaps.
  Value joinPieces(Value value, llvm::SmallVectorImpl<Piece> &pieces);

  llvm::DenseSet<Value> active;
  llvm::DenseMap<Value, Parts> parts;
};

} // namespace trainc::nn
