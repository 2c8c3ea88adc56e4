#include "runtime/data/Permutation.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace trainc::runtime {

/// One step of SplitMix64.
static uint64_t mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Networks on fewer bits favour some orders.
static constexpr int fewestHalfBits = 4;

Permutation::Permutation(int64_t size, int64_t seed, int64_t epoch)
    : size(size), key(mix(mix(seed) + epoch)),
      halfBits(std::max(fewestHalfBits, static_cast<int>(std::bit_width(this->size) + 1) / 2)) {}

int64_t Permutation::operator()(int64_t position) const {
  // A Feistel network permutes a power of two; applying it until the result is in range again
  // permutes the range.
  constexpr uint64_t rounds = 8;
  uint64_t mask = (uint64_t{1} << halfBits) - 1;
  uint64_t value = position;
  do {
    uint64_t left = value >> halfBits;
    uint64_t right = value & mask;
    for (uint64_t round = 0; round < rounds; ++round)
      left = std::exchange(right, left ^ (mix(key ^ (right * rounds + round)) & mask));
    value = left << halfBits | right;
  } while (value >= size);
  return static_cast<int64_t>(value);
}

} // namespace trainc::runtime
