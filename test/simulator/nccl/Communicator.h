// The ranks of a communicator, and the shared memory between them. That memory has no name, so it
// goes with the last process that maps it.
#pragma once

#include <nccl.h>
#include <semaphore.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>

namespace trainc::simulator::nccl {

constexpr int maxRanks = 64;

/// A mistake or a failure that NCCL reports with a status.
struct Failure {
  ncclResult_t status;
  std::string message;
};

/// A queue of bytes from one rank to another.
class Channel {
public:
  /// Each moves what it can without waiting, and returns how many bytes that was.
  size_t write(std::span<const std::byte> bytes);
  size_t read(std::span<std::byte> bytes);
  /// Whether all of `bytes` were there. They stay in the queue.
  bool peek(std::span<std::byte> bytes) const;

private:
  static constexpr size_t capacity = 512 << 10;

  std::atomic<uint64_t> written;
  std::atomic<uint64_t> taken;
  std::array<std::byte, capacity> ring;
};

struct Member {
  enum State : uint8_t { Absent, Joining, Present, Left };

  std::atomic<State> state;
  pid_t process;
  uint64_t machine;
  int device;
  /// Rung when one of its channels has moved.
  sem_t bell;
};

class Communicator {
public:
  static ncclUniqueId newId();

  /// Waits for all the ranks.
  Communicator(const ncclUniqueId &id, int size, int rank, int device);
  Communicator(const Communicator &) = delete;
  Communicator &operator=(const Communicator &) = delete;

  Member &member(int index) const;
  Channel &channel(int from, int to) const;
  /// Whether the rank has destroyed or aborted its communicator, or has died.
  bool hasLeft(int index) const;

  const int size;
  const int rank;
  const int device;
  std::atomic<bool> isAborted = false;
  /// A rank that left while this one waited for it, or -1.
  std::atomic<int> lostRank = -1;
  /// The functions that were called outside a capture.
  std::set<std::string> usedFunctions;
  /// Each graph that captured an operation holds a copy.
  std::shared_ptr<int> graphToken = std::make_shared<int>();

private:
  struct Shared;
  void awaitOthers() const;

  std::shared_ptr<Shared> shared;
};

} // namespace trainc::simulator::nccl
