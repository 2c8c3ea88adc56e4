#pragma once

#include <cstdint>

namespace trainc::runtime {

/// A shuffle of [0, size) that is computed one position at a time, and so takes no memory.
class Permutation {
public:
  Permutation(int64_t size, int64_t seed, int64_t epoch);

  int64_t operator()(int64_t position) const;

private:
  uint64_t size;
  uint64_t key;
  int halfBits;
};

} // namespace trainc::runtime
