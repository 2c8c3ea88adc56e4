// Functions that find the largest or smallest elements, and their positions.
#include "frontend/ops/Table.h"

namespace trainc::frontend {
namespace {

/// The first position along `axis`, which stays with size 1, of the extreme among the elements
/// that are not `taken`. `taken` may be null. A NaN counts as the extreme.
Tensor positionOfExtreme(Emitter &b, Tensor x, int64_t axis, bool largest, Tensor taken = {}) {
  Reduction kind = largest ? Reduction::Max : Reduction::Min;
  x = b.castTo(b.detach(x), std::max(dtypeOf(x), DType::I32));
  Sizes shape = shapeOf(x);
  if (taken) {
    Value neutral = (largest ? -1 : 1) * std::numeric_limits<double>::infinity();
    if (!isFloat(x)) {
      int64_t bits = nn::elementTypeOf(x).getIntOrFloatBitWidth();
      neutral = largest ? llvm::minIntN(bits) : llvm::maxIntN(bits);
    }
    x = b.select(taken, b.convert(neutral, shape, dtypeOf(x)), x);
  }
  Tensor isExtreme = b.compare(Predicate::Eq, x, b.spread(b.reduce(kind, x, axis), shape, axis));
  if (isFloat(x))
    isExtreme = b.binary<nn::OrOp>(isExtreme, b.isNan(x));
  if (taken)
    isExtreme = b.binary<nn::AndOp>(isExtreme, b.logicalNot(taken));
  Tensor candidates =
      b.select(isExtreme, b.positions(shape, axis), static_cast<double>(shape[axis]));
  return b.unsqueeze(b.reduce(Reduction::Min, candidates, axis), axis);
}

template <bool largest>
Value argExtreme(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  bool keep = args.flag("keepdim");
  if (!args.has("dim"))
    return b.reshape(positionOfExtreme(b, b.mergeAxes(x, 0, rankOf(x)), 0, largest),
                     Shape(keep ? rankOf(x) : 0, 1));
  int64_t axis = axisOf(x, args.integer("dim"));
  Tensor position = positionOfExtreme(b, x, axis, largest);
  return keep ? position : b.squeeze(position, axis);
}

Value valuesAndIndices(Emitter &b, Tensor values, Tensor indices) {
  return b.heap.namedTuple({"values", "indices"}, {values, indices});
}

/// `max` and `min`: of a whole tensor, of two tensors, or along an axis.
template <bool largest>
Value extreme(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (args.has("other") || args["dim"].is<Tensor>())
    return b.call(largest ? "maximum" : "minimum",
                  {x, args.tensor(args.has("other") ? "other" : "dim")});
  if (!args.has("dim"))
    return b.call(largest ? "amax" : "amin", {x, None(), args["keepdim"]});
  if (args["dim"].is<double>())
    args.reject("dim", "a dimension or a tensor ('clamp' bounds a tensor by a number)");
  // The gradient goes to the one position, where `amax` shares it among ties.
  int64_t axis = axisOf(x, args.integer("dim"));
  Tensor indices = positionOfExtreme(b, x, axis, largest);
  Tensor values = b.gather(x, indices, axis, true);
  if (args.flag("keepdim"))
    return valuesAndIndices(b, values, indices);
  values = b.squeeze(values, axis);
  return valuesAndIndices(b, values, b.squeeze(indices, axis));
}

/// Finds the elements one after the other, which suits the few that a router picks.
Value topK(Emitter &b, const Arguments &args) {
  constexpr int64_t maxCount = 64;
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  int64_t count = args.integer("k");
  if (count < 1 || count > shapeOf(x)[axis])
    failOn(x, "'topk' cannot take {0} from dimension {1} of the shape {2}",
           countOf(count, "element"), axis, shapeText(x));
  if (count > maxCount)
    fail("'topk' is supported for at most {0} elements, but k is {1}", maxCount, count);
  // Without `sorted` PyTorch promises no order, so the sorted one is right either way.
  args.flag("sorted");

  llvm::SmallVector<Tensor> found;
  Tensor taken;
  while (std::ssize(found) < count) {
    found.push_back(positionOfExtreme(b, x, axis, args.flag("largest"), taken));
    Tensor positions = b.positions(shapeOf(x), axis);
    Tensor here = b.compare(Predicate::Eq, positions, b.broadcast(found.back(), shapeOf(x)));
    taken = taken ? b.binary<nn::OrOp>(taken, here) : here;
  }
  Tensor indices = count == 1 ? found.front() : b.concat(found, axis);
  return valuesAndIndices(b, b.gather(x, indices, axis, true), indices);
}

} // namespace

void addOrdering(OpTable &table) {
  using enum Form;
  table.add(Both, "max(input, dim=None, keepdim=False, *, other=None)", extreme<true>);
  table.add(Both, "min(input, dim=None, keepdim=False, *, other=None)", extreme<false>);
  table.add(Both, "argmax(input, dim=None, keepdim=False)", argExtreme<true>);
  table.add(Both, "argmin(input, dim=None, keepdim=False)", argExtreme<false>);
  table.add(Both, "topk(input, k, dim=-1, largest=True, sorted=True)", topK);
}

} // namespace trainc::frontend
