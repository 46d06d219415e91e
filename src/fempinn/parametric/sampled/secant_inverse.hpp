#pragma once

#include <fempinn/parametric/dense_factor.hpp>

namespace fempinn::detail {

/// The inverse of an approximate stiffness, which the latest steps correct as in limited-memory BFGS. Only its
/// constructor allocates.
class SecantInverse {
 public:
  explicit SecantInverse(Index size);

  /// Starts afresh from the last rows and columns of a packed matrix. It adds a share of the last diagonal entries to
  /// the diagonal, and more if that does not make it positive definite. It returns false if nothing does.
  bool reset(const Eigen::VectorXf& packed, double shift_share);
  /// Whether `reset` needed a larger shift, in which case the steps may be far too short.
  bool is_doubtful() const { return is_doubtful_; }
  /// Learns that this step has lowered the residual by so much.
  void update(const DenseVector& step, const DenseVector& fall);
  /// Replaces a residual by its step.
  void solve(DenseVector& values);
  const DenseFactor<float>& factor() const { return factor_; }

 private:
  static constexpr Index memory = 16;

  DenseFactor<float> factor_;
  DenseMatrix steps_, falls_;
  std::array<double, memory> curvatures_{};
  Index count_ = 0;
  bool is_doubtful_ = false;
};

}  // namespace fempinn::detail
