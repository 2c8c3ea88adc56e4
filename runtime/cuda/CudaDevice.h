#pragma once

#include "runtime/program/Device.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/World.h"

#include <memory>

namespace trainc::runtime {

/// The generated code that a manifest describes.
struct CudaCode {
  const unsigned char *image = nullptr;
  const unsigned char *constants = nullptr;
};

struct CudaSettings {
  /// The ordinals of the GPUs that this machine's ranks take in turn; empty for all.
  std::vector<int64_t> gpuIds;
  /// Whether attention must give the same bits on every run.
  bool deterministic = false;
};

/// Every rank calls it. All that can be checked is checked here, and throws a `RunError`. The
/// device belongs to the calling thread, and the manifest must outlive it.
std::unique_ptr<Device> createCudaDevice(const Manifest &manifest, CudaCode code,
                                         const CudaSettings &settings, World &world);

} // namespace trainc::runtime
