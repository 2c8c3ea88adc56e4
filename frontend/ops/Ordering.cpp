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

/// The elements at `indices`, and those.
Value pick(Emitter &b, const Arguments &args, Tensor indices, int64_t axis) {
  Tensor values = b.gather(args.tensor("input"), indices, axis, true);
  if (args.takes("keepdim") && !args.flag("keepdim")) {
    values = b.squeeze(values, axis);
    indices = b.squeeze(indices, axis);
  }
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
  return pick(b, args, positionOfExtreme(b, x, axis, largest), axis);
}

/// The positions along `axis` in sorted order, with ties as they come. Each element counts those
/// before it, which needs no control flow but is quadratic.
Tensor sortedPositions(Emitter &b, const Arguments &args, int64_t axis, bool descending) {
  constexpr int64_t maxLength = 1024;
  Tensor x = b.detach(args.tensor("input"));
  if (shapeOf(x)[axis] > maxLength)
    failOn(x, "'{0}' can sort at most {1} elements, but dimension {2} of the shape {3} has more",
           args.function(), maxLength, axis, shapeText(x));
  if (isFloat(x))
    x = b.select(b.isNan(x), std::numeric_limits<double>::infinity(), x);
  Shape pairs(shapeOf(x));
  pairs.push_back(shapeOf(x)[axis]);
  int64_t last = rankOf(x);
  Tensor own = b.spread(x, pairs, last);
  Tensor other = b.spread(b.moveAxis(x, axis, last - 1), pairs, axis);
  Tensor ownPosition = b.positions(pairs, axis);
  Tensor comesFirst = b.compare(Predicate::Lt, b.positions(pairs, last), ownPosition);
  Tensor differs = b.compare(descending ? Predicate::Gt : Predicate::Lt, other, own);
  Tensor precedes = b.select(b.compare(Predicate::Eq, other, own), comesFirst, differs);
  Tensor ranks = b.sum(b.castTo(precedes, DType::I64), last);
  Tensor zeros = b.fillLike(ranks, 0);
  return b.scatterAdd(zeros, ranks, b.positions(shapeOf(x), axis), axis, true);
}

template <bool withValues>
Value sort(Emitter &b, const Arguments &args) {
  int64_t axis = axisOf(args.tensor("input"), args.integer("dim"));
  Tensor indices = sortedPositions(b, args, axis, args.flag("descending"));
  return withValues ? pick(b, args, indices, axis) : indices;
}

/// The lower of the two middle elements.
Value median(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  Tensor order = sortedPositions(b, args, axis, false);
  return pick(b, args, b.slice(order, axis, (shapeOf(x)[axis] - 1) / 2, 1), axis);
}

/// A few elements are found one after the other, and more by sorting. Without `sorted` PyTorch
/// promises no order, so the sorted one is right either way.
Value topK(Emitter &b, const Arguments &args) {
  constexpr int64_t maxCount = 64;
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  int64_t count = args.integer("k");
  if (count < 1 || count > shapeOf(x)[axis])
    failOn(x, "'topk' cannot take {0} from dimension {1} of the shape {2}",
           countOf(count, "element"), axis, shapeText(x));
  if (count > maxCount)
    return pick(b, args,
                b.slice(sortedPositions(b, args, axis, args.flag("largest")), axis, 0, count),
                axis);

  llvm::SmallVector<Tensor> found;
  Tensor taken;
  while (std::ssize(found) < count) {
    found.push_back(positionOfExtreme(b, x, axis, args.flag("largest"), taken));
    Tensor positions = b.positions(shapeOf(x), axis);
    Tensor here = b.compare(Predicate::Eq, positions, b.broadcast(found.back(), shapeOf(x)));
    taken = taken ? b.binary<nn::OrOp>(taken, here) : here;
  }
  return pick(b, args, count == 1 ? found.front() : b.concat(found, axis), axis);
}

/// Compares each element of `x` with each of `others`, along a new last axis.
Tensor compareWithEach(Emitter &b, llvm::StringRef comparison, Tensor x, Tensor others) {
  return b.call(comparison, {b.unsqueeze(x, rankOf(x)), b.mergeAxes(others, 0, rankOf(others))});
}

Value bucketize(Emitter &b, const Arguments &args) {
  Tensor boundaries = args.tensor("boundaries");
  requireRank(args, boundaries, 1, 1);
  Tensor passed =
      compareWithEach(b, args.flag("right") ? "ge" : "gt", args.tensor("input"), boundaries);
  return b.call("sum", {passed, -1});
}

Value isIn(Emitter &b, const Arguments &args) {
  Tensor matches = compareWithEach(b, "eq", args.tensor("elements"),
                                   b.call("as_tensor", {args["test_elements"]}));
  Tensor found = b.call("any", {matches, -1});
  return args.flag("invert") ? b.logicalNot(found) : found;
}

} // namespace

void addOrdering(OpTable &table) {
  using enum Form;
  table.add(Both, "max(input, dim=None, keepdim=False, *, other=None)", extreme<true>);
  table.add(Both, "min(input, dim=None, keepdim=False, *, other=None)", extreme<false>);
  table.add(Both, "argmax(input, dim=None, keepdim=False)", argExtreme<true>);
  table.add(Both, "argmin(input, dim=None, keepdim=False)", argExtreme<false>);
  // The sort is stable, whether or not that is asked for.
  table.add(Both, "sort(input, dim=-1, descending=False, *, stable=False)", sort<true>);
  table.add(Both, "argsort(input, dim=-1, descending=False, *, stable=False)", sort<false>);
  table.add(Both, "median(input, dim, keepdim=False)", median);
  table.add(Function, "bucketize(input, boundaries, *, right=False)", bucketize);
  table.add(Function, "isin(elements, test_elements, *, invert=False)", isIn);
  table.add(Both, "topk(input, k, dim=-1, largest=True, sorted=True)", topK);
}

} // namespace trainc::frontend
