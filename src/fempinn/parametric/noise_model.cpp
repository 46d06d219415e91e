#include <fempinn/parametric/noise_model.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include <Eigen/Cholesky>

namespace fempinn::detail {
namespace {

/// Chance lowers the deviance this far in under one fit of a hundred, since a mix has two free shares.
constexpr double least_evidence = 10;
constexpr std::array shares{0.0, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0};

/// Minus twice the logarithm of the restricted likelihood, but for a constant. The weights' common factor cancels.
double deviance(const DenseVector& weights, const DenseVector& misses, const DenseMatrix& jacobian) {
  const DenseMatrix slopes = weights.asDiagonal() * jacobian;
  const DenseVector residual = weights.cwiseProduct(misses);
  DenseMatrix normal = slopes.transpose() * slopes;
  normal.diagonal().array() += 1e-12 * normal.trace();
  const Eigen::LLT<DenseMatrix> factor(normal);
  const DenseVector step = factor.solve(DenseVector(slopes.transpose() * residual));
  const auto freedom = static_cast<double>(slopes.rows() - slopes.cols());
  return freedom * std::log((residual - slopes * step).squaredNorm()) - 2 * weights.array().log().sum() +
         2 * factor.matrixLLT().diagonal().array().log().sum();
}

}  // namespace

DenseVector likeliest_weights(const DenseVector& measured, const DenseVector& scales, const DenseVector& misses,
                              const DenseMatrix& jacobian) {
  DenseVector best = scales.cwiseInverse();
  if (jacobian.rows() < 2 * jacobian.cols() + 2) return best;
  double least = deviance(best, misses, jacobian) - least_evidence;
  const double largest = scales.maxCoeff();
  for (const double of_value : shares) {
    for (const double of_output : shares) {
      for (const double of_all : shares) {
        if (std::max({of_value, of_output, of_all}) < 1 || of_output + of_all == 0) continue;
        const DenseVector weights =
            (of_value * measured.array().square() + of_output * scales.array().square() + of_all * largest * largest)
                .rsqrt();
        const double own = deviance(weights, misses, jacobian);
        if (!(own < least)) continue;
        least = own;
        best = weights;
      }
    }
  }
  return best;
}

}  // namespace fempinn::detail
