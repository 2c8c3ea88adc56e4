#include "runtime/cuda/Gpus.h"

#include "runtime/cuda/Driver.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <array>

namespace trainc::runtime {

void requireCudaBuild() {}

static Gpu describeGpu(int64_t ordinal) {
  const cuda::Driver &cu = cuda::driver();
  CUdevice device = 0;
  cu.cuDeviceGet(&device, static_cast<int>(ordinal));
  std::array<char, 256> name{};
  cu.cuDeviceGetName(name.data(), name.size() - 1, device);
  int major = 0;
  int minor = 0;
  cu.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  cu.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  CUuuid uuid{};
  cu.cuDeviceGetUuid(&uuid, device);
  return {ordinal, name.data(), 10 * major + minor, {uuid.bytes, sizeof uuid.bytes}};
}

std::vector<Gpu> findGpus(std::span<const int64_t> ordinals) {
  int count = 0;
  cuda::driver().cuDeviceGetCount(&count);
  if (count == 0)
    throw RunError("the NVIDIA driver finds no GPU");

  std::vector<Gpu> gpus;
  for (int64_t ordinal : ordinals) {
    if (ordinal >= count)
      throw RunError("gpu_ids names GPU ", ordinal, ", but this process sees ",
                     countOf(count, "GPU"), ", numbered from 0");
    gpus.push_back(describeGpu(ordinal));
  }
  for (int64_t ordinal = 0; ordinals.empty() && ordinal < count; ++ordinal)
    gpus.push_back(describeGpu(ordinal));

  // An old card that only drives the display is passed over, unless it was named.
  auto isOld = [](const Gpu &gpu) { return gpu.arch < leastGpuArch; };
  auto old = std::ranges::find_if(gpus, isOld);
  if (old != gpus.end() && (!ordinals.empty() || std::ranges::all_of(gpus, isOld)))
    throw RunError("GPU ", old->ordinal, " (", old->name, ") is sm_", old->arch, ", and sm_",
                   leastGpuArch, " or later is needed");
  std::erase_if(gpus, isOld);
  return gpus;
}

} // namespace trainc::runtime
