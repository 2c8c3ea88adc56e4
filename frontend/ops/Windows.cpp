#include "frontend/ops/Windows.h"

namespace trainc::frontend {

int64_t Window::countIn(int64_t length) const {
  return floorDiv(length + before + after - extent(), stride) + 1;
}

Shape perAxisArgument(const Arguments &args, llvm::StringRef name, int64_t axes, int64_t least) {
  constexpr int64_t most = 1 << 20;
  Shape values = args.integers(name);
  if (values.size() == 1)
    values.resize(axes, Sizes(values).front());
  if (std::ssize(values) != axes)
    args.reject(name, "one integer, or one for each of " + countOf(axes, "dimension"));
  if (llvm::any_of(values, [&](int64_t value) { return value < least || value > most; }))
    args.reject(name, llvm::formatv("from {0} to {1}", least, most));
  return values;
}

Tensor padAxis(Emitter &b, Tensor x, int64_t axis, int64_t before, int64_t after, double value) {
  if (before == 0 && after == 0)
    return x;
  Values widths(2 * (rankOf(x) - 1 - axis), 0);
  widths.insert(widths.end(), {before, after});
  return b.call("pad", {x, b.heap.list(widths), llvm::StringRef("constant"), value});
}

Tensor padForWindows(Emitter &b, Tensor x, int64_t axis, const Window &window, double value) {
  int64_t length = shapeOf(x)[axis];
  if (window.countIn(length) < 1)
    failOn(x, "a window of {0} does not fit into a dimension of {1}, which is {2} when padded",
           window.extent(), length, length + window.before + window.after);
  return padAxis(b, x, axis, window.before, window.after, value);
}

static int64_t countInPadded(Tensor x, int64_t axis, const Window &window) {
  return window.countIn(shapeOf(x)[axis] - window.before - window.after);
}

Tensor elementOfWindows(Emitter &b, Tensor x, int64_t axis, const Window &window, int64_t offset) {
  int64_t count = countInPadded(x, axis, window);
  return b.slice(x, axis, offset * window.dilation, count, count > 1 ? window.stride : 1);
}

Tensor unfoldWindows(Emitter &b, Tensor x, int64_t axis, const Window &window, int64_t target) {
  int64_t count = countInPadded(x, axis, window);
  // Windows that tile the axis, as a vision transformer's patches do, are a view.
  if (window.dilation == 1 && (window.stride == window.size || count == 1)) {
    Shape shape(shapeOf(x));
    shape[axis] = count;
    shape.insert(shape.begin() + axis + 1, window.size);
    return b.moveAxis(b.reshape(b.slice(x, axis, 0, count * window.size), shape), axis + 1, target);
  }

  constexpr int64_t mostSlices = 16;
  if (window.size <= mostSlices) {
    auto elements = llvm::map_to_vector(llvm::seq(window.size), [&](int64_t offset) {
      return b.unsqueeze(elementOfWindows(b, x, axis, window, offset), target);
    });
    return b.concat(elements, target);
  }
  Shape grid{count, window.size};
  Tensor starts = b.mul(b.positions(grid, 0), static_cast<double>(window.stride));
  Tensor offsets = b.mul(b.positions(grid, 1), static_cast<double>(window.dilation));
  Tensor picked = b.indexSelect(x, axis, b.add(starts, offsets), /*unchecked=*/true);
  return b.moveAxis(picked, axis + 1, target);
}

} // namespace trainc::frontend
