#pragma once

#include <fempinn/core/small_vector.hpp>

namespace fempinn::detail {

/// Hooke's law, by Lame's constants.
template <class Real>
struct Isotropic {
  Real lambda, mu;

  template <class Factor>
  FEMPINN_PORTABLE Isotropic times(const Factor& factor) const {
    return {factor * lambda, factor * mu};
  }

  FEMPINN_PORTABLE Voigt<Real> stress(const Voigt<Real>& strain) const {
    const Real pressure = lambda * trace(strain), twice_mu = mu + mu;
    return {pressure + twice_mu * strain[0],
            pressure + twice_mu * strain[1],
            pressure + twice_mu * strain[2],
            mu * strain[3],
            mu * strain[4],
            mu * strain[5]};
  }
};

/// The material with a Young's modulus of one.
inline Isotropic<double> unit_material(double poisson) {
  return {poisson / ((1 + poisson) * (1 - 2 * poisson)), 0.5 / (1 + poisson)};
}

}  // namespace fempinn::detail
