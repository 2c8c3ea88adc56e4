// Instructions in which the threads of a warp take part together.
#include "test/simulator/Text.h"
#include "test/simulator/ptx/Decoder.h"
#include "test/simulator/ptx/Warp.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace trainc::simulator::ptx {
namespace {

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };

/// The lane that a thread reads, or -1 if that is outside its segment.
template <Shuffle Kind>
struct SourceLane {
  int32_t operator()(int32_t lane, int32_t b, int32_t c) const {
    int32_t segmentMask = c >> 8 & 31;
    int32_t first = lane & segmentMask;
    int32_t bound = first | (c & 31 & ~segmentMask);
    b &= 31;
    if (Kind == Shuffle::Up)
      return lane - b >= bound ? lane - b : -1;
    int32_t source = Kind == Shuffle::Down        ? lane + b
                     : Kind == Shuffle::Butterfly ? lane ^ b
                                                  : first | (b & ~segmentMask);
    return source <= bound ? source : -1;
  }
};

/// The operands are the result, the values, the lanes to read and the member masks.
void runShuffle(const Instruction &instruction, std::byte *registers, Warp &warp) {
  auto lanes = [&](int operand) { return row<int32_t>(registers, instruction.operands[operand]); };
  const uint32_t *values = lanes(1), *sources = lanes(2), *members = lanes(3);
  const Mask active = warp.active;
  uint32_t results[warpSize];
  Mask readsAbsent = 0;
#pragma omp simd reduction(| : readsAbsent)
  for (int lane = 0; lane < warpSize; ++lane) {
    uint32_t source = sources[lane] < warpSize ? sources[lane] : lane;
    readsAbsent |= (~(members[lane] & active) >> source & 1) << lane;
    results[lane] = values[source];
  }
  if (readsAbsent & active) {
    int lane = std::countr_zero(readsAbsent & active);
    fault(instruction, warp, lane, "absent-lane",
          text("it reads lane ", sources[lane], ", which takes no part"));
  }
  std::memcpy(lanes(0), results, sizeof results);
}

/// The operands are the result, the predicate and the member masks.
void runBallot(const Instruction &instruction, std::byte *registers, Warp &warp) {
  auto lanes = [&](int operand) { return row<Mask>(registers, instruction.operands[operand]); };
  Mask votes = lanesOf(lanes(1)) & warp.active;
  std::transform(lanes(2), lanes(2) + warpSize, lanes(0), [&](Mask mask) { return votes & mask; });
}

/// The operands are the result, the values and the member masks.
template <typename T, typename F>
void runReduction(const Instruction &instruction, std::byte *registers, Warp &warp) {
  auto lanes = [&](int operand) { return row<T>(registers, instruction.operands[operand]); };
  uint32_t results[warpSize] = {};
  forEachLane(warp.active, [&](int lane) {
    T result = lanes(1)[lane];
    forEachLane(lanes(2)[lane] & warp.active & ~(1U << lane),
                [&](int other) { result = F()(result, T(lanes(1)[other])); });
    results[lane] = result;
  });
  std::memcpy(lanes(0), results, sizeof results);
}

template <typename T>
Handler reductionHandler(std::string_view operation) {
  auto handler = []<typename F>(F) -> Handler { return runReduction<T, F>; };
  if (operation == "min")
    return handler([](T a, T b) { return std::min(a, b); });
  if (operation == "max")
    return handler([](T a, T b) { return std::max(a, b); });
  if (operation == "and")
    return handler(std::bit_and());
  if (operation == "or")
    return handler(std::bit_or());
  return operation == "xor" ? handler(std::bit_xor()) : handler(std::plus());
}

void runActiveMask(const Instruction &instruction, std::byte *registers, Warp &warp) {
  std::fill_n(row<Mask>(registers, instruction.operands[0]), warpSize, warp.active);
}

void runWarpBarrier(const Instruction &, std::byte *, Warp &warp) { ++warp.phase; }

void runTrap(const Instruction &instruction, std::byte *, Warp &warp) {
  fault(instruction, warp, std::countr_zero(warp.active), "trap", "it traps");
}

/// Waits for the lanes of the last operand, and returns that.
Value converge(Decoder &d) {
  if (!d.take("sync"))
    throw Unsupported("only the form with .sync exists");
  Value members = d.source(d.operandCount() - 1, b32);
  d.emit({.control = Control::Converge}, {members});
  return members;
}

void decodeShuffle(Decoder &d) {
  std::string_view kind = d.takeOneOf({"up", "down", "bfly", "idx"});
  d.takeType();
  Value members = converge(d);
  auto findSources = [&](auto sourceLane) {
    return d.map<int32_t(int32_t, int32_t, int32_t)>(sourceLane, d.preset(Preset::Lane, 0),
                                                     d.source(2, b32), d.source(3, b32));
  };
  Value sources = kind == "up"     ? findSources(SourceLane<Shuffle::Up>())
                  : kind == "down" ? findSources(SourceLane<Shuffle::Down>())
                  : kind == "bfly" ? findSources(SourceLane<Shuffle::Butterfly>())
                                   : findSources(SourceLane<Shuffle::Index>());
  Value result =
      d.emit({.run = runShuffle, .resultCount = 1}, {d.source(1, b32), sources, members});
  const Operand &results = d.operand(0);
  if (results.kind != Operand::List)
    return d.assign(result, b32);
  d.assign(results.elements.front(), result, b32);
  d.assign(results.elements.back(),
           d.map<bool(int32_t)>([](int32_t source) { return source >= 0; }, sources), predicate);
}

void decodeVote(Decoder &d) {
  std::string_view kind = d.takeOneOf({"ballot", "any", "all", "uni"});
  Type type = d.takeType();
  Value members = converge(d);
  auto ballot = [&](Value condition) {
    return d.emit({.run = runBallot, .resultCount = 1}, {condition, members});
  };
  Value votes = ballot(d.source(1, predicate));
  if (kind == "any")
    votes = d.map<bool(Mask)>([](Mask yes) { return yes != 0; }, votes);
  else if (kind == "all")
    votes = d.map<bool(Mask, Mask)>(std::equal_to(), votes, ballot(d.constant(true)));
  else if (kind == "uni")
    votes = d.map<bool(Mask, Mask)>([](Mask yes, Mask all) { return yes == 0 || yes == all; },
                                    votes, ballot(d.constant(true)));
  d.assign(votes, type);
}

void decodeReduction(Decoder &d) {
  std::string_view operation = d.takeOneOf({"add", "min", "max", "and", "or", "xor"});
  Type type = d.takeType();
  if (type.isFloat())
    throw Unsupported("the simulator reduces only integers across a warp");
  Value members = converge(d);
  Handler run = type.kind == Type::Signed ? reductionHandler<int32_t>(operation)
                                          : reductionHandler<uint32_t>(operation);
  d.assign(d.emit({.run = run, .resultCount = 1}, {d.source(1, b32), members}), b32);
}

} // namespace

bool decodeWarpOp(Decoder &d) {
  std::string_view opcode = d.opcode();
  if (opcode == "shfl") {
    decodeShuffle(d);
  } else if (opcode == "vote") {
    decodeVote(d);
  } else if (opcode == "redux") {
    decodeReduction(d);
  } else if (opcode == "activemask") {
    d.assign(d.emit({.run = runActiveMask, .resultCount = 1}), d.takeType());
  } else if (opcode == "bar" && d.take("warp")) {
    converge(d);
    d.emit({.run = runWarpBarrier});
  } else if (opcode == "trap") {
    d.emit({.run = runTrap});
  } else {
    return false;
  }
  return true;
}

} // namespace trainc::simulator::ptx
