#pragma once

#include <fempinn/parametric/dense.hpp>

namespace fempinn::detail {

/// A weight for each measurement, in inverse proportion to its likely noise.
///
/// The variance is taken to have three parts: one in proportion to the square of the measured value, one to the square
/// of its output's scale, and one that is the same for all outputs. Their mix is that of the greatest restricted
/// likelihood, for a fit that is linear about the given one. It is the second part alone unless the misses show
/// otherwise.
DenseVector likeliest_weights(const DenseVector& measured, const DenseVector& scales, const DenseVector& misses,
                              const DenseMatrix& jacobian);

}  // namespace fempinn::detail
