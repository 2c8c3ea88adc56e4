// Convolutions, as a product of the input's patches with the weights.
#include "frontend/ops/Table.h"
#include "frontend/ops/Windows.h"

namespace trainc::frontend {
namespace {

/// Gives `[examples, positions..., kernel elements * channels]`. With the channels last, each
/// element of the kernel copies a run of memory.
Tensor patchesOf(Emitter &b, Tensor x, llvm::ArrayRef<Window> windows) {
  int64_t last = rankOf(x) - 1;
  x = b.moveAxis(x, 1, last);
  for (int64_t axis : llvm::seq(int64_t{1}, last))
    x = padForWindows(b, x, axis, windows[axis - 1], 0);
  for (int64_t axis = last - 1; axis > 0; --axis)
    x = b.mergeAxes(unfoldWindows(b, x, axis, windows[axis - 1], last), last, last + 2);
  return x;
}

/// Gives `[examples, positions..., outputs]`.
Tensor multiplyPatches(Emitter &b, Tensor patches, Tensor weight, int64_t groups) {
  int64_t outputs = shapeOf(weight)[0];
  int64_t inputs = shapeOf(weight)[1];
  int64_t elements = sizeProduct(shapeOf(weight).drop_front(2));
  Shape shape(shapeOf(patches).drop_back());
  int64_t rows = sizeProduct(shape);
  shape.push_back(outputs);

  // A depthwise convolution would be a product with one column for each channel.
  if (inputs == 1 && outputs == groups && groups > 1) {
    Shape terms{rows, elements, groups};
    Tensor factors = b.broadcast(b.transposeMatrix(b.reshape(weight, {groups, elements})), terms);
    return b.reshape(b.sum(b.mul(b.reshape(patches, terms), factors), 1), shape);
  }
  // Even one group keeps its axis, so that the product is not taken for a linear layer's.
  Tensor left = b.transpose(b.reshape(patches, {rows, elements, groups, inputs}), {2, 0, 1, 3});
  Tensor right = b.transposeMatrix(b.reshape(weight, {groups, outputs / groups, inputs, elements}));
  Tensor product = b.matmul(b.mergeAxes(left, 2, 4), b.transposeMatrix(b.mergeAxes(right, 2, 4)));
  return b.reshape(b.transpose(product, {1, 0, 2}), shape);
}

/// The checked arguments of a convolution. `input` has an axis of examples.
struct Convolution {
  Convolution(Emitter &b, const Arguments &args, int64_t axes, bool transposed)
      : b(b), args(args), input(floatArgument(args, "input")),
        weight(floatArgument(args, "weight")), groups(args.integer("groups")),
        isBatched(rankOf(input) == axes + 2) {
    requireRank(args, input, axes + 1, axes + 2);
    requireRank(args, weight, axes + 2, axes + 2);
    if (nn::elementCount(weight) == 0 || groups < 1 || shapeOf(weight)[0] % groups != 0)
      failOn(weight, "cannot cut a weight of shape {0} into {1} groups", shapeText(weight), groups);
    int64_t channels = transposed ? shapeOf(weight)[0] : shapeOf(weight)[1] * groups;
    if (shapeOf(input)[isBatched ? 1 : 0] != channels)
      failOn({input, weight}, "'{0}' with a weight of shape {1} takes {2}, but got the shape {3}",
             args.function(), shapeText(weight), countOf(channels, "channel"), shapeText(input));
    if (!isBatched)
      input = b.unsqueeze(input, 0);
    for (auto [size, stride, dilation] :
         llvm::zip(shapeOf(weight).drop_front(2), perAxisArgument(args, "stride", axes, 1),
                   perAxisArgument(args, "dilation", axes, 1)))
      windows.push_back({size, stride, dilation});
  }

  Tensor finish() const {
    Tensor result = multiplyPatches(b, patchesOf(b, input, windows), weight, groups);
    if (args.has("bias")) {
      Tensor bias = floatArgument(args, "bias");
      if (shapeOf(bias) != shapeOf(result).take_back())
        failOn(bias, "'bias' of '{0}' must have shape [{1}], but has {2}", args.function(),
               shapeOf(result).back(), shapeText(bias));
      result = b.add(result, b.broadcast(bias, shapeOf(result)));
    }
    result = b.moveAxis(result, rankOf(result) - 1, 1);
    return isBatched ? result : b.squeeze(result, 0);
  }

  Emitter &b;
  const Arguments &args;
  Tensor input, weight;
  int64_t groups;
  bool isBatched;
  llvm::SmallVector<Window> windows;
};

template <int64_t axes>
Value convolve(Emitter &b, const Arguments &args) {
  Convolution convolution(b, args, axes, /*transposed=*/false);
  if (!args["padding"].is<llvm::StringRef>()) {
    for (auto [window, width] :
         llvm::zip(convolution.windows, perAxisArgument(args, "padding", axes, 0)))
      window.before = window.after = width;
  } else if (args.choice("padding", {"valid", "same"}) == "same") {
    for (Window &window : convolution.windows) {
      if (window.stride != 1)
        args.reject("stride", "1 where the padding is 'same'");
      window.before = (window.extent() - 1) / 2;
      window.after = window.extent() - 1 - window.before;
    }
  }
  return convolution.finish();
}

/// Puts `stride - 1` zeros after each element.
Tensor spaceOut(Emitter &b, Tensor x, int64_t axis, int64_t stride) {
  Tensor spaced = padAxis(b, b.unsqueeze(x, axis + 1), axis + 1, 0, stride - 1, 0);
  return b.mergeAxes(spaced, axis, axis + 2);
}

/// An ordinary convolution of the spaced-out input with the mirrored kernel.
template <int64_t axes>
Value convolveTransposed(Emitter &b, const Arguments &args) {
  Convolution convolution(b, args, axes, /*transposed=*/true);
  Tensor &weight = convolution.weight;
  Shape padding = perAxisArgument(args, "padding", axes, 0);
  Shape extra = perAxisArgument(args, "output_padding", axes, 0);
  for (auto [index, window] : llvm::enumerate(convolution.windows)) {
    if (extra[index] >= std::max(window.stride, window.dilation))
      args.reject("output_padding", "less than the stride or the dilation");
    auto axis = static_cast<int64_t>(index) + 2;
    convolution.input = spaceOut(b, convolution.input, axis, window.stride);
    window.before = window.extent() - 1 - padding[index];
    window.after = window.before + extra[index] - (window.stride - 1);
    window.stride = 1;
    weight = b.call("flip", {weight, axis});
  }
  weight = b.call("unflatten", {weight, 0, b.heap.tuple({convolution.groups, -1})});
  weight = b.mergeAxes(b.moveAxis(weight, 2, 1), 0, 2);
  return convolution.finish();
}

} // namespace

#define ORDINARY "(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)"
#define TRANSPOSED                                                                                 \
  "(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1)"

void addConvolution(OpTable &table) {
  using enum Form;
  table.add(Function, "conv1d" ORDINARY, convolve<1>);
  table.add(Function, "conv2d" ORDINARY, convolve<2>);
  table.add(Function, "conv3d" ORDINARY, convolve<3>);
  table.add(Function, "conv_transpose1d" TRANSPOSED, convolveTransposed<1>);
  table.add(Function, "conv_transpose2d" TRANSPOSED, convolveTransposed<2>);
  table.add(Function, "conv_transpose3d" TRANSPOSED, convolveTransposed<3>);
}

} // namespace trainc::frontend
