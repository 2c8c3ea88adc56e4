// The sliding windows that convolution and pooling share.
#pragma once

#include "frontend/ops/Emitter.h"

namespace trainc::frontend {

/// The windows along one axis.
struct Window {
  int64_t size = 1, stride = 1, dilation = 1;
  /// The padding on each side.
  int64_t before = 0, after = 0;

  /// The distance from a window's first element to its last, and one.
  int64_t extent() const { return checkedAdd(checkedMul(size - 1, dilation), 1); }
  /// How many fit into an axis of `length`, once it is padded.
  int64_t countIn(int64_t length) const;
};

/// An argument that is one integer of at least `least`, or one for each of `axes`.
Shape perAxisArgument(const Arguments &args, llvm::StringRef name, int64_t axes, int64_t least);

/// Negative widths cut.
Tensor padAxis(Emitter &b, Tensor x, int64_t axis, int64_t before, int64_t after, double value);

/// Pads `axis` with `value`, and refuses an axis that is then too short for one window.
Tensor padForWindows(Emitter &b, Tensor x, int64_t axis, const Window &window, double value);

/// The element at `offset` of each window of the padded `x`.
Tensor elementOfWindows(Emitter &b, Tensor x, int64_t axis, const Window &window, int64_t offset);

/// Replaces `axis` of the padded `x` with one that counts the windows, and lays their elements
/// along a new axis, which is axis `target` of the result.
Tensor unfoldWindows(Emitter &b, Tensor x, int64_t axis, const Window &window, int64_t target);

} // namespace trainc::frontend
