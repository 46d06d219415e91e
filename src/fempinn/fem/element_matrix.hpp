// Element matrices on the host, in float64, for a Young's modulus of one.
#pragma once

#include <array>

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

/// [24, 24] and symmetric. The row of a corner's displacement along an axis is 3 corner + axis.
using ElementMatrix = std::array<double, 576>;

ElementMatrix element_stiffness(const Mesh& mesh, Index element, double poisson, const ElementRule& rule);

/// Whether one element is a shifted copy of another, as in a regular block. If so, its matrices are the other's to
/// about twelve digits, which is enough for a preconditioner.
bool is_shifted_copy(const Body& body, Index element, Index other);

/// Bounds from below the least eigenvalue of an element's stiffness, its rigid motions aside. A Cholesky factorisation
/// proves a guess, and the guess for one element starts from what held for the one before.
class SoftestMode {
 public:
  /// It is 0 for an element whose stiffness is singular in float64.
  double lower_bound(const Body& body, Index element);

 private:
  double share_ = 0.125;  ///< Of the mean of the diagonal.
};

/// The integral of grad u : grad v, which is the vector Laplacian.
ElementMatrix element_laplacian(const Mesh& mesh, Index element, int gauss_order);

/// The inverse of the stiffness of the nine incompatible modes: its lower triangle, row by row.
std::array<double, 45> incompatible_compliance(const Mesh& mesh, Index element, double poisson, int gauss_order);

}  // namespace fempinn::detail
