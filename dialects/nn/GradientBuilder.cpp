#include "dialects/nn/GradientBuilder.h"

using namespace mlir;

namespace trainc::nn {

Value GradientBuilder::of(Value value) {
  SmallVector<Piece, 0> pieces = std::exchange(parts[value].pieces, {});
  while (!pieces.empty())
    accumulate(value, joinPieces(value, pieces));
  return parts[value].whole;
}

void GradientBuilder::accumulate(Value value, Value gradient) {
  if (!needs(value))
    return;
  Value &whole = parts[value].whole;
  whole = whole ? add(whole, gradient) : gradient;
}

void GradientBuilder::accumulateSlice(Value value, Value gradient, int64_t axis, int64_t start) {
  if (!needs(value))
    return;
  auto &pieces = parts[value].pieces;
  auto *later = llvm::partition_point(pieces, [&](const Piece &p) { return p.start <= start; });
  pieces.insert(later, {gradient, axis, start});
}

Value GradientBuilder::joinPieces(Value value, SmallVectorImpl<Piece> &pieces) {
  int64_t axis = pieces.front().axis;
  int64_t end = 0;
  SmallVector<Value> joined;
  auto padTo = [&](int64_t position) {
    Shape gap(shapeOf(value));
    gap[axis] = position - end;
    if (gap[axis] > 0)
      joined.push_back(fill(gap, getF32Type(), 0));
  };

  SmallVector<Piece, 0> left;
  for (const Piece &piece : pieces) {
    if (piece.axis != axis || piece.start < end) {
      left.push_back(piece);
      continue;
    }
    padTo(piece.start);
    joined.push_back(piece.gradient);
    end = piece.start + shapeOf(piece.gradient)[axis];
  }
  padTo(shapeOf(value)[axis]);
  pieces = std::move(left);
  return concat(joined, axis);
}

} // namespace trainc::nn
