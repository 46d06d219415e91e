#pragma once

#include <fempinn/parametric/affine/basis.hpp>
#include <fempinn/parametric/dense_factor.hpp>
#include <fempinn/parametric/probed_fields.hpp>

namespace fempinn::detail {

/// Galerkin's solution in a reduced basis, and its error bound, in time that does not depend on the mesh. One thread
/// may use it at a time. It allocates only when the basis has changed, or on its first call.
class Projection {
 public:
  /// The terms and the basis are borrowed.
  Projection(const Problem& problem, const AffineTerms& terms, const ReducedBasis& basis);

  /// Finds the coordinates at a point, and returns the bound on their relative error in the energy norm. That is
  /// infinite where a term of the stiffness is not positive, since the proof needs each to be.
  double solve(std::span<const double> point);

  PointScope& scope() { return scope_; }
  const DenseVector& coordinates() const { return coordinates_; }
  /// The fields of the latest point. Only the values that the outputs read are right.
  SampleResult probe();

 private:
  bool set_coefficients(std::span<const double> point);
  double error_norm();
  void probe_stresses();

  const AffineTerms& terms_;
  const ReducedBasis& basis_;
  ProbedFields fields_;
  PointScope scope_;
  DenseVector moduli_, coordinates_, weights_;  ///< The coefficients of the stiffness, the modes and the residual.
  DenseMatrix stiffness_;
  DenseVector packed_;
  DenseFactor<double> factor_;
  DenseVector forces_, internal_, direction_, product_, displacement_rows_, reaction_rows_, stress_rows_;
};

}  // namespace fempinn::detail
