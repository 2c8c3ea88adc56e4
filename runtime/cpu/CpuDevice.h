#pragma once

#include "runtime/program/Abi.h"
#include "runtime/program/Device.h"
#include "runtime/program/Manifest.h"
#include "runtime/program/World.h"

#include <memory>

namespace trainc::runtime {

/// The generated code that a manifest describes.
struct CpuCode {
  const TraincKernel *kernels = nullptr;
  const unsigned char *constants = nullptr;
};

/// With `threads` 0, there is one for each CPU of this rank's share. Every rank calls this at once.
/// The manifest must outlive the device.
std::unique_ptr<Device> createCpuDevice(const Manifest &manifest, CpuCode code, int threads,
                                        World &world = singleProcess());

} // namespace trainc::runtime
