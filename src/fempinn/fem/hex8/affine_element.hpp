// A parallelepiped, as in a uniform or a graded block. Its Jacobian is constant, so the parts of its strain that go
// with 1, with xi and with xi eta are orthogonal, and each is integrated by itself with no Gauss points. The result is
// that of any rule of two or more points an axis.
#pragma once

#include <fempinn/fem/element_operations.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>

namespace fempinn::detail {

/// `Real` is T, or a SIMD pack of T. Fields are by corner, and every result is multiplied by `weight`.
template <class Real, class T>
class AffineElement {
 public:
  using Vectors = Octet<Vec3<Real>>;
  using Tensors = Octet<Voigt<Real>>;

  FEMPINN_PORTABLE AffineElement(const ElementProperties<Real, T>& properties, const Real& weight, ElementKind kind)
      : properties_(properties), weight_(weight), kind_(kind) {
    Triad<Real> tangents;
    FEMPINN_UNROLL
    for (int k = 0; k < 9; ++k) tangents[k / 3][k % 3] = properties.shape(1 << k / 3, k % 3);
    frame_ = frame_of(tangents);
  }

  FEMPINN_PORTABLE Vectors stiffness_product(const Vectors& corners) const {
    const Vectors u = sums_of(corners);
    const Triad<Real>& n = frame_.normals;
    Isotropic<Real> material = properties_.material().times(volume_scale * weight_ / frame_.jacobian);
    Vectors force;
    force[0] = {};

    const Voigt<Real> mean = material.stress(symmetric_product(Triad<Real>{u[1], u[2], u[4]}, n));
    FEMPINN_UNROLL
    for (int k = 0; k < 3; ++k) force[1 << k] = traction(mean, n[k]);

    // B-bar leaves only the deviator of the strain that varies.
    if (kind_ == ElementKind::bbar) material.lambda = T(-2) / 3 * material.mu;
    material = material.times(T{mean_square});
    force[3] = force[5] = force[6] = force[7] = {};
    FEMPINN_UNROLL
    for (int k = 0; k < 3; ++k) {
      const int a = (k + 1) % 3, b = (k + 2) % 3, with_a = 1 << k | 1 << a, with_b = 1 << k | 1 << b;
      Voigt<Real> strain = symmetric_product<Real, 2>({u[with_a], u[with_b]}, {n[a], n[b]});
      if (kind_ >= ElementKind::incompatible) strain += relaxation(strain, n[k]);
      const Voigt<Real> stress = material.stress(strain);
      add_traction(force[with_a], stress, n[a]);
      add_traction(force[with_b], stress, n[b]);
    }

    // The dilatation of an enhanced element is linear, so it has none of this part.
    if (kind_ == ElementKind::enhanced) material.lambda = T(-2) / 3 * material.mu;
    material = material.times(T{mean_square});
    FEMPINN_UNROLL
    for (int k = 0; k < 3; ++k)
      add_traction(force[7], material.stress(symmetric_product<Real, 1>({u[7]}, {n[k]})), n[k]);
    return transposed_sums_of(force);
  }

  /// The integral of B^T sigma, for a nodal stress and the plain B.
  FEMPINN_PORTABLE Vectors force(const Tensors& corners) const {
    const Tensors stress = sums_of(corners);
    Vectors force{};
    FEMPINN_UNROLL
    for (int mode = 0; mode < 7; ++mode) {
      FEMPINN_UNROLL
      for (int k = 0; k < 3; ++k) {
        if ((mode >> k & 1) == 0) add_traction(force[mode | 1 << k], stress[mode], frame_.normals[k]);
      }
    }
    return transposed_sums_of(integrated(force));
  }

  /// The transpose of `force`.
  FEMPINN_PORTABLE Tensors moments(const Vectors& corners) const {
    const Vectors u = integrated(sums_of(corners));
    const Triad<Real>& n = frame_.normals;
    Tensors strain;
    strain[0] = symmetric_product(Triad<Real>{u[1], u[2], u[4]}, n);
    strain[7] = {};
    FEMPINN_UNROLL
    for (int k = 0; k < 3; ++k) {
      const int a = (k + 1) % 3, b = (k + 2) % 3;
      strain[1 << k] = symmetric_product<Real, 2>({u[1 << k | 1 << a], u[1 << k | 1 << b]}, {n[a], n[b]});
      strain[7 - (1 << k)] = symmetric_product<Real, 1>({u[7]}, {n[k]});
    }
    return transposed_sums_of(strain);
  }

 private:
  static constexpr T mean_square = T(1) / 3;
  /// The natural cube's volume, with the two eighths that sums_of and its transpose leave out.
  static constexpr T volume_scale = T(8) / 64;

  /// Returns eight times the modes. It takes one component at a time, which fits in the registers.
  template <int width>
  FEMPINN_PORTABLE static Octet<SmallVector<Real, width>> sums_of(const Octet<SmallVector<Real, width>>& corners) {
    Octet<SmallVector<Real, width>> sums;
    FEMPINN_UNROLL
    for (int i = 0; i < width; ++i) {
      Octet<Real> values;
      FEMPINN_UNROLL
      for (int k = 0; k < 8; ++k) values[k] = corners[lexicographic(k)][i];
      values = butterflies(butterflies(butterflies(values)));
      FEMPINN_UNROLL
      for (int k = 0; k < 8; ++k) sums[k][i] = values[k];
    }
    return sums;
  }

  template <int width>
  FEMPINN_PORTABLE static Octet<SmallVector<Real, width>> transposed_sums_of(
      const Octet<SmallVector<Real, width>>& sums) {
    Octet<SmallVector<Real, width>> corners;
    FEMPINN_UNROLL
    for (int i = 0; i < width; ++i) {
      Octet<Real> values;
      FEMPINN_UNROLL
      for (int k = 0; k < 8; ++k) values[k] = sums[k][i];
      values = transposed_butterflies(transposed_butterflies(transposed_butterflies(values)));
      FEMPINN_UNROLL
      for (int k = 0; k < 8; ++k) corners[lexicographic(k)][i] = values[k];
    }
    return corners;
  }

  /// Each mode, times the integral of the square of its derivative along one of its axes.
  FEMPINN_PORTABLE Vectors integrated(const Vectors& m) const {
    const Real one = volume_scale * weight_, two = mean_square * one, three = mean_square * two;
    return {Vec3<Real>{}, one * m[1], one * m[2], two * m[3], one * m[4], two * m[5], two * m[6], three * m[7]};
  }

  /// The strain of the incompatible mode that frees the planes normal to `n` of traction.
  FEMPINN_PORTABLE Voigt<Real> relaxation(const Voigt<Real>& strain, const Vec3<Real>& n) const {
    const auto [lambda, mu] = properties_.material();
    const Vec3<Real> unit = T(1) / dot(n, n) * n;
    const Vec3<Real> pull = traction(Isotropic<Real>{lambda / mu, Real{} + T(1)}.stress(strain), n);
    return symmetric_product<Real, 1>({(lambda + mu) / (lambda + mu + mu) * dot(pull, n) * unit - pull}, {unit});
  }

  ElementProperties<Real, T> properties_;
  Real weight_;
  ElementKind kind_;
  Frame<Real> frame_;
};

}  // namespace fempinn::detail
