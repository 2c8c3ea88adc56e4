// Integer arithmetic that reports overflow, with Python's rounding.
#pragma once

#include "frontend/support/Error.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace trainc::frontend {

inline int64_t requireFit(std::optional<int64_t> result) {
  if (!result)
    fail("the result does not fit in a 64-bit integer");
  return *result;
}

inline int64_t checkedAdd(int64_t a, int64_t b) { return requireFit(llvm::checkedAdd(a, b)); }
inline int64_t checkedSub(int64_t a, int64_t b) { return requireFit(llvm::checkedSub(a, b)); }
inline int64_t checkedMul(int64_t a, int64_t b) { return requireFit(llvm::checkedMul(a, b)); }

/// The remainder with the sign of the divisor, which must not be zero.
inline int64_t floorMod(int64_t a, int64_t b) {
  if (b == -1)
    return 0;
  int64_t remainder = a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

inline int64_t floorDiv(int64_t a, int64_t b) {
  if (b == -1)
    return checkedSub(0, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Drops the fraction.
inline int64_t checkedTruncate(double value) {
  constexpr double limit = 0x1p63;
  if (!(value >= -limit && value < limit))
    fail("{0:e} does not fit in a 64-bit integer", value);
  return static_cast<int64_t>(value);
}

/// How many of `start`, `start + step`, ... come before `stop`. `step` must not be zero.
inline int64_t rangeLength(int64_t start, int64_t stop, int64_t step) {
  return std::max<int64_t>(0, checkedSub(0, floorDiv(checkedSub(start, stop), step)));
}

} // namespace trainc::frontend
