// Functions that read or write the elements at given positions.
#include "frontend/ops/Table.h"

namespace trainc::frontend {
namespace {

Value narrow(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  int64_t size = shapeOf(x)[axis];
  int64_t start = args.integer("start");
  int64_t length = args.integer("length");
  int64_t first = start < 0 ? start + size : start;
  if (first < 0 || length < 0 || length > size - first)
    failOn(x, "cannot take {0} from position {1} of dimension {2} of the shape {3}",
           countOf(length, "element"), start, axis, shapeText(x));
  return b.slice(x, axis, first, length);
}

Value select(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Values index(axisOf(x, args.integer("dim")), b.heap.make<Slice>(None(), None(), None()));
  index.emplace_back(args.integer("index"));
  index.insert(index.begin(), x);
  return b.call("__getitem__", index);
}

Value indexSelect(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor index = indexArgument(args, "index");
  requireRank(args, index, 0, 1);
  return b.indexSelect(x, axisOf(x, args.integer("dim")), b.mergeAxes(index, 0, rankOf(index)));
}

/// Cuts `x` to the size of `index` on each axis but `skipped`. PyTorch lets an index be smaller.
Tensor cutToIndex(Emitter &b, const Arguments &args, Tensor x, Tensor index,
                  std::optional<int64_t> skipped) {
  bool fits = rankOf(x) == rankOf(index) && llvm::all_of(allAxes(x), [&](int64_t axis) {
                return axis == skipped || shapeOf(index)[axis] <= shapeOf(x)[axis];
              });
  if (!fits)
    failOn({x, index},
           "an index of shape {0} does not fit a tensor of shape {1}: '{2}' needs as many "
           "dimensions, and none larger but 'dim'",
           shapeText(index), shapeText(x), args.function());
  for (int64_t axis : allAxes(x))
    if (axis != skipped && shapeOf(index)[axis] != shapeOf(x)[axis])
      x = b.slice(x, axis, 0, shapeOf(index)[axis]);
  return x;
}

Value gather(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor index = indexArgument(args, "index");
  int64_t axis = axisOf(x, args.integer("dim"));
  return b.gather(cutToIndex(b, args, x, index, axis), index, axis);
}

Value take(Emitter &b, const Arguments &args) {
  return b.call("__getitem__", {b.call("ravel", {args["input"]}), indexArgument(args, "index")});
}

Value takeAlongDim(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor index = indexArgument(args, "indices");
  if (!args.has("dim"))
    return b.gather(b.mergeAxes(x, 0, rankOf(x)), b.mergeAxes(index, 0, rankOf(index)), 0);
  int64_t axis = axisOf(x, args.integer("dim"));
  requireRank(args, index, rankOf(x), rankOf(x));
  Shape shape = commonShape({b.slice(x, axis, 0, 1), index});
  Tensor positions = b.convert(index, shape, dtypeOf(index));
  shape[axis] = shapeOf(x)[axis];
  return b.gather(b.convert(x, shape, dtypeOf(x)), positions, axis);
}

/// Checks the index of a scatter, and gives the value that each of its elements writes.
Tensor scatterUpdates(Emitter &b, const Arguments &args, Tensor index, int64_t axis) {
  Tensor x = args.tensor("input");
  if (rankOf(index) != rankOf(x) ||
      nn::dropAxes(shapeOf(index), axis) != nn::dropAxes(shapeOf(x), axis))
    failOn({x, index},
           "'{0}' needs an index with the tensor's sizes in all dimensions but {1}, but got the "
           "shapes {2} and {3}",
           args.function(), axis, shapeText(index), shapeText(x));
  Value source = args.operand(args.has("value") ? "value" : "src");
  if (const auto *tensor = source.as<Tensor>())
    source = cutToIndex(b, args, *tensor, index, std::nullopt);
  return b.convert(source, shapeOf(index), dtypeOf(x));
}

Tensor numericInput(const Arguments &args) {
  Tensor x = args.tensor("input");
  if (dtypeOf(x) == DType::Bool)
    failOn(x, "'{0}' is not defined on booleans; convert them with .long()", args.function());
  return x;
}

Value scatterAdd(Emitter &b, const Arguments &args) {
  Tensor x = numericInput(args);
  Tensor index = indexArgument(args, "index");
  int64_t axis = axisOf(x, args.integer("dim"));
  return b.scatterAdd(x, index, scatterUpdates(b, args, index, axis), axis);
}

/// Where several updates land on one element, PyTorch takes any of them; this takes their mean.
Value scatter(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor index = indexArgument(args, "index");
  int64_t axis = axisOf(x, args.integer("dim"));
  DType type = std::max(dtypeOf(x), DType::I64);
  Tensor updates = b.castTo(scatterUpdates(b, args, index, axis), type);
  Tensor zeros = b.convert(0, shapeOf(x), type);
  Tensor sums = b.scatterAdd(zeros, index, updates, axis);
  Tensor hits = b.scatterAdd(zeros, index, b.fillLike(updates, 1), axis);
  Tensor divisor = b.binary<nn::MaxOp>(hits, 1.0);
  Tensor written = isFloat(x) ? b.div(sums, divisor) : b.binary<nn::FloorDivOp>(sums, divisor);
  return b.select(b.compare(Predicate::Eq, hits, 0.0), x, b.castTo(written, dtypeOf(x)));
}

Value indexAdd(Emitter &b, const Arguments &args) {
  Tensor x = numericInput(args);
  Tensor index = indexArgument(args, "index");
  Tensor source = args.tensor("source");
  int64_t axis = axisOf(x, args.integer("dim"));
  requireRank(args, index, 1, 1);
  Shape shape(shapeOf(x));
  shape[axis] = shapeOf(index).front();
  if (shapeOf(source) != Sizes(shape))
    failOn(source, "'source' of 'index_add' must have shape {0}, but has {1}", formatShape(shape),
           shapeText(source));
  Tensor updates = b.mul(b.castTo(source, dtypeOf(x)), args.number("alpha"));
  return b.scatterAdd(x, b.layAlong(index, shape, axis), updates, axis);
}

Value indexFill(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Tensor index = indexArgument(args, "index");
  int64_t axis = axisOf(x, args.integer("dim"));
  requireRank(args, index, 1, 1);
  Tensor zeros = b.convert(0, shapeOf(x)[axis], dtypeOf(index));
  Tensor hits = b.scatterAdd(zeros, index, b.fillLike(index, 1), 0);
  Tensor mask = b.layAlong(b.castTo(hits, DType::Bool), shapeOf(x), axis);
  return b.call("masked_fill", {x, mask, args.operand("value")});
}

Value diagonal(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Shape axes = axesOf(x, {args.integer("dim1"), args.integer("dim2")});
  int64_t rows = shapeOf(x)[axes[0]];
  int64_t columns = shapeOf(x)[axes[1]];
  int64_t offset = std::clamp(args.integer("offset"), -rows, columns);
  int64_t firstRow = std::max<int64_t>(-offset, 0);
  int64_t firstColumn = std::max<int64_t>(offset, 0);
  int64_t length = std::min(rows - firstRow, columns - firstColumn);

  int64_t last = rankOf(x) - 1;
  Tensor matrices =
      b.call("movedim", {x, b.heap.tuple({axes[0], axes[1]}), b.heap.tuple({-2, -1})});
  Tensor crossed = b.slice(matrices, last - 1, firstRow, length);
  Shape shape(shapeOf(crossed));
  shape.back() = 1;
  Tensor positions = b.add(b.positions(shape, last - 1), static_cast<double>(firstColumn));
  return b.squeeze(b.gather(crossed, positions, last, true), last);
}

Value trace(Emitter &b, const Arguments &args) {
  requireRank(args, args.tensor("input"), 2, 2);
  return b.call("sum", {b.call("diagonal", {args["input"]})});
}

/// Sliding windows along an axis, each laid along a new last axis.
Value unfold(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dimension"));
  int64_t width = args.integer("size");
  int64_t step = args.integer("step");
  if (width < 1 || width > shapeOf(x)[axis] || step < 1)
    failOn(x, "cannot cut dimension {0} of the shape {1} into windows of {2} at a step of {3}",
           axis, shapeText(x), width, step);
  Shape windows = {(shapeOf(x)[axis] - width) / step + 1, width};
  Tensor starts = b.combine<nn::MulOp>(b.positions(windows, 0), step);
  Tensor picked = b.indexSelect(x, axis, b.add(starts, b.positions(windows, 1)), true);
  return b.moveAxis(picked, axis + 1, rankOf(x));
}

} // namespace

void addIndexing(OpTable &table) {
  using enum Form;
  table.add(Both, "narrow(input, dim, start, length)", narrow);
  table.add(Both, "select(input, dim, index)", select);
  table.add(Both, "index_select(input, dim, index)", indexSelect);
  table.add(Both, "gather(input, dim, index)", gather);
  table.add(Both, "take(input, index)", take);
  table.add(Both, "take_along_dim(input, indices, dim=None)", takeAlongDim);
  table.add(Both, "diagonal(input, offset=0, dim1=0, dim2=1)", diagonal);
  table.add(Both, "trace(input)", trace);
  table.add(Method, "unfold(input, dimension, size, step)", unfold);
  table.add(Both, "scatter(input, dim, index, src=None, *, value=None)", scatter);
  table.add(Both, "scatter_add(input, dim, index, src)", scatterAdd);
  table.add(Both, "index_fill(input, dim, index, value)", indexFill);
  table.add(Both, "index_add(input, dim, index, source, *, alpha=1)", indexAdd);
}

} // namespace trainc::frontend
