#pragma once

#include <fempinn/parametric/sampled/part.hpp>
#include <fempinn/parametric/sampled/sampled_basis.hpp>

namespace fempinn::detail {

/// The tangent stiffness between the modes, from a product with each of them. A linear problem sums it over all
/// elements, and one at large deformation over the basis' own.
class ProjectedStiffness {
 public:
  /// The first three are borrowed. The engine has to be bound before `compute`.
  ProjectedStiffness(Engine& engine, const Domain& domain, const SampledBasis& basis, DType dtype);

  /// [n, n]. It allocates only on its first call.
  const DenseMatrix& compute(PointScope& scope, const DenseVector& coordinates);

 private:
  static constexpr Index chunk = 8;

  Engine& engine_;
  Part part_;
  Variable coordinates_, displacement_, numbers_, columns_;
  Program displace_, multiply_;
  DenseMatrix matrix_;
};

}  // namespace fempinn::detail
