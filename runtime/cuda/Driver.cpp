#include "runtime/cuda/Driver.h"

#include "runtime/support/Error.h"

namespace trainc::runtime::cuda {

Driver::Driver(const std::string &soname)
    : Library(
          "the NVIDIA driver", soname,
          "install version 580 or later, and give a container the GPUs (docker run --gpus all)") {}

std::string Driver::describe(int status) const {
  const char *name = nullptr;
  const char *meaning = nullptr;
  cuGetErrorName.unchecked(static_cast<CUresult>(status), &name);
  cuGetErrorString.unchecked(static_cast<CUresult>(status), &meaning);
  return name && meaning ? concat(meaning, " (", name, ')') : Library::describe(status);
}

static bool initialize(const Driver &cu) {
  CUresult status = cu.cuInit.unchecked(0);
  if (status == CUDA_ERROR_NO_DEVICE) {
    const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw RunError("the NVIDIA driver finds no GPU",
                   visible ? concat(" (CUDA_VISIBLE_DEVICES is '", visible, "')") : "");
  }
  cu.cuInit.check(status);

  // Within a major version, an older driver runs what a newer toolkit has built.
  int version = 0;
  cu.cuDriverGetVersion(&version);
  if (version / 1000 < CUDA_VERSION / 1000)
    cu.refuse(concat("supports CUDA ", version / 1000, '.', version % 1000 / 10, ", but CUDA ",
                     CUDA_VERSION / 1000, " is needed"));
  return true;
}

const Driver &driver() {
  static const Driver cu;
  [[maybe_unused]] static const bool isReady = initialize(cu);
  return cu;
}

} // namespace trainc::runtime::cuda
