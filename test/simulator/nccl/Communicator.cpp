#include "test/simulator/nccl/Communicator.h"

#include "test/simulator/Device.h"
#include "test/simulator/Text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

namespace trainc::simulator::nccl {
namespace {

/// The ranks open the maker's file through /proc, so it must live until they have, as with NCCL.
struct Id {
  pid_t maker;
  int file;
  ino_t inode;
};

/// Jobs that were started apart, each in its own session, stand for different machines.
uint64_t thisMachine() {
  const char *name = std::getenv("NCCL_HOSTID");
  return name ? std::hash<std::string_view>()(name) : uint64_t(getsid(0));
}

[[noreturn]] void failInSystem(std::string_view what) {
  throw Failure{ncclSystemError, text("cannot ", what, ": ", std::strerror(errno))};
}

Id readId(const ncclUniqueId &opaque) {
  Id id;
  std::memcpy(&id, opaque.internal, sizeof id);
  if (id.maker <= 0)
    violation("nccl-usage", "ncclCommInitRank is given an id that ncclGetUniqueId did not make");
  return id;
}

void *mapShared(const Id &id, size_t bytes) {
  std::string path = text("/proc/", id.maker, "/fd/", id.file);
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || status.st_ino != id.inode)
    throw Failure{ncclSystemError, "the process that made the id is gone"};
  int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0)
    failInSystem("reach the process that made the id");
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED)
    failInSystem("map shared memory");
  return memory;
}

} // namespace

size_t Channel::write(std::span<const std::byte> bytes) {
  uint64_t position = written;
  size_t count = std::min(bytes.size(), capacity - (position - taken));
  size_t beforeEnd = std::min(count, capacity - position % capacity);
  std::copy_n(bytes.begin(), beforeEnd, &ring[position % capacity]);
  std::ranges::copy(bytes.subspan(beforeEnd, count - beforeEnd), ring.begin());
  written += count;
  return count;
}

bool Channel::peek(std::span<std::byte> bytes) const {
  uint64_t position = taken;
  if (written - position < bytes.size())
    return false;
  size_t beforeEnd = std::min(bytes.size(), capacity - position % capacity);
  std::copy_n(&ring[position % capacity], beforeEnd, bytes.data());
  std::copy_n(ring.begin(), bytes.size() - beforeEnd, bytes.data() + beforeEnd);
  return true;
}

size_t Channel::read(std::span<std::byte> bytes) {
  size_t count = std::min(bytes.size(), written - taken);
  peek(bytes.first(count));
  taken += count;
  return count;
}

/// It starts as zeros, and only the pages that are used take memory.
struct Communicator::Shared {
  std::atomic<int> size;
  std::array<Member, maxRanks> members;
  std::array<Channel, size_t(maxRanks) * maxRanks> channels;
};

ncclUniqueId Communicator::newId() {
  int file = memfd_create("simulated NCCL", MFD_CLOEXEC);
  struct stat status = {};
  if (file < 0 || ftruncate(file, sizeof(Shared)) != 0 || fstat(file, &status) != 0)
    failInSystem("make shared memory");
  Id id{getpid(), file, status.st_ino};
  ncclUniqueId opaque = {};
  std::memcpy(opaque.internal, &id, sizeof id);
  return opaque;
}

Communicator::Communicator(const ncclUniqueId &id, int size, int rank, int device)
    : size(size), rank(rank), device(device),
      shared(static_cast<Shared *>(mapShared(readId(id), sizeof(Shared))),
             [](Shared *memory) { munmap(memory, sizeof(Shared)); }) {
  if (int agreed = 0; !shared->size.compare_exchange_strong(agreed, size) && agreed != size)
    violation("nccl-mismatch",
              text("rank ", rank, " counts ", size, " ranks, and another counts ", agreed));
  Member &self = member(rank);
  if (self.state.exchange(Member::Joining) != Member::Absent)
    violation("nccl-mismatch", text("rank ", rank, " joins a communicator that has that rank"));
  self.process = getpid();
  self.machine = thisMachine();
  self.device = device;
  sem_init(&self.bell, /*pshared=*/1, 0);
  self.state = Member::Present;
  awaitOthers();

  for (int first = 0; first < size; ++first)
    for (int second = first + 1; second < size; ++second)
      if (member(first).machine == member(second).machine &&
          member(first).device == member(second).device)
        throw Failure{ncclInvalidUsage,
                      text("ranks ", first, " and ", second, " share GPU ", member(first).device)};
}

void Communicator::awaitOthers() const {
  for (int index = 0; index < size; ++index)
    while (member(index).state < Member::Present)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Member &Communicator::member(int index) const { return shared->members[index]; }

Channel &Communicator::channel(int from, int to) const {
  return shared->channels[from * size + to];
}

bool Communicator::hasLeft(int index) const {
  return member(index).state == Member::Left ||
         (kill(member(index).process, 0) != 0 && errno == ESRCH);
}

} // namespace trainc::simulator::nccl
