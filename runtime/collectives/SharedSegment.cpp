#include "runtime/collectives/SharedSegment.h"

#include "runtime/support/Descriptor.h"
#include "runtime/support/Error.h"

#include <atomic>
#include <chrono>
#include <emmintrin.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

using namespace std::chrono_literals;

namespace trainc::runtime {

struct alignas(4096) SharedSegment::Header {
  std::atomic<uint32_t> arrivals;
  /// On a line of its own, as the ranks spin on it.
  alignas(128) std::atomic<uint32_t> round;
  std::atomic<uint32_t> sleepers;
};

SharedSegment::SharedSegment(World &world, std::span<const int64_t> ranks, int64_t bytes,
                             bool spins)
    : world(world), members(ranks.size()), spins(spins), mappedBytes(sizeof(Header) + bytes) {
  Descriptor memory;
  bool isOwner = ranks.front() == world.rank();
  if (isOwner) {
    memory = Descriptor(memfd_create("trainc-collectives", MFD_CLOEXEC));
    if (!memory || ftruncate(memory.get(), static_cast<off_t>(mappedBytes)) != 0)
      throw RunError("cannot create ", formatBytes(bytes), " of shared memory: ", systemError());
  }
  std::string path =
      world.allGather(concat("/proc/", getpid(), "/fd/", memory.get()))[ranks.front()];
  if (!isOwner)
    memory = Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!memory)
    throw RunError("cannot open the shared memory of rank ", ranks.front(), " at ", path, ": ",
                   systemError());
  // The owner keeps its descriptor until all have their own.
  world.barrier();
  map(memory.get());
}

void SharedSegment::map(int descriptor) {
  void *mapping = mmap(nullptr, mappedBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (mapping == MAP_FAILED)
    throw RunError("cannot map shared memory: ", systemError());
  header = static_cast<Header *>(mapping);
}

SharedSegment::~SharedSegment() { munmap(header, mappedBytes); }

std::byte *SharedSegment::data() const { return reinterpret_cast<std::byte *>(header + 1); }

void SharedSegment::synchronize() {
  uint32_t round = header->round;
  if (++header->arrivals < members)
    return awaitRoundAfter(round);
  header->arrivals = 0;
  ++header->round;
  if (header->sleepers > 0)
    syscall(SYS_futex, &header->round, FUTEX_WAKE, INT32_MAX);
}

void SharedSegment::awaitRoundAfter(uint32_t round) {
  using Clock = std::chrono::steady_clock;
  // Without a core of its own, a rank that spins keeps the one that it waits for from running.
  Clock::time_point sleepTime = Clock::now() + (spins ? 500us : 2us);
  do {
    for (int pauses = 0; pauses < 16; ++pauses) {
      if (header->round != round)
        return;
      _mm_pause();
    }
  } while (Clock::now() < sleepTime);

  World::Wait wait(world);
  while (true) {
    constexpr timespec timeBetweenChecks{0, std::chrono::nanoseconds(100ms).count()};
    ++header->sleepers;
    syscall(SYS_futex, &header->round, FUTEX_WAIT, round, &timeBetweenChecks);
    --header->sleepers;
    if (header->round != round)
      return;
    world.checkHealth();
  }
}

} // namespace trainc::runtime
