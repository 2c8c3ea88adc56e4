#include "test/simulator/ptx/RaceDetector.h"

#include "test/simulator/Text.h"

#include <algorithm>
#include <cstring>
#include <set>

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
                                int lanes, uint64_t address, std::span<std::byte> data) {
  bool isWrite = instruction.access == Access::Write;
  if (isReplaying) {
    if (!isWrite)
      swapRacingBytes(instruction, address, data);
    return;
  }
  (isWrite ? writes : reads)
      .push_back({address, address + data.size(), warp.block, &instruction, now(warp, lane),
                  uint32_t(data.size() / lanes), uint32_t(written.size())});
  if (isWrite)
    written.insert(written.end(), data.begin(), data.end());
}

/// A replay makes the same reads in the same order, until a changed value changes its course.
void RaceDetector::swapRacingBytes(const Instruction &instruction, uint64_t address,
                                   std::span<std::byte> data) {
  size_t index = replayedReads++;
  for (; replayedBytes < racingBytes.size(); ++replayedBytes) {
    const RacingByte &racing = racingBytes[replayedBytes];
    if (size_t(racing.read - reads.data()) != index)
      return;
    uint64_t offset = racing.address - address;
    if (offset >= data.size() || (suspect && suspect != &instruction))
      continue;
    std::byte after = written[racing.write->data + (racing.address - racing.write->begin)];
    data[offset] = data[offset] == after ? racing.before : after;
  }
}

bool RaceDetector::isOrdered(const GlobalAccess &access, const GlobalAccess &write,
                             uint64_t address) const {
  // With a fence, threads may order their accesses through atomics.
  return kernel.hasFence || (access.block == write.block &&
                             access.momentAt(address).isOrderedWith(write.momentAt(address)));
}

void RaceDetector::report(std::string_view rule, const GlobalAccess &access,
                          const GlobalAccess &write, uint64_t address) const {
  fault(*access.instruction, {.kernel = &kernel, .block = access.block},
        access.momentAt(address).thread, rule,
        text("block ", write.block, ", thread ", write.momentAt(address).thread,
             " of the same launch writes the address 0x", std::hex, address, ", at `",
             kernel.sources[write.instruction - kernel.code.data()], "`"));
}

void RaceDetector::checkOverlap(const GlobalAccess &access, const GlobalAccess &write) {
  uint64_t begin = std::max(access.begin, write.begin), end = std::min(access.end, write.end);
  if (begin >= end)
    return;
  Access kind = access.instruction->access;
  if (kind == Access::NonCoherentRead)
    report("non-coherent-load", access, write, begin);
  if (isOrdered(access, write, begin) && isOrdered(access, write, end - 1))
    return;
  if (kind == Access::Write &&
      !std::memcmp(&written[access.data + (begin - access.begin)],
                   &written[write.data + (begin - write.begin)], end - begin))
    return;
  for (uint64_t address = begin; address < end; ++address) {
    if (isOrdered(access, write, address))
      continue;
    if (kind != Access::Read)
      report("global-race", access, write, address);
    racingBytes.push_back({&access, &write, address});
  }
}

void RaceDetector::findOverlaps() {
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

void RaceDetector::checkGlobalAccesses(GlobalMemory &memory,
                                       const std::function<void()> &runAgain) {
  findOverlaps();
  if (racingBytes.empty())
    return;
  const std::vector<std::byte> results = writeLog.contents();
  writeLog.undo();
  GlobalMemory::Allocation allocation;
  for (RacingByte &racing : racingBytes) {
    if (racing.address < allocation.begin || racing.address >= allocation.end)
      allocation = *memory.find(racing.address);
    racing.before = allocation.host[racing.address - allocation.begin];
  }

  isReplaying = true;
  auto changesResults = [&](const Instruction *instruction) {
    suspect = instruction;
    replayedReads = replayedBytes = 0;
    writeLog.undo();
    runAgain();
    return writeLog.contents() != results;
  };
  if (!changesResults(nullptr))
    return;
  std::set<const Instruction *> tried;
  auto guilty = std::ranges::find_if(racingBytes, [&](const RacingByte &racing) {
    return tried.insert(racing.read->instruction).second &&
           changesResults(racing.read->instruction);
  });
  const RacingByte &racing = guilty == racingBytes.end() ? racingBytes.front() : *guilty;
  report("global-race", *racing.read, *racing.write, racing.address);
}

} // namespace trainc::simulator::ptx
