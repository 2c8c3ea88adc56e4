#pragma once

#include "runtime/cuda/Resources.h"
#include "runtime/program/Launches.h"

#include <map>
#include <span>

namespace trainc::runtime::cuda {

/// Runs the generated kernels.
class Kernels {
public:
  /// Loads the image, and checks that the GPU can launch each kernel that has a grid.
  Kernels(const unsigned char *image, std::span<const Kernel> kernels);

  void enqueue(const Kernel &kernel, std::span<std::byte *const> arguments, CUstream stream) const;

private:
  Owned<CUmodule> module;
  std::map<const Kernel *, CUfunction> functions;
};

} // namespace trainc::runtime::cuda
