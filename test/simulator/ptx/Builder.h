// Builds a kernel's instructions from values, and then gives each value its registers.
#pragma once

#include "test/simulator/ptx/Kernel.h"

#include <bit>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace trainc::simulator::ptx {

struct Value {
  uint32_t id = 0;
};

template <typename T>
using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
Lane<T> *row(std::byte *registers, uint32_t offset) {
  return reinterpret_cast<Lane<T> *>(registers + offset);
}

template <typename T>
T fromLane(Lane<T> lane) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<T>(lane);
  else
    return static_cast<T>(lane);
}

template <typename T>
Lane<T> toLane(T value) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<Lane<T>>(value);
  else if constexpr (std::is_same_v<T, bool>)
    return value ? ~0U : 0;
  else
    return static_cast<Lane<T>>(value);
}

template <typename Signature>
struct Lanewise;

template <typename Result, typename... Sources>
struct Lanewise<Result(Sources...)> {
  static constexpr bool wide = sizeof(Result) == 8;

  template <typename F>
  [[gnu::always_inline]] static void loop(Lane<Result> *result, const Lane<Sources> *...sources) {
#pragma omp simd
    for (int lane = 0; lane < warpSize; ++lane)
      result[lane] = toLane(static_cast<Result>(F()(fromLane<Sources>(sources[lane])...)));
  }

  template <typename F>
  [[gnu::flatten]] static void run(const Instruction &instruction, std::byte *registers, Warp &) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      loop<F>(row<Result>(registers, instruction.operands[0]),
              row<Sources>(registers, instruction.operands[I + 1])...);
    }(std::index_sequence_for<Sources...>());
  }
};

class Builder {
public:
  /// A value that may be set several times.
  Value variable(bool wide);
  Value preset(Preset::Kind kind, uint64_t value, bool wide = false);
  template <typename T>
  Value constant(T value) {
    return preset(Preset::Constant, toLane(value), sizeof(T) == 8);
  }
  bool isWide(Value value) const { return values[value.id].wide; }

  /// Its results are `resultCount` new values with consecutive ids; the first is returned.
  Value emit(Instruction instruction, std::span<const Value> sources = {});
  Value emit(Instruction instruction, std::initializer_list<Value> sources) {
    return emit(instruction, std::span(sources));
  }

  /// Applies a function without captures to each lane, as in `map<float(int)>(f, value)`. It also
  /// meets the lanes of absent threads, so it must not trap on any bits.
  template <typename Signature, typename F, typename... Values>
  Value map(F, Values... sources) {
    using Loop = Lanewise<Signature>;
    return emit({.run = Loop::template run<F>, .resultCount = 1, .wideResults = Loop::wide},
                {sources...});
  }

  template <typename To, typename From>
  Value cast(Value value) {
    return map<To(From)>([](From x) { return x; }, value);
  }

  /// Sets a variable. A result of the last instruction must not be used afterwards.
  void move(Value to, Value from);

  /// Extends an integer by its type's sign, or cuts it, to `bits`.
  Value resize(Value value, Type type, int bits);
  /// Part `index` of a value that is made of parts of `bits`.
  Value extract(Value whole, int bits, int index);
  Value concatenate(Value low, Value high, int bits);

  uint32_t newLabel();
  void place(uint32_t label);

  /// Allocates registers and resolves labels.
  Kernel finish();

protected:
  Kernel kernel;
  /// The PTX of the instructions that are being emitted.
  std::string_view sourceText;

private:
  struct ValueInfo {
    bool wide = false;
    bool isResult = false;
  };

  std::vector<ValueInfo> values;
  std::map<std::tuple<Preset::Kind, uint64_t, bool>, Value> presets;
  std::vector<std::optional<uint32_t>> labels;
};

} // namespace trainc::simulator::ptx
