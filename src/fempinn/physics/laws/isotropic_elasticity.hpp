#pragma once

#include <fempinn/physics/law.hpp>

namespace fempinn::laws {

/// Hooke's law.
struct IsotropicElasticity {
  static constexpr const char* name = "linear";
  static constexpr Kinematics kinematics = Kinematics::small_strain;
  static constexpr std::array fields{"young", "poisson"};

  std::array<Symbol, 6> stress(const LawPoint& at) const {
    const Symbol &young = at.fields[0], &poisson = at.fields[1];
    const Symbol shear = young / (2 + 2 * poisson);
    const Symbol pressure = 2 * shear * poisson / (1 - 2 * poisson) * (at.strain[0] + at.strain[1] + at.strain[2]);
    std::array<Symbol, 6> stress;
    for (int k = 0; k < 6; ++k) stress[k] = k < 3 ? pressure + 2 * shear * at.strain[k] : shear * at.strain[k];
    return stress;
  }
};

}  // namespace fempinn::laws
