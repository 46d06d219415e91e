#pragma once

#include <fempinn/physics/law.hpp>

namespace fempinn::laws {

/// W = sum for k = 1 to 3 of ck0 (J^(-2/3) I1 - 3)^k + (J - 1)^(2 k) / dk, as in Abaqus. A dk of 0 leaves its term out.
struct Yeoh {
  static constexpr const char* name = "yeoh";
  static constexpr Kinematics kinematics = Kinematics::finite_strain;
  static constexpr std::array fields{"c10", "c20", "c30", "d1", "d2", "d3"};

  Symbol energy(const LawPoint& at) const {
    const Symbol distortion = exp(-2.0 / 3 * at.invariants.log_j) * (at.invariants.i1 + 3) - 3;
    const Symbol swelling = exp(at.invariants.log_j) - 1;
    Symbol sum;
    for (int k = 1; k <= 3; ++k) {
      const Symbol& d = at.fields[k + 2];
      sum += at.fields[k - 1] * pow(distortion, k) + where(d, 1 / d, 0) * pow(swelling, 2 * k);
    }
    return sum;
  }
};

}  // namespace fempinn::laws
