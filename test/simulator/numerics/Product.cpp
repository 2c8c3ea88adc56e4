#include "test/simulator/numerics/Product.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace trainc::simulator::numerics {
namespace {

/// A tile of sums fills 12 of AVX2's 16 registers.
constexpr int64_t tileRows = 6;
constexpr int64_t tileColumns = 16;
using TileRow = float __attribute__((ext_vector_type(tileColumns)));

/// Cuts the columns into panels of `width`, each packed row by row and filled up with zeros.
std::vector<float> packPanels(MatrixView matrix, int64_t width) {
  int64_t panels = (matrix.columns + width - 1) / width;
  std::vector<float> packed(panels * width * matrix.rows);
  for (int64_t first = 0; first < matrix.columns; first += width) {
    float *panel = packed.data() + first * matrix.rows;
    int64_t columns = std::min(width, matrix.columns - first);
    for (int64_t row = 0; row < matrix.rows; ++row)
      for (int64_t column = 0; column < columns; ++column)
        panel[row * width + column] = matrix.at(row, first + column);
  }
  return packed;
}

void multiplyTile(const float *lhs, const float *rhs, int64_t depth, float *tile) {
  TileRow sums[tileRows] = {};
  for (int64_t k = 0; k < depth; ++k) {
    TileRow factors;
    std::memcpy(&factors, rhs + k * tileColumns, sizeof factors);
#pragma unroll
    for (int64_t row = 0; row < tileRows; ++row)
      sums[row] = __builtin_elementwise_fma(TileRow(lhs[k * tileRows + row]), factors, sums[row]);
  }
  std::memcpy(tile, sums, sizeof sums);
}

} // namespace

void multiply(MatrixView lhs, MatrixView rhs, float *result) {
  int64_t depth = lhs.columns;
  std::vector<float> left = packPanels(lhs.transposed(), tileRows);
  std::vector<float> right = packPanels(rhs, tileColumns);
  for (int64_t column = 0; column < rhs.columns; column += tileColumns) {
    int64_t width = std::min(tileColumns, rhs.columns - column);
    for (int64_t row = 0; row < lhs.rows; row += tileRows) {
      float tile[tileRows * tileColumns];
      multiplyTile(&left[row * depth], &right[column * depth], depth, tile);
      for (int64_t i = 0; i < std::min(tileRows, lhs.rows - row); ++i)
        std::copy_n(&tile[i * tileColumns], width, &result[(row + i) * rhs.columns + column]);
    }
  }
}

} // namespace trainc::simulator::numerics
