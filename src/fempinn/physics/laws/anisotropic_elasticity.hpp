#pragma once

#include <fempinn/physics/law.hpp>

namespace fempinn::laws {

/// The upper triangle of the stiffness matrix, by rows. Its rows and columns are xx, yy, zz, xy, yz, xz.
struct AnisotropicElasticity {
  static constexpr const char* name = "anisotropic";
  static constexpr Kinematics kinematics = Kinematics::small_strain;
  static constexpr std::array fields{"c11", "c12", "c13", "c14", "c15", "c16", "c22", "c23", "c24", "c25", "c26",
                                     "c33", "c34", "c35", "c36", "c44", "c45", "c46", "c55", "c56", "c66"};

  std::array<Symbol, 6> stress(const LawPoint& at) const {
    std::array<Symbol, 6> stress;
    for (int i = 0, entry = 0; i < 6; ++i) {
      for (int j = i; j < 6; ++j, ++entry) {
        stress[i] += at.fields[entry] * at.strain[j];
        if (j > i) stress[j] += at.fields[entry] * at.strain[i];
      }
    }
    return stress;
  }
};

}  // namespace fempinn::laws
