// The product of two f32 matrices.
#pragma once

#include <cstdint>

namespace trainc::simulator::numerics {

struct MatrixView {
  const float *data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t rowStride = 0;
  int64_t columnStride = 1;

  static MatrixView rowMajor(const float *data, int64_t rows, int64_t columns) {
    return {data, rows, columns, columns, 1};
  }
  float at(int64_t row, int64_t column) const {
    return data[row * rowStride + column * columnStride];
  }
  MatrixView transposed() const { return {data, columns, rows, columnStride, rowStride}; }
  MatrixView rowRange(int64_t first, int64_t count) const {
    return {data + first * rowStride, count, columns, rowStride, columnStride};
  }
  MatrixView columnRange(int64_t first, int64_t count) const {
    return transposed().rowRange(first, count).transposed();
  }
};

/// Writes the product as a packed row-major matrix. Each element is one chain of multiply-adds.
void multiply(MatrixView lhs, MatrixView rhs, float *result);

} // namespace trainc::simulator::numerics
