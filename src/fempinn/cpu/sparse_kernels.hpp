#pragma once

#include <fempinn/linalg/sparse_row.hpp>

namespace fempinn::detail::cpu {

/// The arguments of sparse_product or block_product.
template <class Real>
struct SparseProduct {
  SparseRows<Real> matrix;
  const Real* x;
  const Real* addend;  ///< Or null.
  Real* y;
  Index batch, rows, columns;
  int height, width;  ///< The last extents of y and x.
};

/// Each computes the rows [begin, end) for the whole batch.
void sparse_product_rows(const SparseProduct<float>& product, Index begin, Index end);
void sparse_product_rows(const SparseProduct<double>& product, Index begin, Index end);
void block_product_rows(const SparseProduct<float>& product, Index begin, Index end);
void block_product_rows(const SparseProduct<double>& product, Index begin, Index end);

}  // namespace fempinn::detail::cpu
