// Finds accesses by two threads of one launch that no barrier orders.
#pragma once

#include "test/simulator/ptx/Warp.h"

#include <span>

namespace trainc::simulator::ptx {

/// Threads that write the same value do not race, and neither do atomics.
class RaceDetector {
public:
  RaceDetector(const Kernel &kernel, size_t sharedBytes) : kernel(kernel), shared(sharedBytes) {}

  void startBlock() { firstEpoch = ++epoch; }
  void passBarrier() { ++epoch; }

  /// `data` is what the thread read or wrote.
  void accessShared(const Instruction &instruction, const Warp &warp, int lane, size_t offset,
                    std::span<const std::byte> data);
  /// `data` is what `lanes` threads from `lane` on read or wrote, one after another.
  void accessGlobal(const Instruction &instruction, const Warp &warp, int lane, int lanes,
                    uint64_t address, std::span<const std::byte> data);
  /// A launch's accesses of global memory are searched up to a limit, which bounds the time taken.
  bool wantsGlobalAccesses() const { return reads.size() + writes.size() < (1 << 17); }
  void checkGlobalAccesses();

private:
  /// Who made an access, and between which barriers.
  struct Moment {
    uint32_t epoch = 0;
    uint16_t phase = 0;
    uint16_t thread = 0;

    /// Of two in the same block.
    bool isOrderedWith(Moment other) const;
  };
  struct SharedByte {
    Moment writer;
    /// The last reader, and before it the last other one, by choice of another warp.
    std::array<Moment, 2> readers;
    std::byte value{};
    bool atomic = false;
  };
  struct GlobalAccess {
    uint64_t begin = 0;
    uint64_t end = 0;
    uint64_t block = 0;
    const Instruction *instruction = nullptr;
    /// Of the first thread.
    Moment moment;
    uint32_t bytesPerThread = 0;
    /// Where `written` holds the data of a write.
    uint32_t data = 0;

    Moment momentAt(uint64_t address) const;
  };

  Moment now(const Warp &warp, int lane) const;
  void checkOverlap(const GlobalAccess &access, const GlobalAccess &write) const;

  const Kernel &kernel;
  uint32_t epoch = 0;
  /// Of the present block.
  uint32_t firstEpoch = 0;
  std::vector<SharedByte> shared;
  /// With the atomics.
  std::vector<GlobalAccess> reads;
  std::vector<GlobalAccess> writes;
  std::vector<std::byte> written;
};

} // namespace trainc::simulator::ptx
