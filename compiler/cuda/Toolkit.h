// The parts of NVIDIA's toolkit that the compiler needs.
#pragma once

#include "llvm/Support/Error.h"

#include <string>

namespace trainc::cuda {

struct Toolkit {
  std::string ptxas, fatbinary, libdevice;
};

/// Looks in CUDA_HOME or CUDA_PATH if one is set. Otherwise it takes the toolkit that trainc was
/// built with, that of the ptxas on the PATH, or that in /usr/local/cuda.
llvm::Expected<Toolkit> findToolkit();

/// A fat binary with `ptx`, and the cubin that ptxas makes of it.
llvm::Expected<std::string> assemble(const Toolkit &toolkit, llvm::StringRef ptx, int64_t arch);

} // namespace trainc::cuda
