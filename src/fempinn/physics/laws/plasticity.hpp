#pragma once

#include <fempinn/physics/laws/isotropic_elasticity.hpp>

namespace fempinn::laws {

/// Von Mises' (J2) plasticity with isotropic hardening, by the radial return map.
struct Plasticity {
  static constexpr const char* name = "plasticity";
  static constexpr Kinematics kinematics = Kinematics::small_strain;
  static constexpr std::array fields{"young", "poisson", "yield_stress", "hardening"};
  static constexpr std::array state{"plastic_xx", "plastic_yy", "plastic_zz",    "plastic_xy",
                                    "plastic_yz", "plastic_xz", "plastic_strain"};

  /// Further points of the hardening curve: each is a yield stress and its equivalent plastic strain, and neither
  /// falls. The curve starts at `yield_stress`, and beyond the last point it has the slope `hardening`.
  std::vector<std::array<double, 2>> curve;

  std::array<Symbol, 6> stress(LawPoint& at) const {
    for (int k = 0; k < 6; ++k) at.strain[k] -= at.state[k];
    std::array<Symbol, 6> stress = IsotropicElasticity().stress(at), deviator = stress;
    const Symbol mean = (stress[0] + stress[1] + stress[2]) / 3, shear = at.fields[0] / (2 + 2 * at.fields[1]);
    Symbol squared;
    for (int k = 0; k < 6; ++k) {
      if (k < 3) deviator[k] -= mean;
      squared += (k < 3 ? 1.5 : 3) * deviator[k] * deviator[k];
    }
    const Symbol trial = sqrt(squared), before = at.state[6];

    // The return map keeps the von Mises stress plus 3 G times the plastic strain, which rises along the curve.
    std::vector<Symbol> levels{at.fields[2]}, strains{0};
    for (const auto& [yield_stress, strain] : curve) {
      levels.push_back(yield_stress + 3 * shear * strain);
      strains.emplace_back(strain);
    }
    const Symbol level = trial + 3 * shear * before;
    const Symbol flow =
        interpolate(level, levels, strains) + max(0, level - levels.back()) / (3 * shear + at.fields[3]) - before;

    // A point that rounding has left on the yield surface counts as elastic.
    const Symbol yields = 3 * shear * flow > 1e-12 * level, share = where(yields, flow / trial, 0);
    for (int k = 0; k < 6; ++k) {
      stress[k] -= 3 * shear * share * deviator[k];
      at.state[k] += (k < 3 ? 1.5 : 3) * share * deviator[k];
    }
    at.state[6] += where(yields, flow, 0);
    return stress;
  }
};

}  // namespace fempinn::laws
