// Runs work as late as it may, in a seeded order, and finds accesses that nothing orders.
//
// A lane is a queue: a stream, or a branch of a graph. All ordering is by vector clocks over lanes.
#pragma once

#include "test/simulator/driver/Call.h"
#include "test/simulator/driver/Settings.h"

#include <condition_variable>
#include <deque>
#include <optional>
#include <random>

namespace trainc::simulator {

/// A point in time: for each lane, how many of its tasks lie before.
class Clock {
public:
  uint64_t operator[](size_t lane) const { return lane < counts.size() ? counts[lane] : 0; }
  size_t lanes() const { return counts.size(); }
  void advance(size_t lane, uint64_t count);
  void merge(const Clock &other);
  bool includes(const Clock &other) const;

private:
  std::vector<uint64_t> counts;
};

class TaskMemory;

struct Operation {
  std::string name;
  std::function<void(TaskMemory &)> work;
  /// Whether it waits for another process, and so needs a thread of its own.
  bool waits = false;
};

struct Task {
  std::shared_ptr<const Operation> operation;
  const Context *context = nullptr;
  size_t lane = 0;
  /// From 1, within its lane.
  uint64_t number = 0;
  Clock after;
};

/// Takes the driver's lock for each call.
class TaskMemory final : public Memory {
public:
  explicit TaskMemory(const Task &task) : task(task) {}

  const std::byte *read(const void *address, size_t bytes, std::string_view what) override;
  std::byte *write(void *address, size_t bytes, std::string_view what) override;

  enum Place : uint8_t { Device, Pinned };
  std::byte *view(Place place, uint64_t address, uint64_t bytes, bool writes,
                  std::string_view what);

  const Task &task;
};

/// Its callers hold the driver's lock.
class Scheduler {
public:
  size_t newLane();
  uint64_t submittedTo(size_t lane) const { return lanes[lane].submitted; }

  /// Returns the task's number.
  uint64_t submit(std::shared_ptr<const Operation> operation, const Context &context, size_t lane,
                  Clock after);

  /// Frees the lock meanwhile, as `hasReached` does.
  void waitFor(Call &call, Clock goal);
  /// The first time that it is asked about unfinished work, the answer is no.
  bool hasReached(Call &call, Clock goal);

  /// A violation if the access conflicts with one that is not ordered before it.
  void noteAccess(const Task &task, uint64_t begin, uint64_t end, bool writes,
                  std::string_view what);

private:
  struct Access {
    uint64_t task = 0;
    uint64_t begin = 0;
    uint64_t end = 0;
    bool writes = false;
    std::string taskName;
  };
  struct Lane {
    /// The first stays here while it runs.
    std::deque<Task> tasks;
    uint64_t submitted = 0;
    bool isRunning = false;
    /// Those that a task still to run may not be ordered after.
    std::deque<Access> accesses;
  };

  [[noreturn]] void serve();
  std::optional<size_t> chooseLane();
  void start(size_t lane, std::unique_lock<std::mutex> &lock);
  void run(size_t lane, std::unique_lock<std::mutex> &lock);
  void demand(const Clock &moment);
  void observe(Clock moment);

  std::deque<Lane> lanes;
  Clock finished;
  /// Nothing beyond this runs.
  Clock demanded;
  /// What the host has seen to be finished. All that it submits later is ordered after this.
  Clock observed;
  /// The end of the work that other processes may be waiting for.
  Clock awaitedElsewhere;
  std::condition_variable workChanged;
  std::condition_variable taskFinished;
  std::mt19937_64 random{settings().seed};
  size_t lastLane = 0;
};

} // namespace trainc::simulator
