// What cuModuleLoadData is given: a fatbin, or PTX that ends with a zero.
#pragma once

#include <cuda.h>

#include <string_view>

namespace trainc::simulator {

struct Image {
  CUresult status = CUDA_SUCCESS;
  /// The simulator runs this, where the real driver would prefer the cubin that was made from it.
  std::string_view ptx = {};
  bool hasCubinForDevice = false;
};

Image readImage(const void *image);

} // namespace trainc::simulator
