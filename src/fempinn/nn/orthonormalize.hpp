// The QR step that SOAP refreshes its bases with.
#pragma once

#include <cmath>

#include <fempinn/autodiff/operation.hpp>
#include <fempinn/core/portable.hpp>

namespace fempinn::detail {

/// For each matrix of [B, n, n], whose rows must be independent: puts the rows in order of falling length, and makes
/// them orthonormal in that order by modified Gram-Schmidt in float64. It has no derivative.
Tensor orthonormalize(const Tensor& matrices);

/// A kernel calls the functions below in their order, on float64 scratch `work` [n, n] for each matrix. Within each
/// round the rows are independent, so each may have a thread:
///
///     row_product for each row; place_row for each row; for each pivot, project_row for each later row;
///     normalize_row for each row
extern const Operation orthonormalize_operation;

template <class Real>
FEMPINN_PORTABLE double row_product(const Real* a, const Real* b, Index n) {
  double product = 0;
  for (Index k = 0; k < n; ++k) product += static_cast<double>(a[k]) * static_cast<double>(b[k]);
  return product;
}

/// `lengths` [n] holds the row_product of each row with itself. Equal ones keep their order, and NaN goes first.
template <class Real>
FEMPINN_PORTABLE void place_row(const Real* matrix, const double* lengths, Index n, Index row, double* work) {
  const auto key = [&](Index k) { return lengths[k] >= 0 ? lengths[k] : HUGE_VAL; };
  Index place = 0;
  for (Index other = 0; other < n; ++other) place += key(other) > key(row) || (key(other) == key(row) && other < row);
  for (Index k = 0; k < n; ++k) work[place * n + k] = matrix[row * n + k];
}

FEMPINN_PORTABLE void project_row(double* work, Index n, Index pivot, Index row) {
  const double* along = work + pivot * n;
  double* values = work + row * n;
  double product = 0, length = 0;
  for (Index k = 0; k < n; ++k) {
    product += values[k] * along[k];
    length += along[k] * along[k];
  }
  const double share = product / length;
  for (Index k = 0; k < n; ++k) values[k] -= share * along[k];
}

template <class Real>
FEMPINN_PORTABLE void normalize_row(const double* work, Index n, Index row, Real* result) {
  const double* values = work + row * n;
  const double scale = 1 / std::sqrt(row_product(values, values, n));
  for (Index k = 0; k < n; ++k) result[row * n + k] = static_cast<Real>(scale * values[k]);
}

}  // namespace fempinn::detail
