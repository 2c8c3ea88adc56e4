#pragma once

#include "runtime/program/World.h"

#include <cstddef>
#include <span>

namespace trainc::runtime {

/// Memory that some ranks of one machine share, and a barrier among them. The memory has no name in
/// any file system, so it goes with the last of them, however that ends.
class SharedSegment {
public:
  /// Every rank of the world calls this at once, each with the ranks that it is to share with,
  /// ascending and itself among them. `spins` is whether each has a core to wait on.
  SharedSegment(World &world, std::span<const int64_t> ranks, int64_t bytes, bool spins);
  SharedSegment(const SharedSegment &) = delete;
  SharedSegment &operator=(const SharedSegment &) = delete;
  ~SharedSegment();

  /// Aligned to a page.
  std::byte *data() const;

  /// Returns once all have called it. What each wrote before is then visible.
  void synchronize();

private:
  struct Header;

  void map(int descriptor);
  void awaitRoundAfter(uint32_t round);

  World &world;
  uint32_t members;
  bool spins;
  size_t mappedBytes;
  Header *header = nullptr;
};

} // namespace trainc::runtime
