#pragma once

#include <fempinn/physics/material.hpp>

namespace fempinn {

/// W = mu/2 (I1 - 3) - mu ln J + lambda/2 (ln J)^2
struct NeoHookean {
  static constexpr const char* name = "neo-hookean";

  template <class Real>
  Real energy(const Invariants<Real>& c, const Real& lambda, const Real& mu) const {
    return mu * (c.i1 / 2 - c.log_j) + lambda / 2 * c.log_j * c.log_j;
  }
};

}  // namespace fempinn
