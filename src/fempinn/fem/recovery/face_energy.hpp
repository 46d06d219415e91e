// The mean energy density, times two, of fields that are interpolated between the corners of a face.
#pragma once

#include <fempinn/core/small_vector.hpp>

namespace fempinn::detail {

/// A value at each corner of a face. Single precision is ample for an estimate, and fills one vector register.
using FaceValues = float __attribute__((vector_size(16)));

inline FaceValues at_all_corners(float value) { return FaceValues{value, value, value, value}; }

/// An isotropic material, in the forms that the energies need.
struct ElasticConstants {
  float shear, longitudinal;  ///< Mu, and lambda + 2 mu.
  float direct, lateral;      ///< The strain is direct sigma - lateral tr(sigma) I.
  float plane_ratio;          ///< Lambda in plane stress, over 2 mu.
  float per_bulk;             ///< One over nine times the bulk modulus.

  static ElasticConstants of(double young, double poisson) {
    const auto e = static_cast<float>(young), nu = static_cast<float>(poisson);
    const auto slack = static_cast<float>(1 - 2 * poisson);
    const float mu = e / (2 + 2 * nu), per_young = 1 / e;
    return {mu,
            2 * mu * (1 - nu) / slack,
            (1 + nu) * per_young,
            nu * per_young,
            nu / (1 - nu),
            slack * per_young * (1.0f / 3)};
  }
  bool operator==(const ElasticConstants& other) const { return shear == other.shear && per_bulk == other.per_bulk; }
};

/// The energies on a face with 3 or 4 corners. The fourth value of a triangle does not count.
template <int corners>
class FaceEnergy {
 public:
  /// The least energy that a stress with this traction can have.
  static float of_traction(const Vec3<FaceValues>& whole, const Vec3<FaceValues>& n, float shear, float longitudinal) {
    const FaceValues across = dot(whole, n);
    return mean(1 / longitudinal * squares(across) + 1 / shear * squares(whole - across * n));
  }

  /// The least energy, over 2 mu, of a strain with these components in the plane. The shears are a tensor's.
  static float of_plane_strain(const Voigt<FaceValues>& e, const Vec3<FaceValues>& n, float plane_ratio) {
    // The part in the plane is e - n (x) h - h (x) n.
    const Vec3<FaceValues> along = traction(e, n), h = along - 0.5f * dot(along, n) * n;
    Vec3<FaceValues> normals, shears;
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3;
      normals[i] = e[i] - 2 * h[i] * n[i];
      shears[i] = e[3 + i] - h[i] * n[j] - h[j] * n[i];
    }
    return mean(squares(normals) + 2 * squares(shears) + plane_ratio * squares(normals[0] + normals[1] + normals[2]));
  }

  /// The deviator and the pressure are taken apart, so that nothing cancels.
  static float of_stress(const Voigt<FaceValues>& s, const ElasticConstants& material) {
    const Vec3<FaceValues> differences{s[0] - s[1], s[1] - s[2], s[2] - s[0]}, shears{s[3], s[4], s[5]};
    return mean(material.direct * ((1.0f / 3) * squares(differences) + 2 * squares(shears)) +
                material.per_bulk * squares(trace(s)));
  }

 private:
  /// The terms that `mean` adds up to the mean square of a linear or bilinear field.
  static FaceValues squares(const FaceValues& v) {
    if constexpr (corners == 3) return v * (v + FaceValues{v[1], v[2], v[0], v[3]});
    return v * (4 * (v + FaceValues{v[1], v[2], v[3], v[0]}) + FaceValues{v[2], v[3], v[0], v[1]});
  }
  static FaceValues squares(const Vec3<FaceValues>& v) { return squares(v[0]) + squares(v[1]) + squares(v[2]); }

  static float mean(const FaceValues& terms) {
    if constexpr (corners == 3) return (terms[0] + terms[1] + terms[2]) * (1.0f / 6);
    return (terms[0] + terms[1] + terms[2] + terms[3]) * (1.0f / 36);
  }
};

}  // namespace fempinn::detail
