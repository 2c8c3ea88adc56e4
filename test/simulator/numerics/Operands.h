// What cuBLASLt and cuDNN both ask of the memory that a call is given.
#pragma once

#include "test/simulator/Device.h"

#include <vector>

namespace trainc::simulator::numerics {

/// Where a strided tensor lies.
struct Region {
  struct Axis {
    int64_t size = 1;
    /// In bytes.
    int64_t stride = 0;
  };

  std::string name;
  const void *address = nullptr;
  /// The length of each run of consecutive bytes, which the axes repeat.
  int64_t runBytes = 0;
  std::vector<Axis> axes = {};
  int64_t alignment = 1;
  bool written = false;

  /// From the first byte to the last.
  int64_t extent() const;
};

/// It is a violation of `rule` if a region is misaligned or outside the current device's memory, or
/// if a byte that is written belongs to anything else.
void checkRegions(std::string_view rule, const std::vector<Region> &regions);

/// Claims the whole workspace, and fills both its ends with bytes that are NaN in every format.
void scribble(Memory &memory, void *workspace, size_t bytes);

} // namespace trainc::simulator::numerics
