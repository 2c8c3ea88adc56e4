// Runs a decoded kernel, warp by warp.
#pragma once

#include "test/simulator/ptx/Kernel.h"

#include <span>

namespace trainc::simulator::ptx {

/// The device's memory, as a kernel sees it.
class GlobalMemory {
public:
  struct Allocation {
    uint64_t begin = 0;
    uint64_t end = 0;
    std::byte *host = nullptr;
  };

  virtual std::optional<Allocation> find(uint64_t address) = 0;
  /// Told, once the kernel has ended, the extent of what it touched behind each of its pointers.
  virtual void touched(uint64_t begin, uint64_t end, bool written) = 0;

protected:
  ~GlobalMemory() = default;
};

using Dimensions = std::array<uint32_t, 3>;

struct Launch {
  Dimensions grid = {1, 1, 1};
  Dimensions block = {1, 1, 1};
  uint64_t dynamicSharedBytes = 0;
  std::vector<std::byte> parameters;
};

/// The seed chooses the order of blocks and warps. Looking for races takes several times as long.
/// Returns the number of instructions that warps ran.
int64_t execute(const Kernel &kernel, const Launch &launch, GlobalMemory &memory, uint64_t seed,
                bool looksForRaces);

} // namespace trainc::simulator::ptx
