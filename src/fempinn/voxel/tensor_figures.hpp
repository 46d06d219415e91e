#pragma once

#include <fempinn/case/effective_tensor.hpp>

namespace fempinn::detail {

/// What is added to a tensor before its gap is measured, since a porous cell may have no stiffness in some direction.
inline double gap_floor(double softest, double stiffest, double tolerance) {
  return 1e-6 * softest + 1e-12 / tolerance * stiffest;
}

/// Sets the gap and the engineering constants of a tensor that has its value and its bounds.
void add_figures(EffectiveTensor& tensor, double floor);

}  // namespace fempinn::detail
