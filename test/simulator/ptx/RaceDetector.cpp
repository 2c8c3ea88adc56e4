#include "test/simulator/ptx/RaceDetector.h"

#include "test/simulator/Text.h"

#include <algorithm>
#include <cstring>

namespace trainc::simulator::ptx {
namespace {

[[noreturn]] void sharedRace(const Instruction &instruction, const Warp &warp, int lane, int other,
                             std::string_view didWhat) {
  fault(instruction, warp, lane, "shared-race",
        text("thread ", other, " ", didWhat, " the same shared memory, with no barrier between"));
}

} // namespace

bool RaceDetector::Moment::isOrderedWith(Moment other) const {
  return epoch != other.epoch || thread == other.thread ||
         (thread / warpSize == other.thread / warpSize && phase != other.phase);
}

RaceDetector::Moment RaceDetector::GlobalAccess::momentAt(uint64_t address) const {
  return {moment.epoch, moment.phase, uint16_t(moment.thread + (address - begin) / bytesPerThread)};
}

RaceDetector::Moment RaceDetector::now(const Warp &warp, int lane) const {
  return {epoch, warp.phase, uint16_t(warp.firstThread + lane)};
}

void RaceDetector::accessShared(const Instruction &instruction, const Warp &warp, int lane,
                                size_t offset, std::span<const std::byte> data) {
  Moment moment = now(warp, lane);
  bool atomic = instruction.access == Access::Atomic;
  for (std::byte value : data) {
    SharedByte &byte = shared[offset++];
    if (instruction.access != Access::Write && byte.writer.epoch < firstEpoch)
      fault(instruction, warp, lane, "uninitialized-shared",
            "it reads shared memory that no thread of its block has written yet");
    bool harmless =
        atomic ? byte.atomic : instruction.access == Access::Write && value == byte.value;
    if (!harmless && !moment.isOrderedWith(byte.writer))
      sharedRace(instruction, warp, lane, byte.writer.thread, "wrote");

    if (instruction.access < Access::Write) {
      auto &[last, other] = byte.readers;
      bool keepsOtherWarp =
          other.epoch == epoch && other.thread / warpSize != moment.thread / warpSize;
      if (last.thread != moment.thread && !keepsOtherWarp)
        other = last;
      last = moment;
      continue;
    }
    for (Moment reader : byte.readers)
      if (!moment.isOrderedWith(reader))
        sharedRace(instruction, warp, lane, reader.thread, "read");
    byte.writer = moment;
    byte.value = value;
    byte.atomic = atomic;
  }
}

void RaceDetector::accessGlobal(const Instruction &instruction, const Warp &warp, int lane,
                                int lanes, uint64_t address, std::span<const std::byte> data) {
  bool isWrite = instruction.access == Access::Write;
  (isWrite ? writes : reads)
      .push_back({address, address + data.size(), warp.block, &instruction, now(warp, lane),
                  uint32_t(data.size() / lanes), uint32_t(written.size())});
  if (isWrite)
    written.insert(written.end(), data.begin(), data.end());
}

void RaceDetector::checkOverlap(const GlobalAccess &access, const GlobalAccess &write) const {
  uint64_t begin = std::max(access.begin, write.begin), end = std::min(access.end, write.end);
  if (begin >= end)
    return;
  Access kind = access.instruction->access;
  if (kind == Access::Write &&
      !std::memcmp(&written[access.data + (begin - access.begin)],
                   &written[write.data + (begin - write.begin)], end - begin))
    return;
  for (uint64_t address : {begin, end - 1}) {
    Moment moment = access.momentAt(address), writer = write.momentAt(address);
    // With a fence, threads may order their accesses through atomics.
    bool ordered = kernel.hasFence || (access.block == write.block && moment.isOrderedWith(writer));
    if (ordered && kind != Access::NonCoherentRead)
      continue;
    fault(*access.instruction, {.kernel = &kernel, .block = access.block}, moment.thread,
          ordered ? "non-coherent-load" : "global-race",
          text("block ", write.block, ", thread ", writer.thread, " of the same launch writes the ",
               describeRange(begin, end - begin), ", at `",
               kernel.sources[write.instruction - kernel.code.data()], "`"));
  }
}

void RaceDetector::checkGlobalAccesses() {
  std::ranges::sort(writes, {}, &GlobalAccess::begin);
  // How far the writes reach, up to and with each.
  std::vector<uint64_t> reach;
  const GlobalAccess *furthest = nullptr;
  for (const GlobalAccess &write : writes) {
    if (furthest)
      checkOverlap(write, *furthest);
    if (!furthest || write.end >= furthest->end)
      furthest = &write;
    reach.push_back(furthest->end);
  }
  for (const GlobalAccess &read : reads) {
    if (writes.empty() || read.end <= writes.front().begin || read.begin >= reach.back())
      continue;
    size_t index = std::ranges::upper_bound(reach, read.begin) - reach.begin();
    for (; index < writes.size() && writes[index].begin < read.end; ++index)
      checkOverlap(read, writes[index]);
  }
}

} // namespace trainc::simulator::ptx
