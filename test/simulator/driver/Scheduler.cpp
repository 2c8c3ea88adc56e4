#include "test/simulator/driver/Scheduler.h"

#include "test/simulator/driver/Allocations.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ranges>
#include <thread>

namespace trainc::simulator {

using namespace std::chrono_literals;

void Clock::advance(size_t lane, uint64_t count) {
  counts.resize(std::max(counts.size(), lane + 1));
  counts[lane] = std::max(counts[lane], count);
}

void Clock::merge(const Clock &other) {
  for (size_t lane = other.lanes(); lane-- > 0;)
    advance(lane, other[lane]);
}

bool Clock::includes(const Clock &other) const {
  for (size_t lane = 0; lane < other.lanes(); ++lane)
    if ((*this)[lane] < other[lane])
      return false;
  return true;
}

const std::byte *TaskMemory::read(const void *address, size_t bytes, std::string_view what) {
  return view(Device, reinterpret_cast<uint64_t>(address), bytes, false, what);
}

std::byte *TaskMemory::write(void *address, size_t bytes, std::string_view what) {
  return view(Device, reinterpret_cast<uint64_t>(address), bytes, true, what);
}

std::byte *TaskMemory::view(Place place, uint64_t address, uint64_t bytes, bool writes,
                            std::string_view what) {
  if (bytes == 0)
    return nullptr;
  auto lock = lockDriver();
  const Allocation *allocation = place == Device ? findOnDevice(*task.context, address, bytes)
                                                 : findAllocation(address, bytes);
  if (!allocation)
    violation("out-of-bounds",
              text(task.operation->name, ": the ", describeRange(address, bytes), " (", what,
                   ") are in no allocation of ", place == Device ? "this GPU" : "pinned memory"));
  the<Scheduler>().noteAccess(task, address, address + bytes, writes, what);
  return allocation->at(address);
}

size_t Scheduler::newLane() {
  if (lanes.empty()) {
    // The program's signals are for its own threads.
    sigset_t blocked, earlier;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
    std::thread([this] { serve(); }).detach();
    pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  }
  lanes.emplace_back();
  return lanes.size() - 1;
}

uint64_t Scheduler::submit(std::shared_ptr<const Operation> operation, const Context &context,
                           size_t lane, Clock after) {
  after.merge(observed);
  after.advance(lane, lanes[lane].submitted);
  uint64_t number = ++lanes[lane].submitted;
  if (operation->waits) {
    if (demanded.includes(awaitedElsewhere))
      workChanged.notify_one();
    awaitedElsewhere.merge(after);
    awaitedElsewhere.advance(lane, number);
  }
  lanes[lane].tasks.push_back({std::move(operation), &context, lane, number, std::move(after)});
  return number;
}

void Scheduler::demand(const Clock &moment) {
  demanded.merge(moment);
  workChanged.notify_one();
}

void Scheduler::observe(Clock moment) {
  moment.merge(observed);
  observed = std::move(moment);
  for (size_t index = 0; index < lanes.size(); ++index) {
    uint64_t settled = observed[index];
    for (const Lane &other : lanes)
      if (!other.tasks.empty())
        settled = std::min(settled, other.tasks.front().after[index]);
    std::deque<Access> &accesses = lanes[index].accesses;
    while (!accesses.empty() && accesses.front().task <= settled)
      accesses.pop_front();
  }
}

void Scheduler::waitFor(Call &call, Clock goal) {
  count("host_waits", !demanded.includes(goal));
  demand(goal);
  taskFinished.wait(call.lock, [&] { return finished.includes(goal); });
  observe(std::move(goal));
}

bool Scheduler::hasReached(Call &call, Clock goal) {
  if (!demanded.includes(goal)) {
    count("host_waits");
    demand(goal);
    return false;
  }
  // The pause keeps a caller that polls from taking the processor that the device needs.
  if (!taskFinished.wait_for(call.lock, 1ms, [&] { return finished.includes(goal); }))
    return false;
  observe(std::move(goal));
  return true;
}

void Scheduler::noteAccess(const Task &task, uint64_t begin, uint64_t end, bool writes,
                           std::string_view what) {
  if (settings().races == RaceSearch::Off)
    return;
  for (size_t index = 0; index < lanes.size(); ++index) {
    if (index == task.lane)
      continue;
    for (const Access &other : std::views::reverse(lanes[index].accesses)) {
      if (other.task <= task.after[index])
        break;
      if ((writes || other.writes) && begin < other.end && other.begin < end)
        violation("stream-race", text(task.operation->name, writes ? " writes" : " reads", " the ",
                                      describeRange(begin, end - begin), " (", what, "), and ",
                                      other.taskName, other.writes ? " writes" : " reads", " the ",
                                      describeRange(other.begin, other.end - other.begin),
                                      " on another stream, with no event between them"));
    }
  }
  lanes[task.lane].accesses.push_back({task.number, begin, end, writes, task.operation->name});
}

std::optional<size_t> Scheduler::chooseLane() {
  std::vector<size_t> ready;
  for (size_t index = 0; index < lanes.size(); ++index)
    if (finished[index] < demanded[index] && !lanes[index].isRunning &&
        finished.includes(lanes[index].tasks.front().after))
      ready.push_back(index);
  if (ready.empty())
    return std::nullopt;
  // A lane mostly keeps its turn, so that it can get far ahead of the others.
  if (!std::ranges::count(ready, lastLane) || random() % 8 == 0)
    lastLane = ready[random() % ready.size()];
  return lastLane;
}

void Scheduler::run(size_t lane, std::unique_lock<std::mutex> &lock) {
  const Task &task = lanes[lane].tasks.front();
  lock.unlock();
  if (settings().traces)
    std::fprintf(stderr, "simulated GPU %d, lane %zu: %s\n", task.context->device, lane,
                 task.operation->name.c_str());
  TaskMemory memory(task);
  task.operation->work(memory);
  lock.lock();
  finished.advance(lane, task.number);
  lanes[lane].tasks.pop_front();
  lanes[lane].isRunning = false;
  taskFinished.notify_all();
}

void Scheduler::start(size_t lane, std::unique_lock<std::mutex> &lock) {
  lanes[lane].isRunning = true;
  if (!lanes[lane].tasks.front().operation->waits)
    return run(lane, lock);
  std::thread([this, lane] {
    std::unique_lock ownLock = lockDriver();
    run(lane, ownLock);
    workChanged.notify_one();
  }).detach();
}

void Scheduler::serve() {
  std::unique_lock lock = lockDriver();
  for (;;) {
    if (std::optional<size_t> lane = chooseLane())
      start(*lane, lock);
    else if (demanded.includes(awaitedElsewhere))
      workChanged.wait(lock);
    // This host may not ask for a collective's result until another rank has had its own.
    else if (workChanged.wait_for(lock, 100ms) == std::cv_status::timeout)
      demanded.merge(awaitedElsewhere);
  }
}

} // namespace trainc::simulator
