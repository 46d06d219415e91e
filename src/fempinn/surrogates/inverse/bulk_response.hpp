#pragma once

#include <span>
#include <vector>

namespace fempinn::detail {

/// How the displacements answer to the two unknowns that the whole body shares: the logarithm of the level of its
/// moduli, and its Poisson's ratio. All vectors are [S, N, 3] in units of the noise, and zero in the gaps.
class BulkResponse {
 public:
  struct Step {
    double level = 0;
    double poisson = 0;
    double gain = 0;  ///< The fall of the sum of the squared residuals that the step promises.
  };

  /// Each derivative is empty if its unknown is not fitted.
  BulkResponse(std::vector<double> by_level, std::vector<double> by_poisson);

  /// The Gauss-Newton step from the ratio `poisson`. Where the data say little, the ratio stays near the `stated` one.
  Step step(std::span<const double> residual, double poisson, double stated) const;
  /// Takes out of `values` all that a change of the two unknowns could explain.
  void project(std::span<double> values) const;

 private:
  std::vector<double> by_level_;
  std::vector<double> by_poisson_;  ///< It is made orthogonal to the other.
  double overlap_;                  ///< The multiple of `by_level_` that this took out of it.
};

}  // namespace fempinn::detail
