#pragma once

#include <fempinn/physics/law.hpp>

namespace fempinn::laws {

/// W = c10 (J^(-2/3) I1 - 3) + c01 (J^(-4/3) I2 - 3) + (J - 1)^2 / d1, as in Abaqus. The bulk modulus is 2 / d1.
struct MooneyRivlin {
  static constexpr const char* name = "mooney-rivlin";
  static constexpr Kinematics kinematics = Kinematics::finite_strain;
  static constexpr std::array fields{"c10", "c01", "d1"};

  Symbol energy(const LawPoint& at) const {
    const auto& [i1, i2, log_j] = at.invariants;
    const Symbol scale = exp(-2.0 / 3 * log_j), swelling = exp(log_j) - 1;
    return at.fields[0] * (scale * (i1 + 3) - 3) + at.fields[1] * (scale * scale * (i2 + 3) - 3) +
           swelling * swelling / at.fields[2];
  }
};

}  // namespace fempinn::laws
