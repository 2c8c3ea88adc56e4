#include "test/simulator/numerics/Operands.h"

#include <algorithm>
#include <cstring>

namespace trainc::simulator::numerics {
namespace {

uintptr_t startOf(const Region &region) { return reinterpret_cast<uintptr_t>(region.address); }

/// The address of each run, in ascending order.
std::vector<uintptr_t> listRuns(const Region &region) {
  std::vector<uintptr_t> runs = {startOf(region)};
  for (Region::Axis axis : region.axes)
    for (size_t i = 0, inner = runs.size(); i < inner * (axis.size - 1); ++i)
      runs.push_back(runs[i] + axis.stride);
  std::ranges::sort(runs);
  return runs;
}

bool overlapsItself(const Region &region) {
  std::vector<uintptr_t> runs = listRuns(region);
  auto tooClose = [&](uintptr_t run, uintptr_t next) { return run + region.runBytes > next; };
  return std::ranges::adjacent_find(runs, tooClose) != runs.end();
}

/// Regions may interleave, as the parts of a fused projection do.
bool overlap(const Region &first, const Region &second) {
  if (startOf(first) + first.extent() <= startOf(second) ||
      startOf(second) + second.extent() <= startOf(first))
    return false;
  std::vector<uintptr_t> others = listRuns(second);
  return std::ranges::any_of(listRuns(first), [&](uintptr_t run) {
    auto other = std::ranges::upper_bound(others, run - second.runBytes);
    return other != others.end() && *other < run + first.runBytes;
  });
}

} // namespace

int64_t Region::extent() const {
  int64_t bytes = runBytes;
  for (Axis axis : axes)
    bytes += (axis.size - 1) * axis.stride;
  return bytes;
}

void checkRegions(std::string_view rule, const std::vector<Region> &regions) {
  for (const Region &region : regions) {
    if (!isDeviceMemory(region.address, region.extent()))
      violation(rule, region.name + " is not in the device's memory");
    if (startOf(region) % region.alignment)
      violation(rule,
                region.name + " is not aligned to " + std::to_string(region.alignment) + " bytes");
  }
  for (const Region &region : regions) {
    if (!region.written)
      continue;
    if (overlapsItself(region))
      violation(rule, region.name + " is written, and its strides make it overlap itself");
    for (const Region &other : regions)
      if (&other != &region && overlap(region, other))
        violation(rule, region.name + " is written, and overlaps " + other.name);
  }
}

void scribble(Memory &memory, void *workspace, size_t bytes) {
  if (!bytes)
    return;
  std::byte *view = memory.write(workspace, bytes, "the workspace");
  size_t end = std::min<size_t>(bytes, 16 << 10);
  std::memset(view, 0xFF, end);
  std::memset(view + bytes - end, 0xFF, end);
}

} // namespace trainc::simulator::numerics
