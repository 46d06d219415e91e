// What the geometry and the material say about a stiffness matrix before any of it is computed.
#pragma once

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

struct Difficulty {
  /// Roughly the root of K's condition number. Rounding a displacement by one part gives so many in the energy norm.
  double rounding_gain;
  /// Roughly the condition number of K times one multigrid cycle.
  double cycle_condition;
};

Difficulty difficulty_of(const Body& body);

}  // namespace fempinn::detail
