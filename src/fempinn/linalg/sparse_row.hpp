// The two sparse operations, and the arithmetic of one row of each. Rows are independent of each other.
#pragma once

#include <cstdint>

#include <fempinn/core/portable.hpp>
#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

struct Operation;

/// y[b, row, c] = the sum over the row's entries k of weights[k] x[b, columns[k], c].
///
/// Inputs: x [B, columns, C]; int32 starts [rows + 1]; int32 columns [K]; weights [K] of x's type; then the same three
/// tables of the transpose, which only the derivative reads. Output: [B, rows, C].
extern const Operation sparse_product_operation;

/// y[b, row, i] = addend[b, row, i] + the sum over the row's blocks k, and j, of blocks[k, j, i] x[b, columns[k], j].
///
/// Inputs: x [B, columns, W]; int32 starts [rows + 1]; int32 columns [K]; blocks [K + 1, W, H] of x's type; and, if
/// there is a fifth, the addend. Output: [B, rows, H]. H and W are 3 or 6. The spare block at the end lets a kernel
/// load whole vectors.
extern const Operation block_product_operation;

/// Compressed rows: row r has the entries from starts[r] to starts[r + 1].
template <class Real>
struct SparseRows {
  const std::int32_t* starts;
  const std::int32_t* columns;
  const Real* values;
};

/// One value of sparse_product. `x` points at x[b, 0, c].
template <class Sum, class Real>
FEMPINN_PORTABLE Real sparse_row(const SparseRows<Real>& matrix, Index row, const Real* x, Index channels) {
  Sum sum = 0;
  for (Index k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
    sum += static_cast<Sum>(matrix.values[k]) * x[matrix.columns[k] * channels];
  }
  return static_cast<Real>(sum);
}

/// Value i of one row of block_product. `x` points at x[b, 0, 0].
template <class Sum, class Real>
FEMPINN_PORTABLE Real block_row(const SparseRows<Real>& matrix, int height, int width, Index row, int i, const Real* x,
                                Real addend) {
  Sum sum = 0;
  for (Index k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
    const Real* block = matrix.values + k * width * height;
    const Real* operand = x + static_cast<Index>(matrix.columns[k]) * width;
    for (int j = 0; j < width; ++j) sum += static_cast<Sum>(block[j * height + i]) * operand[j];
  }
  return static_cast<Real>(sum + addend);
}

}  // namespace fempinn::detail
