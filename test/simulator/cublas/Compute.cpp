#include "test/simulator/cublas/Compute.h"

#include "test/simulator/numerics/Product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace trainc::simulator::cublas {
namespace {

using numerics::MatrixView;

int64_t divideUp(int64_t size, int64_t divisor) { return (size + divisor - 1) / divisor; }

/// The number of elements along k that share a scale.
int64_t blockLength(cublasLtMatmulMatrixScale_t mode, int64_t k) {
  switch (mode) {
  case CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0:
    return 32;
  case CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F:
  case CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F:
    return 128;
  default:
    return k;
  }
}

/// The number of blocks along k, rounded up to a multiple of 4.
int64_t paddedBlocks(cublasLtMatmulMatrixScale_t mode, int64_t k) {
  return divideUp(k, 4 * blockLength(mode, k)) * 4;
}

float floatAt(const std::byte *memory, int64_t index) {
  float value;
  std::memcpy(&value, memory + index * sizeof value, sizeof value);
  return value;
}

float readFloat(Memory &memory, const void *address, float otherwise, std::string_view what) {
  return address ? floatAt(memory.read(address, sizeof(float), what), 0) : otherwise;
}

/// The scales of the rows of op(A), or of the columns of op(B).
class Scales {
public:
  Scales(const Factor &factor, const void *address, int64_t outer, int64_t k, Memory &memory)
      : mode(factor.scaleMode), outer(outer), blocks(paddedBlocks(mode, k)),
        data(address ? memory.read(address, scaleBytes(mode, outer, k), "a scale") : nullptr) {}

  std::vector<float> ofBlock(int64_t block) const {
    std::vector<float> scales(outer, 1);
    if (data)
      for (int64_t i = 0; i < outer; ++i)
        scales[i] = at(i, block);
    return scales;
  }

private:
  float at(int64_t i, int64_t block) const {
    switch (mode) {
    case CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F:
      return floatAt(data, i);
    case CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F:
      return floatAt(data, block * outer + i);
    case CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F:
      return floatAt(data, i / 128 * blocks + block);
    case CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0: {
      int64_t tile = (i / 128 * blocks + block / 4 * 4) * 128;
      int exponent = int(data[tile + i % 32 * 16 + i % 128 / 32 * 4 + block % 4]);
      return exponent == 255 ? std::numeric_limits<float>::quiet_NaN()
                             : std::ldexp(1.0f, exponent - 127);
    }
    default:
      return floatAt(data, 0);
    }
  }

  cublasLtMatmulMatrixScale_t mode;
  int64_t outer;
  int64_t blocks;
  const std::byte *data;
};

int64_t columnOffset(const Matrix &matrix, int64_t batch, int64_t column) {
  return (batch * matrix.batchStride + column * matrix.leading) * sizeOf(matrix.format);
}

/// One matrix of a batch in f32, column after column.
std::vector<float> widen(const Matrix &matrix, const std::byte *data, int64_t batch) {
  std::vector<float> values(matrix.rows * matrix.columns);
  for (int64_t column = 0; column < matrix.columns; ++column)
    load(matrix.format, data + columnOffset(matrix, batch, column),
         std::span(values).subspan(column * matrix.rows, matrix.rows));
  return values;
}

MatrixView viewOperation(const Factor &factor, const std::vector<float> &values) {
  auto columns = MatrixView::rowMajor(values.data(), factor.columns, factor.rows);
  return factor.transposed ? columns : columns.transposed();
}

/// sA sB op(A) op(B), column after column.
std::vector<float> scaledProduct(const Problem &problem, MatrixView a, MatrixView b,
                                 const Scales &scalesA, const Scales &scalesB) {
  int64_t m = problem.m();
  int64_t n = problem.n();
  std::vector<float> sums(m * n);
  if (!isEightBit(problem.a.format)) {
    multiply(b.transposed(), a.transposed(), sums.data());
    return sums;
  }
  std::vector<float> part(m * n);
  int64_t length = blockLength(problem.a.scaleMode, problem.k());
  for (int64_t first = 0; first < problem.k(); first += length) {
    int64_t count = std::min(length, problem.k() - first);
    multiply(b.rowRange(first, count).transposed(), a.columnRange(first, count).transposed(),
             part.data());
    std::vector<float> ofRows = scalesA.ofBlock(first / length);
    std::vector<float> ofColumns = scalesB.ofBlock(first / length);
    for (int64_t j = 0; j < n; ++j)
      for (int64_t i = 0; i < m; ++i)
        sums[j * m + i] += part[j * m + i] * (ofRows[i] * ofColumns[j]);
  }
  return sums;
}

const std::byte *view(Memory &memory, const numerics::Region &region) {
  return memory.read(region.address, region.extent(), region.name);
}

void addBias(const Call &call, int64_t batch, Memory &memory, std::vector<float> &result) {
  Format format = *call.problem.bias;
  std::vector<float> bias(call.problem.m());
  int64_t offset = batch * call.problem.biasBatchStride * sizeOf(format);
  load(format, view(memory, biasRegion(call)) + offset, bias);
  for (size_t column = 0; column < result.size(); column += bias.size())
    for (size_t i = 0; i < bias.size(); ++i)
      result[column + i] += bias[i];
}

} // namespace

numerics::Region regionOf(const Matrix &matrix, const void *address, std::string name) {
  int64_t size = sizeOf(matrix.format);
  return {std::move(name),
          address,
          matrix.rows * size,
          {{matrix.columns, matrix.leading * size}, {matrix.batches, matrix.batchStride * size}}};
}

numerics::Region biasRegion(const Call &call) {
  const Problem &problem = call.problem;
  Matrix bias{*problem.bias, problem.m(),       1,
              problem.m(),   problem.d.batches, problem.biasBatchStride};
  return regionOf(bias, call.extras.bias, "the bias");
}

int64_t scaleBytes(cublasLtMatmulMatrixScale_t mode, int64_t outer, int64_t k) {
  switch (mode) {
  case CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F:
    return 4 * outer;
  case CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F:
    return 4 * outer * divideUp(k, 128);
  case CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F:
    return 4 * divideUp(outer, 128) * paddedBlocks(mode, k);
  case CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0:
    return 128 * divideUp(outer, 128) * paddedBlocks(mode, k);
  default:
    return 4;
  }
}

void compute(const Call &call, Memory &memory) {
  const Problem &problem = call.problem;
  float alpha = readFloat(memory, call.alpha.deviceAddress, call.alpha.value, "alpha");
  float beta = readFloat(memory, call.beta.deviceAddress, call.beta.value, "beta");
  float scaleD = readFloat(memory, call.extras.scaleD, 1, "the scale of D");
  Scales scalesA(problem.a, call.extras.scaleA, problem.m(), problem.k(), memory);
  Scales scalesB(problem.b, call.extras.scaleB, problem.n(), problem.k(), memory);
  const std::byte *a = view(memory, regionOf(problem.a, call.a, "A"));
  const std::byte *b = view(memory, regionOf(problem.b, call.b, "B"));
  const std::byte *c = beta != 0 ? view(memory, regionOf(problem.c, call.c, "C")) : nullptr;
  std::byte *d = memory.write(call.d, regionOf(problem.d, call.d, "D").extent(), "D");

  float amax = 0;
  for (int64_t batch = 0; batch < problem.d.batches; ++batch) {
    std::vector<float> valuesA = widen(problem.a, a, batch);
    std::vector<float> valuesB = widen(problem.b, b, batch);
    if (problem.tf32) {
      numerics::roundToTf32(valuesA);
      numerics::roundToTf32(valuesB);
    }
    std::vector<float> result = scaledProduct(problem, viewOperation(problem.a, valuesA),
                                              viewOperation(problem.b, valuesB), scalesA, scalesB);
    for (float &value : result)
      value *= alpha;
    if (c)
      std::ranges::transform(widen(problem.c, c, batch), result, result.begin(),
                             [&](float addend, float sum) { return std::fma(beta, addend, sum); });
    if (problem.bias)
      addBias(call, batch, memory, result);
    if (isEightBit(problem.d.format)) {
      for (float &value : result) {
        amax = std::max(amax, std::abs(value));
        value *= scaleD;
      }
    }
    for (int64_t column = 0; column < problem.n(); ++column)
      store(problem.d.format, std::span(result).subspan(column * problem.m(), problem.m()),
            d + columnOffset(problem.d, batch, column));
  }
  if (call.extras.amaxD)
    std::memcpy(memory.write(call.extras.amaxD, sizeof amax, "the amax of D"), &amax, sizeof amax);
}

} // namespace trainc::simulator::cublas
