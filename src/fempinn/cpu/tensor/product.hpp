// A register-tiled matrix product on one thread.
#pragma once

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

template <class Real>
struct MatrixView {
  const Real* values;
  Index row_stride, column_stride = 1;

  MatrixView from(Index row, Index column) const {
    return {values + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  MatrixView transposed() const { return {values, column_stride, row_stride}; }
};

/// result [rows, columns] = left [rows, depth] times right [depth, columns].
template <class Real>
struct Product {
  MatrixView<Real> left, right;
  Real* result;
  Index result_stride;
  Index rows, columns, depth;
  bool adds = false;  ///< Whether the product is added to what the result holds.
};

/// Every value is summed in the same order, whatever its place and the numbers of rows and columns. So a product may
/// be cut along those two in any way, and give the same bits.
void multiply(const Product<float>& product);
void multiply(const Product<double>& product);

}  // namespace fempinn::detail::cpu
