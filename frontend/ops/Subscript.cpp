// `x[...]`: integers, slices, `None`, `...`, and tensors or lists of indices.
#include "frontend/ops/Table.h"

namespace trainc::frontend {
namespace {

/// A tensor of positions along one axis.
struct AxisIndex {
  int64_t axis;
  Tensor positions;
};

int64_t checkPosition(Tensor x, int64_t axis, int64_t position) {
  int64_t size = shapeOf(x)[axis];
  if (position < -size || position >= size)
    failOn(x, "index {0} is out of range for a dimension of size {1}, in a tensor of shape {2}",
           position, size, shapeText(x));
  return position < 0 ? position + size : position;
}

bool isIota(Tensor index) { return nn::viewSource(index).getDefiningOp<nn::IotaOp>(); }

/// A tensor or a list of indices as positions from the start of the axis.
Tensor positionsOf(Emitter &b, Tensor x, int64_t axis, const Value &item) {
  if (const auto *list = item.as<Sequence>())
    for (const Value &element : list->items)
      if (const auto *position = element.as<int64_t>())
        checkPosition(x, axis, *position);
  Tensor index = b.call("as_tensor", {item});
  if (dtypeOf(index) == DType::Bool)
    failOn(index, "a mask cannot be an index, since the shape would depend on the data; multiply "
                  "by the mask, or use 'where' or 'masked_fill'");
  if (isFloat(index))
    failOn(index, "an index must hold integers, but holds floats; convert it with .long()");
  if (isIota(index))
    return index;
  Tensor wrapped = b.add(index, static_cast<double>(shapeOf(x)[axis]));
  return b.select(b.compare(Predicate::Lt, index, 0.0), wrapped, index);
}

Tensor applySlice(Emitter &b, Tensor x, int64_t axis, const Slice &slice) {
  if (slice.start.is<None>() && slice.stop.is<None>() && slice.step.is<None>())
    return x;
  Slice::Positions positions = slice.resolve(shapeOf(x)[axis]);
  if (positions.step < 0)
    fail("a tensor's slice needs a positive step; 'flip' reverses a dimension");
  return b.slice(x, axis, positions.start, positions.count,
                 positions.count > 1 ? positions.step : 1);
}

/// Whether `index` is `arange(n)` along the first axis of `shape`, for an axis of `x` of size n.
bool enumeratesAxis(Tensor x, const AxisIndex &index, Sizes shape) {
  Tensor source = index.positions;
  while (auto reshape = source.getDefiningOp<nn::ReshapeOp>())
    source = reshape.getInput();
  int64_t size = shapeOf(x)[index.axis];
  return source.getDefiningOp<nn::IotaOp>() && nn::elementCount(source) == size && !shape.empty() &&
         shapeOf(index.positions).size() == shape.size() && shapeOf(index.positions)[0] == size &&
         shape[0] == size;
}

/// The position in the merged axes that `indices` name together.
Tensor mergedPositions(Emitter &b, Tensor x, llvm::ArrayRef<AxisIndex> indices, Sizes shape) {
  if (indices.size() == 1)
    return b.convert(indices[0].positions, shape, dtypeOf(indices[0].positions));
  Tensor merged;
  for (auto [axis, positions] : indices) {
    int64_t size = shapeOf(x)[axis];
    // A lookup among the valid positions checks each index, as the merged one could hide a fault.
    Tensor checked = b.convert(b.indexSelect(b.iota(size), 0, positions), shape, DType::I64);
    merged = merged ? b.add(b.mul(merged, static_cast<double>(size)), checked) : checked;
  }
  return merged;
}

/// The indices are on consecutive axes, which give way to the indices' common shape.
Tensor applyIndices(Emitter &b, Tensor x, llvm::ArrayRef<AxisIndex> indices) {
  Values tensors;
  for (const AxisIndex &index : indices)
    tensors.emplace_back(index.positions);
  Shape shape = commonShape(tensors);
  int64_t first = indices.front().axis;
  int64_t end = indices.back().axis + 1;
  if (indices.size() == 1 || !enumeratesAxis(x, indices.front(), shape))
    return b.indexSelect(b.mergeAxes(x, first, end), first, mergedPositions(b, x, indices, shape));

  // In `x[arange(n), i]` each row picks from itself, so the rows stay apart.
  Tensor rows = b.mergeAxes(x, first + 1, end);
  Shape picks(shapeOf(rows));
  picks[first + 1] = sizeProduct(Sizes(shape).drop_front());
  Shape line(picks.size(), 1);
  line[first] = picks[first];
  line[first + 1] = picks[first + 1];
  Tensor positions = b.reshape(mergedPositions(b, x, indices.drop_front(), shape), line);
  Shape result(shapeOf(x).take_front(first));
  llvm::append_range(result, shape);
  llvm::append_range(result, shapeOf(x).drop_front(end));
  return b.reshape(b.gather(rows, b.broadcast(positions, picks), first + 1), result);
}

/// As in NumPy, indices that a slice separates move to the front.
Tensor makeConsecutive(Emitter &b, Tensor x, llvm::MutableArrayRef<AxisIndex> indices) {
  if (indices.back().axis - indices.front().axis + 1 == std::ssize(indices))
    return x;
  int64_t next = 0;
  for (AxisIndex &index : indices) {
    x = b.moveAxis(x, index.axis, next);
    index.axis = next++;
  }
  return x;
}

/// The number of axes that the index does not name.
int64_t countUnnamedAxes(Tensor x, llvm::ArrayRef<Value> items) {
  int64_t ellipses = llvm::count_if(items, [](const Value &item) { return item.is<Ellipsis>(); });
  int64_t added = llvm::count_if(items, [](const Value &item) { return item.is<None>(); });
  int64_t named = std::ssize(items) - ellipses - added;
  if (ellipses > 1)
    fail("an index can hold only one '...'");
  if (named > rankOf(x))
    failOn(x, "{0} indices are too many for a tensor of shape {1}", named, shapeText(x));
  checkShape(Shape(added, 1));
  return rankOf(x) - named;
}

Value subscript(Emitter &b, const Arguments &args) {
  Tensor x = args.tensor("input");
  const Values &items = args["indices"].as<Sequence>()->items;
  int64_t unnamed = countUnnamedAxes(x, items);

  llvm::SmallVector<AxisIndex> indices;
  int64_t axis = 0;
  for (const Value &item : items) {
    if (item.is<Ellipsis>()) {
      axis += unnamed;
    } else if (item.is<None>()) {
      x = b.unsqueeze(x, axis++);
    } else if (const auto *position = item.as<int64_t>()) {
      x = b.squeeze(b.slice(x, axis, checkPosition(x, axis, *position), 1), axis);
    } else if (const auto *slice = item.as<Slice>()) {
      x = applySlice(b, x, axis++, *slice);
    } else if (item.is<Tensor>() || item.is<Sequence>()) {
      indices.push_back({axis, positionsOf(b, x, axis, item)});
      ++axis;
    } else {
      fail("a tensor cannot be indexed by {0}", describe(item));
    }
  }
  return indices.empty() ? x : applyIndices(b, makeConsecutive(b, x, indices), indices);
}

} // namespace

void addSubscript(OpTable &table) {
  table.add(Form::Function, "__getitem__(input, *indices)", subscript);
}

} // namespace trainc::frontend
