// The sizes of a manifest's slots.
#pragma once

#include "runtime/program/Manifest.h"

#include <functional>
#include <numeric>
#include <span>

namespace trainc::runtime {

inline int64_t byteWidth(ElementType type) {
  if (type == ElementType::Bool || type == ElementType::E4M3 || type == ElementType::E5M2)
    return 1;
  if (type == ElementType::BF16 || type == ElementType::F16)
    return 2;
  return type == ElementType::I64 ? 8 : 4;
}

inline int64_t elementCount(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

inline int64_t byteSize(const Slot &slot) {
  return elementCount(slot.shape) * byteWidth(slot.type);
}

/// Where the slot's element of that row-major index lies.
inline Argument placeOf(const Slot &slot, int64_t element = 0) {
  return {slot.space, slot.offset + element * byteWidth(slot.type)};
}

/// The shape of one example.
inline std::span<const int64_t> exampleShape(const Input &input) {
  return std::span(input.train.shape).subspan(1);
}

} // namespace trainc::runtime
