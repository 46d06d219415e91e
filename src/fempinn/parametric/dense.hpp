// The small dense matrices of reduced models, on the host.
#pragma once

#include <span>

#include <Eigen/Core>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

using DenseMatrix = Eigen::MatrixXd;
using DenseVector = Eigen::VectorXd;

/// The values of a matrix, or of a run of them that has no gap.
auto span_of(auto&& matrix) { return std::span(matrix.data(), static_cast<std::size_t>(matrix.size())); }

struct Spectrum {
  DenseVector values;  ///< In descending order.
  DenseMatrix vectors;
};
/// The eigenvalues of a symmetric matrix that are over `least`, with their vectors.
Spectrum spectrum_of(const DenseMatrix& matrix, double least);

/// The right inverse of a matrix whose rows are independent.
DenseMatrix right_inverse(const DenseMatrix& matrix);

/// A packed matrix is the lower triangle of a symmetric one, column by column.
constexpr Index packed_size(Index rows) { return rows * (rows + 1) / 2; }
void pack(const DenseMatrix& matrix, Eigen::Ref<DenseVector> packed);
/// Returns v . A v, for a packed matrix A.
double packed_energy(const DenseVector& packed, const DenseVector& values);

}  // namespace fempinn::detail
