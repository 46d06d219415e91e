// What the geometry and the material say about a stiffness matrix before any of it is computed.
#pragma once

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

struct Difficulty {
  /// Roughly the root of K's condition number: the factor by which the energy norm magnifies a displacement's rounding.
  double rounding_gain;
  /// Roughly the condition number of K times one multigrid cycle.
  double cycle_condition;

  /// Roughly the relative error, in the energy norm, of a displacement that is right but for rounding to float32.
  double float32_error() const { return 0x1p-24 * rounding_gain; }
};

Difficulty difficulty_of(const Mesh& mesh, double largest_poisson);

}  // namespace fempinn::detail
