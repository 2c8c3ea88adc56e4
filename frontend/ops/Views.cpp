// Functions that reshape, reorder or repeat the axes of one tensor.
#include "frontend/ops/Table.h"

namespace trainc::frontend {
namespace {

/// `wanted` with its -1, if it has one, replaced so that it holds `count` elements.
Shape inferShape(Tensor input, Shape wanted, int64_t count) {
  std::string asWritten = formatShape(wanted);
  auto *open = llvm::find(wanted, -1);
  if (open != wanted.end())
    *open = 1;
  if (llvm::is_contained(wanted, -1))
    fail("only one size can be -1, but the shape is {0}", asWritten);
  checkShape(wanted);
  int64_t known = sizeProduct(wanted);
  if (open != wanted.end() && known > 0 && count % known == 0)
    *open = count / known;
  else if (known != count)
    failOn(input, "cannot arrange {0} of a tensor of shape {1} as {2}", countOf(count, "element"),
           shapeText(input), asWritten);
  return wanted;
}

Value reshape(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Shape shape = args.takes("other") ? Shape(shapeOf(args.tensor("other"))) : args.integers("shape");
  return b.reshape(x, inferShape(x, shape, nn::elementCount(x)));
}

Value flatten(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (rankOf(x) == 0)
    x = b.unsqueeze(x, 0);
  int64_t first = axisOf(x, args.integer("start_dim"));
  int64_t last = axisOf(x, args.integer("end_dim"));
  if (first > last)
    fail("'flatten' starts at dimension {0}, which is after its end, {1}", first, last);
  return b.mergeAxes(x, first, last + 1);
}

Value ravel(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  return b.mergeAxes(x, 0, rankOf(x));
}

Value unflatten(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  int64_t axis = axisOf(x, args.integer("dim"));
  Shape shape(shapeOf(x));
  Shape parts = inferShape(x, args.integers("sizes"), shape[axis]);
  shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
  return b.reshape(x, shape);
}

Value squeeze(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (rankOf(x) == 0)
    return x;
  Shape dims = args.integers("dim");
  Shape axes = dims.empty() ? allAxes(x) : axesOf(x, dims);
  llvm::erase_if(axes, [&](int64_t axis) { return shapeOf(x)[axis] != 1; });
  llvm::sort(axes);
  return b.reshape(x, nn::dropAxes(shapeOf(x), axes));
}

Value unsqueeze(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  return b.unsqueeze(x, axisOf(x, args.integer("dim"), 1));
}

Value transpose(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Shape permutation = allAxes(x);
  std::swap(permutation[axisOf(x, args.integer("dim0"))],
            permutation[axisOf(x, args.integer("dim1"))]);
  return b.transpose(x, permutation);
}

Value reverseAxes(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (args.function() == "t")
    requireRank(args, x, 0, 2);
  return rankOf(x) < 2 ? x : b.transpose(x, llvm::to_vector(llvm::reverse(allAxes(x))));
}

Value transposeMatrices(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  requireRank(args, x, 2);
  return b.transposeMatrix(x);
}

Value permute(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Shape dims = args.integers("dims");
  if (std::ssize(dims) != rankOf(x))
    failOn(x, "'permute' needs each dimension of a tensor of shape {0} once, but got {1}",
           shapeText(x), formatShape(dims));
  return b.transpose(x, axesOf(x, dims));
}

Value moveDims(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Shape sources = axesOf(x, args.integers("source"));
  Shape destinations = axesOf(x, args.integers("destination"));
  if (sources.size() != destinations.size())
    fail("'{0}' needs as many destinations as sources", args.function());
  Shape staying = allAxes(x);
  llvm::erase_if(staying, [&](int64_t axis) { return llvm::is_contained(sources, axis); });
  Shape permutation;
  const int64_t *nextStaying = staying.begin();
  for (int64_t axis : allAxes(x)) {
    const int64_t *moved = llvm::find(destinations, axis);
    permutation.push_back(moved == destinations.end() ? *nextStaying++
                                                      : sources[moved - destinations.begin()]);
  }
  return b.transpose(x, permutation);
}

Value expand(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  Shape wanted = args.takes("other") ? Shape(shapeOf(args.tensor("other"))) : args.integers("size");
  Shape shape = wanted;
  for (auto [size, old] : llvm::zip(llvm::reverse(shape), llvm::reverse(shapeOf(x))))
    if (size == -1)
      size = old;
  checkShape(shape);
  if (broadcastShapes(shapeOf(x), shape) != shape)
    failOn(x, "cannot expand a tensor of shape {0} to {1}: only sizes of 1 can grow", shapeText(x),
           formatShape(wanted));
  return b.broadcast(x, shape);
}

Value broadcastTensors(Emitter &b, const Arguments &args) {
  Shape shape = commonShape(args.items("tensors"));
  Values results;
  for (Tensor x : args.tensors("tensors"))
    results.emplace_back(b.convert(x, shape, dtypeOf(x)));
  return b.heap.tuple(results);
}

/// Repeats the whole of an axis, or each element along it.
Tensor repeatAxis(Emitter &b, Tensor x, int64_t axis, int64_t times, bool eachElement) {
  int64_t added = eachElement ? axis + 1 : axis;
  Shape shape(shapeOf(x));
  shape.insert(shape.begin() + added, times);
  checkShape(shape);
  return b.mergeAxes(b.spread(x, shape, added), axis, axis + 2);
}

Value repeat(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  bool isTile = args.function() == "tile";
  Shape counts = shapeArgument(args, isTile ? "dims" : "repeats");
  if (!isTile && std::ssize(counts) < rankOf(x))
    failOn(x, "'repeat' needs a count for each dimension of a tensor of shape {0}, but got {1}",
           shapeText(x), formatShape(counts));
  while (rankOf(x) < std::ssize(counts))
    x = b.unsqueeze(x, 0);
  int64_t firstAxis = rankOf(x) - std::ssize(counts);
  for (auto [index, count] : llvm::enumerate(counts))
    if (count != 1)
      x = repeatAxis(b, x, firstAxis + static_cast<int64_t>(index), count, false);
  return x;
}

Value repeatInterleave(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  if (args["repeats"].is<Tensor>())
    fail("'repeats' of 'repeat_interleave' must be an integer; with a tensor, the shape would "
         "depend on the data");
  if (!args.has("dim"))
    return repeatAxis(b, b.mergeAxes(x, 0, rankOf(x)), 0, args.integer("repeats"), true);
  return repeatAxis(b, x, axisOf(x, args.integer("dim")), args.integer("repeats"), true);
}

Value meshgrid(Emitter &b, const Arguments &args) {
  llvm::SmallVector<Tensor> vectors = args.tensors("tensors");
  Shape axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(vectors)));
  if (args.choice("indexing", {"ij", "xy"}) == "xy" && axes.size() > 1)
    std::swap(axes[0], axes[1]);
  Shape shape(vectors.size());
  for (auto [vector, axis] : llvm::zip(vectors, axes)) {
    requireRank(args, vector, 0, 1);
    shape[axis] = nn::elementCount(vector);
  }
  checkShape(shape);
  Values grids;
  for (auto [vector, axis] : llvm::zip(vectors, axes))
    grids.emplace_back(b.layAlong(vector, shape, axis));
  return b.heap.tuple(grids);
}

} // namespace

void addViews(OpTable &table) {
  using enum Form;
  table.add(Both, "reshape(input, *shape)", reshape);
  table.add(Method, "view(input, *shape)", reshape);
  table.add(Method, "view_as|reshape_as(input, other)", reshape);
  table.add(Both, "flatten(input, start_dim=0, end_dim=-1)", flatten);
  table.add(Both, "ravel(input)", ravel);
  table.add(Both, "unflatten(input, dim, sizes)", unflatten);
  table.add(Both, "squeeze(input, *dim)", squeeze);
  table.add(Both, "unsqueeze(input, dim)", unsqueeze);

  table.add(Both, "transpose|swapaxes|swapdims(input, dim0, dim1)", transpose);
  table.add(Both, "t(input)", reverseAxes);
  table.add(Property, "T(input)", reverseAxes);
  table.add(Property, "mT(input)", transposeMatrices);
  table.add(Both, "permute(input, *dims)", permute);
  table.add(Both, "movedim|moveaxis(input, source, destination)", moveDims);

  table.add(Method, "expand(input, *size)", expand);
  table.add(Method, "expand_as(input, other)", expand);
  table.add(Both, "broadcast_to(input, *size)", expand);
  table.add(Function, "broadcast_tensors(*tensors)", broadcastTensors);
  table.add(Method, "repeat(input, *repeats)", repeat);
  table.add(Both, "tile(input, *dims)", repeat);
  table.add(Both, "repeat_interleave(input, repeats, dim=None)", repeatInterleave);
  table.add(Function, "meshgrid(*tensors, indexing='ij')", meshgrid);
}

} // namespace trainc::frontend
