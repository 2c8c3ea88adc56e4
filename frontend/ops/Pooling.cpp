// Pooling and resampling. Each works on one axis at a time, from the last.
#include "frontend/ops/Table.h"
#include "frontend/ops/Windows.h"

#include <cmath>

namespace trainc::frontend {
namespace {

/// Up to this many elements are combined one by one, which fuses with the ops around.
constexpr int64_t shortWindow = 8;

Tensor poolingInput(const Arguments &args, int64_t axes) {
  Tensor x = floatArgument(args, "input");
  requireRank(args, x, axes + 1, axes + 2);
  if (args.has("return_indices") && args.flag("return_indices"))
    args.reject("return_indices", "False");
  return x;
}

Tensor vectorOf(Emitter &b, Values numbers) {
  return b.call("tensor", {b.heap.list(std::move(numbers))});
}

/// The windows along the last axes of `x`. Under `ceil_mode`, `after` has the further padding that
/// the last window needs.
llvm::SmallVector<Window> poolingWindows(const Arguments &args, Tensor x, int64_t axes) {
  Shape sizes = perAxisArgument(args, "kernel_size", axes, 1);
  bool hasStride = args.has("stride") && !args.items("stride").empty();
  Shape strides = hasStride ? perAxisArgument(args, "stride", axes, 1) : sizes;
  Shape padding = perAxisArgument(args, "padding", axes, 0);
  Shape dilations =
      args.takes("dilation") ? perAxisArgument(args, "dilation", axes, 1) : Shape(axes, 1);
  llvm::SmallVector<Window> windows;
  for (auto [index, length] : llvm::enumerate(shapeOf(x).take_back(axes))) {
    Window window{sizes[index], strides[index], dilations[index], padding[index], padding[index]};
    if (window.before > window.size / 2)
      args.reject("padding", "at most half of the kernel's size");
    int64_t nextStart = window.countIn(length) * window.stride - window.before;
    int64_t missing = nextStart + window.extent() - length - window.after;
    if (args.flag("ceil_mode") && missing < window.stride && nextStart < length)
      window.after += missing;
    windows.push_back(window);
  }
  return windows;
}

/// As in PyTorch, the gradient goes to the first of equal elements.
Tensor firstLargest(Emitter &b, Tensor x, int64_t axis) {
  Tensor position = b.call("argmax", {x, axis, true});
  return b.squeeze(b.gather(x, position, axis, /*unchecked=*/true), axis);
}

Tensor largestOfWindows(Emitter &b, Tensor x, int64_t axis, const Window &window) {
  x = padForWindows(b, x, axis, window, -HUGE_VAL);
  if (window.size > shortWindow)
    return firstLargest(b, unfoldWindows(b, x, axis, window, axis + 1), axis + 1);
  Tensor best = elementOfWindows(b, x, axis, window, 0);
  for (int64_t offset : llvm::seq(int64_t{1}, window.size)) {
    Tensor next = elementOfWindows(b, x, axis, window, offset);
    Tensor wins = b.binary<nn::OrOp>(b.compare(Predicate::Gt, next, best), b.isNan(next));
    best = b.select(wins, next, best);
  }
  return best;
}

Tensor sumOfWindows(Emitter &b, Tensor x, int64_t axis, const Window &window) {
  x = padForWindows(b, x, axis, window, 0);
  if (window.size > shortWindow)
    return b.sum(unfoldWindows(b, x, axis, window, axis + 1), axis + 1);
  Tensor total = elementOfWindows(b, x, axis, window, 0);
  for (int64_t offset : llvm::seq(int64_t{1}, window.size))
    total = b.add(total, elementOfWindows(b, x, axis, window, offset));
  return total;
}

template <int64_t axes>
Value maxPool(Emitter &b, const Arguments &args) {
  Tensor x = poolingInput(args, axes);
  int64_t axis = rankOf(x);
  llvm::SmallVector<Window> windows = poolingWindows(args, x, axes);
  for (const Window &window : llvm::reverse(windows))
    x = largestOfWindows(b, x, --axis, window);
  return x;
}

/// Divides each of `sums` by the number of its elements that lie from `low` up to `high`.
Tensor divideByCounts(Emitter &b, Tensor sums, int64_t axis, const Window &window, int64_t low,
                      int64_t high) {
  int64_t count = shapeOf(sums)[axis];
  if (low <= -window.before && (count - 1) * window.stride - window.before + window.size <= high)
    return b.div(sums, static_cast<double>(window.size));
  Tensor start = b.sub(b.mul(b.iota(count), static_cast<double>(window.stride)),
                       static_cast<double>(window.before));
  Tensor end =
      b.clampMax(b.add(start, static_cast<double>(window.size)), static_cast<double>(high));
  Tensor counts = b.toFloat(b.sub(end, b.clampMin(start, static_cast<double>(low))));
  return b.div(sums, b.layAlong(counts, shapeOf(sums), axis));
}

template <int64_t axes>
Value averagePool(Emitter &b, const Arguments &args) {
  Tensor x = poolingInput(args, axes);
  int64_t axis = rankOf(x);
  llvm::SmallVector<Window> windows = poolingWindows(args, x, axes);
  for (const Window &window : llvm::reverse(windows)) {
    int64_t length = shapeOf(x)[--axis];
    int64_t margin = args.flag("count_include_pad") ? window.before : 0;
    x = sumOfWindows(b, x, axis, window);
    if (!args.has("divisor_override"))
      x = divideByCounts(b, x, axis, window, -margin, length + margin);
  }
  if (!args.has("divisor_override"))
    return x;
  if (args.integer("divisor_override") == 0)
    args.reject("divisor_override", "other than 0");
  return b.div(x, args.number("divisor_override"));
}

template <int64_t axes, bool largest>
Value adaptivePool(Emitter &b, const Arguments &args) {
  Tensor x = poolingInput(args, axes);
  auto pool = [&](Tensor windows, int64_t axis) {
    return largest ? firstLargest(b, windows, axis) : b.mean(windows, axis);
  };
  int64_t axis = rankOf(x);
  // None keeps a dimension's size.
  Values sizes = args.items("output_size");
  for (auto [size, length] : llvm::zip(sizes, shapeOf(x).take_back(axes)))
    if (size.is<None>())
      size = length;
  static const Signature signature = Signature::parse("adaptive_pool(output_size)").front();
  Shape counts = perAxisArgument(Arguments(b.heap, signature, {{b.heap.tuple(sizes)}, {}}),
                                 "output_size", axes, 1);
  for (int64_t count : llvm::reverse(counts)) {
    int64_t length = shapeOf(x)[--axis];
    if (length % count == 0) {
      x = pool(b.call("unflatten", {x, axis, b.heap.tuple({count, -1})}), axis + 1);
      continue;
    }
    auto pooled = llvm::map_to_vector(llvm::seq(count), [&](int64_t index) {
      int64_t start = index * length / count;
      int64_t end = llvm::divideCeilSigned((index + 1) * length, count);
      Tensor one = b.unsqueeze(pool(b.slice(x, axis, start, end - start), axis), axis);
      b.checkLimits();
      return one;
    });
    x = b.concat(pooled, axis);
  }
  return x;
}

/// `step` is the distance in `x` between neighbours of the result. It is f32, as in PyTorch, since
/// its rounding decides which element is the nearest.
Tensor resampleNearest(Emitter &b, Tensor x, int64_t axis, int64_t count, float step) {
  int64_t length = shapeOf(x)[axis];
  if (count % length == 0 && step == static_cast<float>(length) / static_cast<float>(count))
    return b.call("repeat_interleave", {x, count / length, axis});
  Values sources;
  for (int64_t index : llvm::seq(count))
    sources.emplace_back(
        std::min(static_cast<int64_t>(static_cast<float>(index) * step), length - 1));
  return b.indexSelect(x, axis, vectorOf(b, sources), /*unchecked=*/true);
}

Tensor resampleLinearly(Emitter &b, Tensor x, int64_t axis, int64_t count, double step,
                        bool alignCorners) {
  int64_t last = shapeOf(x)[axis] - 1;
  if (alignCorners)
    step = static_cast<double>(last) / static_cast<double>(std::max<int64_t>(count - 1, 1));
  double shift = alignCorners ? 0 : 0.5;
  Values below, above, shares;
  for (int64_t index : llvm::seq(count)) {
    double position = std::max((static_cast<double>(index) + shift) * step - shift, 0.0);
    int64_t floor = std::min(static_cast<int64_t>(position), last);
    below.emplace_back(floor);
    above.emplace_back(std::min(floor + 1, last));
    shares.emplace_back(position - static_cast<double>(floor));
  }
  Tensor low = b.indexSelect(x, axis, vectorOf(b, below), /*unchecked=*/true);
  Tensor high = b.indexSelect(x, axis, vectorOf(b, above), /*unchecked=*/true);
  return b.add(low, b.mul(b.sub(high, low), b.layAlong(vectorOf(b, shares), shapeOf(low), axis)));
}

double scaleFactor(const Arguments &args, int64_t index, int64_t axes) {
  Operands factors = args.items("scale_factor");
  std::optional<double> factor;
  if (factors.size() == 1 || std::ssize(factors) == axes)
    factor = factors[factors.size() == 1 ? 0 : index].asNumber();
  if (!factor || !(*factor > 0))
    args.reject("scale_factor", "a positive number, or one for each dimension");
  return *factor;
}

Value interpolate(Emitter &b, const Arguments &args) {
  Tensor x = floatArgument(args, "input");
  requireRank(args, x, 3, 5);
  int64_t axes = rankOf(x) - 2;
  std::array<llvm::StringRef, 3> linearModes{"linear", "bilinear", "trilinear"};
  bool isNearest = args.choice("mode", {"nearest", linearModes[axes - 1]}) == "nearest";
  if (args.has("size") == args.has("scale_factor"))
    fail("'interpolate' needs either 'size' or 'scale_factor'");
  if (isNearest && args.has("align_corners"))
    args.reject("align_corners", "None in the mode 'nearest'");

  for (int64_t index = axes - 1; index >= 0; --index) {
    auto length = static_cast<double>(shapeOf(x)[index + 2]);
    int64_t count = args.has("size") ? perAxisArgument(args, "size", axes, 1)[index]
                                     : checkedTruncate(length * scaleFactor(args, index, axes));
    if (count == 0 || length == 0)
      failOn(x, "'interpolate' leaves nothing of a tensor of shape {0}", shapeText(x));
    b.heap.spend(count);
    double step =
        args.has("size") ? length / static_cast<double>(count) : 1 / scaleFactor(args, index, axes);
    x = isNearest ? resampleNearest(b, x, index + 2, count, static_cast<float>(step))
                  : resampleLinearly(b, x, index + 2, count, step,
                                     args.has("align_corners") && args.flag("align_corners"));
  }
  return x;
}

} // namespace

#define WINDOW "(input, kernel_size, stride=None, padding=0, "
#define LARGEST WINDOW "dilation=1, ceil_mode=False, return_indices=False)"
#define AVERAGE WINDOW "ceil_mode=False, count_include_pad=True"

void addPooling(OpTable &table) {
  using enum Form;
  table.add(Function, "max_pool1d" LARGEST, maxPool<1>);
  table.add(Function, "max_pool2d" LARGEST, maxPool<2>);
  table.add(Function, "max_pool3d" LARGEST, maxPool<3>);
  table.add(Function, "avg_pool1d" AVERAGE ")", averagePool<1>);
  table.add(Function, "avg_pool2d" AVERAGE ", divisor_override=None)", averagePool<2>);
  table.add(Function, "avg_pool3d" AVERAGE ", divisor_override=None)", averagePool<3>);
  table.add(Function, "adaptive_avg_pool1d(input, output_size)", adaptivePool<1, false>);
  table.add(Function, "adaptive_avg_pool2d(input, output_size)", adaptivePool<2, false>);
  table.add(Function, "adaptive_avg_pool3d(input, output_size)", adaptivePool<3, false>);
  table.add(Function, "adaptive_max_pool1d(input, output_size, return_indices=False)",
            adaptivePool<1, true>);
  table.add(Function, "adaptive_max_pool2d(input, output_size, return_indices=False)",
            adaptivePool<2, true>);
  table.add(Function,
            "interpolate(input, size=None, scale_factor=None, mode='nearest', align_corners=None)",
            interpolate);
}

} // namespace trainc::frontend
