#pragma once

#include <fempinn/physics/law.hpp>

namespace fempinn::laws {

/// The fields are engineering constants. A stress along axis i alone strains axis j by -nu_ij times the strain of i.
struct OrthotropicElasticity {
  static constexpr const char* name = "orthotropic";
  static constexpr Kinematics kinematics = Kinematics::small_strain;
  static constexpr std::array fields{"e1", "e2", "e3", "nu12", "nu13", "nu23", "g12", "g13", "g23"};

  std::array<Symbol, 6> stress(const LawPoint& at) const {
    const auto& f = at.fields;
    const auto& e = at.strain;
    // The compliance of the normal stresses, and its cofactors.
    const Symbol s11 = 1 / f[0], s22 = 1 / f[1], s33 = 1 / f[2], s12 = -f[3] * s11, s13 = -f[4] * s11,
                 s23 = -f[5] * s22;
    const Symbol c11 = s22 * s33 - s23 * s23, c22 = s11 * s33 - s13 * s13, c33 = s11 * s22 - s12 * s12;
    const Symbol c12 = s13 * s23 - s12 * s33, c13 = s12 * s23 - s13 * s22, c23 = s12 * s13 - s23 * s11;
    const Symbol scale = 1 / (s11 * c11 + s12 * c12 + s13 * c13);
    return {scale * (c11 * e[0] + c12 * e[1] + c13 * e[2]),
            scale * (c12 * e[0] + c22 * e[1] + c23 * e[2]),
            scale * (c13 * e[0] + c23 * e[1] + c33 * e[2]),
            f[6] * e[3],
            f[8] * e[4],
            f[7] * e[5]};
  }
};

}  // namespace fempinn::laws
