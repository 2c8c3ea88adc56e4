// Which GPUs there are, and which one a rank takes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace trainc::runtime {

/// Earlier GPUs have no bf16.
inline constexpr int64_t leastGpuArch = 80;

struct Gpu {
  /// Its place among those that `CUDA_VISIBLE_DEVICES` leaves.
  int64_t ordinal = 0;
  std::string name;
  /// The compute capability, as 90 for sm_90.
  int64_t arch = 0;
  std::string uuid;
};

/// Throws an `InputError` with the remedy, if trainc was built for the CPU alone.
void requireCudaBuild();

/// The GPUs with those ordinals, or all that are new enough for none. Throws a `RunError` that says
/// why, if there is no usable one. This starts the driver, which does not survive a `fork`.
std::vector<Gpu> findGpus(std::span<const int64_t> ordinals = {});

} // namespace trainc::runtime
