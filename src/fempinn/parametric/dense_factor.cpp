#include <fempinn/parametric/dense_factor.hpp>

#include <cmath>
#include <cstring>

#include <fempinn/linalg/lanes.hpp>

namespace fempinn::detail {
namespace {

using EightFloats = float __attribute__((vector_size(32)));

/// The factorisation takes so many columns at a time, in tiles of two vectors a column.
constexpr int panel_columns = 4, most_tile_rows = 16;

/// Subtracts from the panel that starts at the diagonal entry `first` its products with the columns before it.
template <class Lanes, class Real>
FEMPINN_PORTABLE void subtract_earlier(Real* lower, Index stride, Index size, Index first) {
  constexpr Index lanes = sizeof(Lanes) / sizeof(Real);
  const auto load = [](const Real* values) {
    Lanes vector;
    std::memcpy(&vector, values, sizeof vector);
    return vector;
  };
  for (Index row = first; row < size; row += 2 * lanes) {
    Lanes sums[2 * panel_columns] = {};
    for (const Real* column = lower; column < lower + first * stride; column += stride) {
      const Lanes above = load(column + row), below = load(column + row + lanes);
      FEMPINN_UNROLL
      for (int k = 0; k < panel_columns; ++k) {
        sums[2 * k] += column[first + k] * above;
        sums[2 * k + 1] += column[first + k] * below;
      }
    }
    FEMPINN_UNROLL
    for (int k = 0; k < 2 * panel_columns; ++k) {
      Real* values = lower + (first + k / 2) * stride + row + lanes * (k % 2);
      const Lanes left = load(values) - sums[k];
      std::memcpy(values, &left, sizeof left);
    }
  }
}

FEMPINN_FMA_CLONES void update_panel(double* lower, Index stride, Index size, Index first) {
  subtract_earlier<FourDoubles>(lower, stride, size, first);
}

FEMPINN_FMA_CLONES void update_panel(float* lower, Index stride, Index size, Index first) {
  subtract_earlier<EightFloats>(lower, stride, size, first);
}

}  // namespace

template <class Real>
bool DenseFactor<Real>::factorise(const Eigen::Ref<const Vector>& packed, Index size, double shift) {
  const auto below = [&](Index row, Index column) { return lower_.col(column).segment(row, size - row); };
  if (values_.size() != size) lower_.setZero(size + most_tile_rows, size + panel_columns);
  values_.resize(size);
  for (Index first = 0; first < size; first += panel_columns) {
    const Index end = std::min(size, first + panel_columns);
    lower_.template block<panel_columns, panel_columns>(first, first).setZero();
    for (Index k = first; k < end; ++k) {
      below(k, k) = packed.tail(packed_size(size - k)).head(size - k);
      lower_(k, k) += static_cast<Real>(shift);
    }
    update_panel(lower_.data(), lower_.rows(), size, first);
    for (Index k = first; k < end; ++k) {
      for (Index earlier = first; earlier < k; ++earlier) below(k, k) -= lower_(k, earlier) * below(k, earlier);
      if (!(lower_(k, k) > 0)) return false;
      below(k, k) *= 1 / std::sqrt(lower_(k, k));
    }
  }
  return true;
}

template <class Real>
void DenseFactor<Real>::solve(Eigen::Ref<DenseVector> values) {
  const Index size = values.size();
  values_ = values.cast<Real>();
  for (Index k = 0; k < size; ++k) {
    values_[k] /= lower_(k, k);
    values_.tail(size - k - 1) -= values_[k] * lower_.col(k).segment(k + 1, size - k - 1);
  }
  for (Index k = size - 1; k >= 0; --k) {
    values_[k] =
        (values_[k] - lower_.col(k).segment(k + 1, size - k - 1).dot(values_.tail(size - k - 1))) / lower_(k, k);
  }
  values = values_.template cast<double>();
}

template <class Real>
double DenseFactor<Real>::tail_norm(const Eigen::Ref<const DenseVector>& solution, Index count) const {
  double sum = 0;
  for (Index k = solution.size() - count; k < solution.size(); ++k) {
    const Index length = solution.size() - k;
    sum += std::pow(lower_.col(k).segment(k, length).template cast<double>().dot(solution.tail(length)), 2);
  }
  return std::sqrt(sum);
}

template class DenseFactor<float>;
template class DenseFactor<double>;

}  // namespace fempinn::detail
