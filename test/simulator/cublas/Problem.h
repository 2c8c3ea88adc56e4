// A product as its descriptors state it: D = sD (alpha sA sB op(A) op(B) + beta sC C + bias).
#pragma once

#include "test/simulator/numerics/Formats.h"

#include <cublasLt.h>

#include <optional>
#include <string>

namespace trainc::simulator::cublas {

using numerics::Format;

/// Column-major, and as it is stored: before any transposition.
struct Matrix {
  Format format = Format::F32;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading = 0;
  int64_t batches = 1;
  int64_t batchStride = 0;

  bool operator==(const Matrix &) const = default;
};

/// A or B.
struct Factor : Matrix {
  bool transposed = false;
  cublasLtMatmulMatrixScale_t scaleMode = CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;

  bool operator==(const Factor &) const = default;
};

/// All that an algorithm is chosen for.
struct Problem {
  Factor a;
  Factor b;
  Matrix c;
  Matrix d;
  std::optional<Format> bias;
  int64_t biasBatchStride = 0;
  bool tf32 = false;
  bool fastAccumulation = false;
  /// Where alpha and beta are.
  bool deviceScalars = false;

  int64_t m() const { return d.rows; }
  int64_t n() const { return d.columns; }
  int64_t k() const { return a.transposed ? a.rows : a.columns; }
  bool operator==(const Problem &) const = default;
};

/// The device addresses in an operation's descriptor. Each may be null.
struct Extras {
  const void *bias = nullptr;
  const void *scaleA = nullptr;
  const void *scaleB = nullptr;
  const void *scaleC = nullptr;
  const void *scaleD = nullptr;
  void *amaxD = nullptr;
};

/// Why cuBLASLt has no algorithm.
struct Refusal {
  cublasStatus_t status;
  std::string reason;
};

/// Throws a `Refusal` for what cuBLAS 13.1.0 refuses on this device, or is known to get wrong.
Problem readProblem(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d);

Extras readExtras(cublasLtMatmulDesc_t operation);

} // namespace trainc::simulator::cublas
