// Finds accesses by two threads of one launch that no barrier orders.
#pragma once

#include "test/simulator/ptx/Executor.h"
#include "test/simulator/ptx/Warp.h"
#include "test/simulator/ptx/WriteLog.h"

#include <functional>
#include <span>

namespace trainc::simulator::ptx {

/// Threads that write the same value do not race, and neither do atomics. Nor does a read of global
/// memory whose value is thrown away, as that of a thread beyond the end of its tensor is.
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
                    uint64_t address, std::span<std::byte> data);
  /// A launch's accesses of global memory are searched up to a limit, which bounds the time taken.
  bool wantsGlobalAccesses() const {
    return isReplaying || reads.size() + writes.size() < (1 << 17);
  }
  /// Where a read races with a write, the launch is run again with the value that the read missed.
  void checkGlobalAccesses(GlobalMemory &memory, const std::function<void()> &runAgain);

  WriteLog writeLog;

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

  /// A byte that a read may see as it was before a write, or after.
  struct RacingByte {
    const GlobalAccess *read = nullptr;
    const GlobalAccess *write = nullptr;
    uint64_t address = 0;
    std::byte before{};
  };

  Moment now(const Warp &warp, int lane) const;
  bool isOrdered(const GlobalAccess &access, const GlobalAccess &write, uint64_t address) const;
  void checkOverlap(const GlobalAccess &access, const GlobalAccess &write);
  void findOverlaps();
  void swapRacingBytes(const Instruction &instruction, uint64_t address, std::span<std::byte> data);
  [[noreturn]] void report(std::string_view rule, const GlobalAccess &access,
                           const GlobalAccess &write, uint64_t address) const;

  const Kernel &kernel;
  uint32_t epoch = 0;
  /// Of the present block.
  uint32_t firstEpoch = 0;
  std::vector<SharedByte> shared;
  /// With the atomics.
  std::vector<GlobalAccess> reads;
  std::vector<GlobalAccess> writes;
  std::vector<std::byte> written;
  /// In the order of their reads.
  std::vector<RacingByte> racingBytes;

  bool isReplaying = false;
  /// The one instruction whose reads the replay changes, or null for all.
  const Instruction *suspect = nullptr;
  size_t replayedReads = 0;
  size_t replayedBytes = 0;
};

} // namespace trainc::simulator::ptx
