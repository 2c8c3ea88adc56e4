#include "test/simulator/nccl/Reductions.h"

#include "test/simulator/ptx/NarrowFloats.h"

#include <algorithm>
#include <array>
#include <functional>

namespace trainc::simulator::nccl {
namespace {

template <typename T>
struct Native {
  using Stored = T;
  static T load(T x) { return x; }
  static T store(T x) { return x; }
};

template <typename Bits, auto Load, auto Store>
struct Narrow {
  using Stored = Bits;
  static float load(Bits x) { return Load(x); }
  static Bits store(float x) { return Store(x); }
};

using Half = Narrow<uint16_t, ptx::fromHalf, ptx::toHalf>;
using BFloat = Narrow<uint16_t, ptx::fromBFloat, ptx::toBFloat>;
using E4M3 = Narrow<uint8_t, ptx::fromE4M3, ptx::toE4M3>;
using E5M2 = Narrow<uint8_t, ptx::fromE5M2, ptx::toE5M2>;

/// As `fmax` and `fmin` do, these two drop a NaN.
constexpr auto larger = [](auto a, auto b) { return a > b || std::isnan(b) ? a : b; };
constexpr auto smaller = [](auto a, auto b) { return a < b || std::isnan(b) ? a : b; };

template <typename Format>
void reduceAs(ncclRedOp_t reduction, std::span<const std::byte *const> terms, int last,
              size_t count, std::byte *result) {
  using Stored = typename Format::Stored;
  auto *totals = reinterpret_cast<Stored *>(result);
  auto termAt = [&](size_t step) {
    return reinterpret_cast<const Stored *>(terms[(last + 1 + step) % terms.size()]);
  };
  auto fold = [&](auto combine) {
    std::copy_n(termAt(0), count, totals);
    for (size_t step = 1; step < terms.size(); ++step)
      std::transform(totals, totals + count, termAt(step), totals, [&](Stored a, Stored b) {
        return Format::store(combine(Format::load(a), Format::load(b)));
      });
  };
  if (reduction == ncclMax)
    fold(larger);
  else if (reduction == ncclMin)
    fold(smaller);
  else if (reduction == ncclProd)
    fold(std::multiplies());
  else
    fold(std::plus());
  if (reduction == ncclAvg)
    std::transform(totals, totals + count, totals, [&](Stored total) {
      return Format::store(Format::load(total) / int(terms.size()));
    });
}

struct TypeInfo {
  std::string_view name;
  size_t bytes;
  decltype(reduceAs<Half>) *reduce;
};

template <typename Format>
constexpr TypeInfo typeInfo(std::string_view name) {
  return {name, sizeof(typename Format::Stored), reduceAs<Format>};
}

/// By their codes.
constexpr std::array<TypeInfo, ncclNumTypes> types = {typeInfo<Native<int8_t>>("int8"),
                                                      typeInfo<Native<uint8_t>>("uint8"),
                                                      typeInfo<Native<int32_t>>("int32"),
                                                      typeInfo<Native<uint32_t>>("uint32"),
                                                      typeInfo<Native<int64_t>>("int64"),
                                                      typeInfo<Native<uint64_t>>("uint64"),
                                                      typeInfo<Half>("f16"),
                                                      typeInfo<Native<float>>("f32"),
                                                      typeInfo<Native<double>>("f64"),
                                                      typeInfo<BFloat>("bf16"),
                                                      typeInfo<E4M3>("e4m3"),
                                                      typeInfo<E5M2>("e5m2")};

} // namespace

size_t bytesOf(ncclDataType_t type) { return types.at(type).bytes; }

std::string_view nameOf(ncclDataType_t type) { return types.at(type).name; }

std::string_view nameOf(ncclRedOp_t reduction) {
  constexpr std::array<std::string_view, ncclNumOps> names = {"sum", "product", "maximum",
                                                              "minimum", "average"};
  return names.at(reduction);
}

void reduce(ncclDataType_t type, ncclRedOp_t reduction, std::span<const std::byte *const> terms,
            int last, size_t count, std::byte *result) {
  types.at(type).reduce(reduction, terms, last, count, result);
}

} // namespace trainc::simulator::nccl
