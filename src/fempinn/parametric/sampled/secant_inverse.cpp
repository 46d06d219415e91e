#include <fempinn/parametric/sampled/secant_inverse.hpp>

#include <algorithm>

namespace fempinn::detail {

SecantInverse::SecantInverse(Index size) : steps_(size, memory), falls_(size, memory) {
  factor_.factorise(Eigen::VectorXf::Zero(packed_size(size)), size);
}

bool SecantInverse::reset(const Eigen::VectorXf& packed, double shift_share) {
  const Index size = steps_.rows(), last = divide_up<Index>(size, 4);
  double diagonal = 0;
  for (Index k = 1; k <= last; ++k)
    diagonal += std::abs(packed[packed.size() - packed_size(k)]) / static_cast<double>(last);
  count_ = 0;
  is_doubtful_ = !factor_.factorise(packed, size, shift_share * diagonal);
  if (!is_doubtful_) return true;
  double shift = std::max(shift_share, 1e-4) * diagonal;
  for (int attempt = 0; attempt < 12; ++attempt) {
    shift *= 2.5;
    // With that shift it may be only just positive, which would make for a very long step.
    if (factor_.factorise(packed, size, shift)) return factor_.factorise(packed, size, 1.5 * shift);
  }
  return false;
}

void SecantInverse::update(const DenseVector& step, const DenseVector& fall) {
  const double curvature = step.dot(fall);
  if (!(curvature > 0)) return;
  steps_.col(count_ % memory) = step;
  falls_.col(count_ % memory) = fall;
  curvatures_[count_++ % memory] = curvature;
}

void SecantInverse::solve(DenseVector& values) {
  std::array<double, memory> parts{};
  const Index oldest = std::max<Index>(0, count_ - memory);
  for (Index k = count_ - 1; k >= oldest; --k) {
    parts[k % memory] = steps_.col(k % memory).dot(values) / curvatures_[k % memory];
    values -= parts[k % memory] * falls_.col(k % memory);
  }
  factor_.solve(values);
  for (Index k = oldest; k < count_; ++k) {
    values +=
        (parts[k % memory] - falls_.col(k % memory).dot(values) / curvatures_[k % memory]) * steps_.col(k % memory);
  }
}

}  // namespace fempinn::detail
