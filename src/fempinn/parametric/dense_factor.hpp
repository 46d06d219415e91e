#pragma once

#include <fempinn/parametric/dense.hpp>

namespace fempinn::detail {

/// A Cholesky factor in float or double. Unlike Eigen's, it uses the processor's wide vectors, and allocates nothing
/// for a size that it has met.
template <class Real>
class DenseFactor {
 public:
  using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

  /// Factorises the last `size` rows and columns of a packed matrix, plus `shift` times the identity. It returns false
  /// if that is not positive definite.
  bool factorise(const Eigen::Ref<const Vector>& packed, Index size, double shift = 0);
  /// Replaces forces by the solution.
  void solve(Eigen::Ref<DenseVector> values);
  /// The energy norm of what a solution would lose if its last `count` unknowns were held at zero.
  double tail_norm(const Eigen::Ref<const DenseVector>& solution, Index count) const;

 private:
  /// It has some rows and columns more than the factor, so that all tiles are whole.
  Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic> lower_;
  Vector values_;
};

extern template class DenseFactor<float>;
extern template class DenseFactor<double>;

}  // namespace fempinn::detail
