#pragma once

#include <fempinn/physics/law.hpp>

namespace fempinn::laws {

/// Fourier's law of heat conduction, which is also Fick's of diffusion and Darcy's of seepage.
struct Conduction {
  static constexpr const char* name = "conduction";
  static constexpr Kinematics kinematics = Kinematics::scalar;
  static constexpr std::array fields{"kxx", "kyy", "kzz", "kxy", "kyz", "kxz"};

  std::array<Symbol, 3> flux(const LawPoint& at) const {
    const std::vector<Symbol>& k = at.fields;
    const auto& [x, y, z] = at.gradient;
    return {-(k[0] * x + k[3] * y + k[5] * z), -(k[3] * x + k[1] * y + k[4] * z), -(k[5] * x + k[4] * y + k[2] * z)};
  }
};

}  // namespace fempinn::laws
