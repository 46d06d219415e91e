#pragma once

#include <fempinn/physics/material.hpp>

namespace fempinn {

/// W = lambda/2 (tr E)^2 + mu tr E^2, where E = (C - I) / 2. It suits large rotations with small strains, and
/// collapses once it is squeezed by 42%.
struct StVenantKirchhoff {
  static constexpr const char* name = "st-venant-kirchhoff";

  template <class Real>
  Real energy(const Invariants<Real>& c, const Real& lambda, const Real& mu) const {
    const Real trace = c.i1 / 2;
    return mu * (c.i1 - c.i2 / 2) + (lambda / 2 + mu) * trace * trace;
  }
};

}  // namespace fempinn
