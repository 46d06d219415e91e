#pragma once

#include <vector>

#include <fempinn/fem/element_matrices.hpp>
#include <fempinn/fem/film.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

/// Bounds from below the least eigenvalue of an element's stiffness, its rigid motions aside. A Cholesky factorisation
/// proves a guess, and the guess for one element starts from what held for those before.
class SoftestMode {
 public:
  /// It is 0 for an element whose stiffness is singular in float64.
  double lower_bound(const ElementMatrices& stiffness, const ElementNodes& nodes);

 private:
  double share_ = 0.125;  ///< The guess, as a share of the mean of the diagonal.
  std::vector<double> factor_;
};

/// Bounds from below the least eigenvalue of the matrix of a face with `size` nodes.
double least_eigenvalue_bound(const FaceMass& mass, int size);

/// [E]: one over SoftestMode::lower_bound, rounded up.
void measure_flexibilities(const Body& body, int threads, std::span<float> flexibilities);

}  // namespace fempinn::detail
