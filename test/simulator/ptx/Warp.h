// What an instruction sees of the warp that runs it.
#pragma once

#include "test/simulator/ptx/Kernel.h"

#include <bit>

namespace trainc::simulator::ptx {

class AddressSpace;
class RaceDetector;

struct Warp {
  const Kernel *kernel = nullptr;
  AddressSpace *memory = nullptr;
  /// Null if this launch is not searched for races.
  RaceDetector *races = nullptr;
  uint64_t block = 0;
  uint32_t firstThread = 0;
  /// The threads that have not exited, and those of them that run now.
  Mask live = 0;
  Mask active = 0;
  /// How many barriers of the warp alone it has passed.
  uint16_t phase = 0;
};

template <typename F>
void forEachLane(Mask mask, F f) {
  for (; mask; mask &= mask - 1)
    f(std::countr_zero(mask));
}

/// The lanes in which a predicate holds.
Mask lanesOf(const uint32_t *condition);

/// A violation that names the kernel, the instruction and the thread.
[[noreturn]] void fault(const Instruction &instruction, const Warp &warp, int lane,
                        std::string_view rule, const std::string &detail);

} // namespace trainc::simulator::ptx
