#include "test/simulator/ptx/Executor.h"

#include "test/simulator/Device.h"
#include "test/simulator/ptx/AddressSpace.h"
#include "test/simulator/ptx/Builder.h"
#include "test/simulator/ptx/RaceDetector.h"

#include <immintrin.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace trainc::simulator::ptx {
namespace {

/// The threads of a warp that are at one instruction.
struct Path {
  const Instruction *next = nullptr;
  Mask lanes = 0;
};

/// Keeps the paths sorted with the earliest last, and merges those that meet.
void addPath(std::vector<Path> &paths, Path path) {
  auto place = std::ranges::find_if(paths, [&](Path other) { return other.next <= path.next; });
  if (place != paths.end() && place->next == path.next)
    place->lanes |= path.lanes;
  else
    paths.insert(place, path);
}

template <typename T>
void runKeepingOtherLanes(const Instruction &instruction, std::byte *registers, Warp &warp) {
  T saved[8][warpSize];
  for (int result = 0; result < instruction.resultCount; ++result)
    std::memcpy(saved[result], registers + instruction.operands[result], sizeof saved[result]);
  instruction.run(instruction, registers, warp);
  T active = warp.active;
  for (int result = 0; result < instruction.resultCount; ++result) {
    T *lanes = row<T>(registers, instruction.operands[result]);
#pragma omp simd
    for (int lane = 0; lane < warpSize; ++lane) {
      T taken = -(active >> lane & 1);
      lanes[lane] = (lanes[lane] & taken) | (saved[result][lane] & ~taken);
    }
  }
}

/// Runs the threads of a warp. The earliest path goes first, which lets the others catch up with
/// it.
class WarpRunner {
public:
  WarpRunner(const Warp &warp, std::byte *registers) : warp(warp), registers(registers) {}

  void start(uint64_t block, Mask lanes) {
    warp.block = block;
    warp.live = lanes;
    ready.push_back({warp.kernel->code.data(), lanes});
  }

  /// Returns the barrier at which all the threads wait, or null when they have exited.
  const Instruction *runToBarrier() {
    Mask entered = warp.live;
    do {
      while (!ready.empty()) {
        Path path = ready.back();
        ready.pop_back();
        runPath(path);
      }
    } while (releaseConverged());
    if (waiting.empty())
      return nullptr;

    Path path = waiting.back();
    if (path.next->control == Control::Converge)
      fault(*path.next, warp, std::countr_zero(path.lanes), "absent-lane",
            "it waits for lanes of its mask that never come");
    if (path.lanes != entered)
      fault(*path.next, warp, std::countr_zero(entered & ~path.lanes), "divergent-barrier",
            "it does not reach this barrier, at which others of its warp wait");
    waiting.clear();
    ready.push_back({path.next + 1, path.lanes});
    return path.next;
  }

  Warp warp;
  std::byte *registers;
  int64_t instructionCount = 0;

private:
  bool hasConverged(Path path) const {
    const uint32_t *members = row<uint32_t>(registers, path.next->operands[0]);
    Mask needed = 0, strangers = 0;
#pragma omp simd reduction(| : needed, strangers)
    for (int lane = 0; lane < warpSize; ++lane) {
      needed |= members[lane] & -(path.lanes >> lane & 1);
      strangers |= ~members[lane] & 1U << lane;
    }
    if (strangers & path.lanes)
      fault(*path.next, warp, std::countr_zero(strangers & path.lanes), "absent-lane",
            "it is not in its own mask");
    return !(needed & warp.live & ~path.lanes);
  }

  bool releaseConverged() {
    return std::erase_if(waiting, [&](Path path) {
      if (path.next->control != Control::Converge || !hasConverged(path))
        return false;
      addPath(ready, {path.next + 1, path.lanes});
      return true;
    });
  }

  /// Returns the control instruction that ends the basic block.
  const Instruction *runBasicBlock(const Instruction *first) {
    const Instruction *next = first;
    std::byte *const rows = registers;
    if (warp.active == warp.live) {
      for (; next->run; ++next)
        next->run(*next, rows, warp);
    } else {
      for (; next->run; ++next) {
        if (!next->keepsOtherLanes)
          next->run(*next, rows, warp);
        else if (next->wideResults)
          runKeepingOtherLanes<uint64_t>(*next, rows, warp);
        else
          runKeepingOtherLanes<uint32_t>(*next, rows, warp);
      }
    }
    instructionCount += next - first;
    return next;
  }

  void runPath(Path path) {
    warp.active = path.lanes;
    const Instruction *code = warp.kernel->code.data();
    do {
      const Instruction &end = *runBasicBlock(path.next);
      path.next = &end + 1;
      switch (end.control) {
      case Control::None:
      case Control::Join:
        break;
      case Control::Jump:
        path.next = code + end.index + 1;
        break;
      case Control::JumpIf:
      case Control::JumpUnless: {
        Mask holds = lanesOf(row<bool>(registers, end.operands[0]));
        Mask taken = path.lanes & (end.control == Control::JumpIf ? holds : ~holds);
        if (taken == path.lanes) {
          path.next = code + end.index + 1;
        } else if (taken) {
          addPath(ready, {code + end.index + 1, taken});
          warp.active = path.lanes &= ~taken;
        }
        break;
      }
      case Control::Converge:
        if (hasConverged({&end, path.lanes}))
          break;
        [[fallthrough]];
      case Control::Barrier:
        return addPath(waiting, {&end, path.lanes});
      case Control::Exit:
        warp.live &= ~path.lanes;
        return;
      }
    } while (ready.empty() || path.next < ready.back().next);
    addPath(ready, path);
  }

  std::vector<Path> ready;
  /// At a `Converge` or a `Barrier`.
  std::vector<Path> waiting;
};

uint64_t volume(Dimensions sizes) { return uint64_t(sizes[0]) * sizes[1] * sizes[2]; }

uint32_t coordinate(uint64_t index, Dimensions sizes, uint64_t axis) {
  for (uint64_t inner = 0; inner < axis; ++inner)
    index /= sizes[inner];
  return index < sizes[axis] ? index : index % sizes[axis];
}

/// Visits the numbers below `count` from a random one onwards, in a random direction.
template <typename F>
void inSomeOrder(uint64_t count, std::mt19937_64 &random, F visit) {
  uint64_t draw = random();
  uint64_t index = (draw >> 1) % count;
  uint64_t step = draw & 1 ? 1 : count - 1;
  for (uint64_t visited = 0; visited < count; ++visited) {
    visit(index);
    index += step;
    index -= index >= count ? count : 0;
  }
}

class GridRunner {
public:
  GridRunner(const Kernel &kernel, const Launch &launch, GlobalMemory &global, uint64_t seed,
             bool looksForRaces)
      : kernel(kernel), launch(launch), threads(volume(launch.block)),
        warpCount((threads + warpSize - 1) / warpSize), global(global),
        memory(kernel, launch, global), seed(seed), random(seed) {
    if (looksForRaces)
      races.emplace(kernel, memory.sharedBytes());
    for (const Preset &preset : kernel.presets)
      if (preset.kind == Preset::ThreadIndex || preset.kind == Preset::BlockIndex)
        indices.push_back(preset);
    // Without barriers each warp runs to its end, and can leave its registers to the next.
    size_t rowsPerWarp = kernel.registerBytes / sizeof(Row);
    size_t runnerCount = kernel.hasBarrier ? warpCount : 1;
    registers.resize(rowsPerWarp * runnerCount);
    for (size_t index = 0; index < runnerCount; ++index) {
      runners.emplace_back(
          Warp{.kernel = &kernel, .memory = &memory, .races = races ? &*races : nullptr},
          reinterpret_cast<std::byte *>(registers.data() + index * rowsPerWarp));
      for (const Preset &preset : kernel.presets)
        fill(runners.back(), preset);
    }
  }

  int64_t run() {
    runGrid();
    if (races)
      races->checkGlobalAccesses(global, [&] { runGrid(); });
    memory.reportTouched();
    int64_t instructions = 0;
    for (const WarpRunner &runner : runners)
      instructions += runner.instructionCount;
    return instructions;
  }

private:
  struct alignas(64) Row {
    Row() { std::ranges::fill(lanes, ~0U); }
    uint32_t lanes[warpSize];
  };

  void fill(WarpRunner &runner, const Preset &preset) const {
    uint32_t *lanes = row<uint32_t>(runner.registers, preset.row);
    uint64_t value = preset.value;
    switch (preset.kind) {
    case Preset::Constant:
      break;
    case Preset::Parameter:
      std::memcpy(&value, &launch.parameters[preset.value],
                  std::min(sizeof value, launch.parameters.size() - preset.value));
      break;
    case Preset::BlockSize:
      value = launch.block[preset.value];
      break;
    case Preset::GridSize:
      value = launch.grid[preset.value];
      break;
    case Preset::BlockIndex:
      value = coordinate(runner.warp.block, launch.grid, preset.value);
      break;
    case Preset::Lane:
      return std::iota(lanes, lanes + warpSize, 0);
    case Preset::ThreadIndex:
      std::iota(lanes, lanes + warpSize, runner.warp.firstThread);
      if (preset.value > 0 || launch.block[0] != threads)
        for (int lane = 0; lane < warpSize; ++lane)
          lanes[lane] = coordinate(lanes[lane], launch.block, preset.value);
      return;
    }
    if (preset.wide)
      std::fill_n(row<uint64_t>(runner.registers, preset.row), warpSize, value);
    else
      std::fill_n(lanes, warpSize, value);
  }

  void start(WarpRunner &runner, uint64_t block, uint64_t warp) const {
    runner.warp.firstThread = warp * warpSize;
    uint64_t lanes = std::min<uint64_t>(warpSize, threads - runner.warp.firstThread);
    runner.start(block, ~Mask() >> (warpSize - lanes));
    for (const Preset &preset : indices)
      fill(runner, preset);
  }

  void runGrid() {
    random.seed(seed);
    inSomeOrder(volume(launch.grid), random, [&](uint64_t block) { runBlock(block); });
  }

  void runBlock(uint64_t block) {
    memory.startBlock();
    if (races)
      races->startBlock();
    if (!kernel.hasBarrier)
      return inSomeOrder(warpCount, random, [&](uint64_t warp) {
        start(runners[0], block, warp);
        runners[0].runToBarrier();
      });

    for (uint64_t warp = 0; warp < warpCount; ++warp)
      start(runners[warp], block, warp);
    while (runAllToBarrier())
      if (races)
        races->passBarrier();
  }

  const Instruction *runAllToBarrier() {
    std::optional<const Instruction *> barrier;
    const Warp *previous = nullptr;
    inSomeOrder(warpCount, random, [&](uint64_t warp) {
      const Instruction *reached = runners[warp].runToBarrier();
      if (barrier && *barrier != reached)
        fault(reached ? *reached : **barrier, reached ? *previous : runners[warp].warp, 0,
              "divergent-barrier", "it does not reach this barrier, at which another warp waits");
      barrier = reached;
      previous = &runners[warp].warp;
    });
    return *barrier;
  }

  const Kernel &kernel;
  const Launch &launch;
  uint64_t threads;
  uint64_t warpCount;
  GlobalMemory &global;
  AddressSpace memory;
  std::optional<RaceDetector> races;
  uint64_t seed;
  std::mt19937_64 random;
  /// The presets that differ between warps.
  std::vector<Preset> indices;
  std::vector<Row> registers;
  std::vector<WarpRunner> runners;
};

} // namespace

Mask lanesOf(const uint32_t *condition) {
  Mask mask = 0;
  for (int lane = 0; lane < warpSize; lane += 8) {
    __m256 eight = _mm256_load_ps(reinterpret_cast<const float *>(condition + lane));
    mask |= Mask(_mm256_movemask_ps(eight)) << lane;
  }
  return mask;
}

void fault(const Instruction &instruction, const Warp &warp, int lane, std::string_view rule,
           const std::string &detail) {
  const Kernel &kernel = *warp.kernel;
  violation(rule, "kernel " + std::string(kernel.name) + ", block " + std::to_string(warp.block) +
                      ", thread " + std::to_string(warp.firstThread + lane) + ", at `" +
                      std::string(kernel.sources[&instruction - kernel.code.data()]) +
                      "`: " + detail);
}

int64_t execute(const Kernel &kernel, const Launch &launch, GlobalMemory &memory, uint64_t seed,
                bool looksForRaces) {
  return GridRunner(kernel, launch, memory, seed, looksForRaces).run();
}

} // namespace trainc::simulator::ptx
