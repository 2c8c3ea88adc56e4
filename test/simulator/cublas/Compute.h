// Runs a product on the device's memory.
#pragma once

#include "test/simulator/cublas/Problem.h"
#include "test/simulator/numerics/Operands.h"

namespace trainc::simulator::cublas {

/// Alpha or beta. One from the host is read at the call, and one on the device when the work runs.
struct Scalar {
  float value = 0;
  const void *deviceAddress = nullptr;
};

struct Call {
  Problem problem;
  Extras extras;
  Scalar alpha;
  Scalar beta;
  const void *a = nullptr;
  const void *b = nullptr;
  const void *c = nullptr;
  void *d = nullptr;
};

numerics::Region regionOf(const Matrix &matrix, const void *address, std::string name);
numerics::Region biasRegion(const Call &call);

/// The size of the scales of a factor that has `outer` vectors of `k` elements.
int64_t scaleBytes(cublasLtMatmulMatrixScale_t mode, int64_t outer, int64_t k);

void compute(const Call &call, Memory &memory);

} // namespace trainc::simulator::cublas
