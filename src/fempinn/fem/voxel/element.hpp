// A voxel is an eight-node hexahedron. Its stiffness is nearly diagonal in the Walsh basis, whose mode m is the sum of
// the corners' values with the sign of each axis in the bits of m. That takes a fifth of the arithmetic of its matrix.
// `Value` is `Work`, or a SIMD pack of it with a voxel in each lane.
#pragma once

#include <fempinn/fem/voxel/shape.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {

template <class Work>
struct VoxelScales {
  /// `gradient` is [3, 3] or null: a mean gradient that is added to the field's own. Row i is that of component i.
  FEMPINN_PORTABLE explicit VoxelScales(const VoxelShape& shape, const double* gradient = nullptr) {
    FEMPINN_UNROLL
    for (int j = 0; j < 3; ++j) {
      slope[j] = static_cast<Work>(0.25 / shape.spacing[j]);
      square[j] = slope[j] * slope[j];
      FEMPINN_UNROLL
      for (int i = 0; i < 3; ++i) mean[i][j] = gradient ? static_cast<Work>(gradient[3 * i + j]) : Work{};
    }
  }

  FEMPINN_PORTABLE VoxelScales about(const double* gradient) const {
    VoxelScales own = *this;
    FEMPINN_UNROLL
    for (int k = 0; k < 9; ++k) own.mean[k / 3][k % 3] = gradient ? static_cast<Work>(gradient[k]) : Work{};
    return own;
  }

  Work slope[3];  ///< The derivative along an axis, for a unit of a mode that has that axis.
  Work square[3];
  Work mean[3][3];
};

/// The strain of a voxel has constant, linear and bilinear terms, which are orthogonal. The kinds of element differ
/// only in the moduli that they give to the last two.
template <class Value>
struct VoxelModuli {
  /// `ratio` is lambda over mu. A scalar has only `mu`, which is its conductivity.
  template <class Work>
  static FEMPINN_PORTABLE VoxelModuli of(ElementKind kind, const Value& mu, const Value& ratio) {
    const Value lambda = mu * ratio;
    if (kind == ElementKind::full) return {mu, lambda, lambda, lambda, mu};
    const Value of_deviator = Work(-2.0 / 3) * mu;
    if (kind == ElementKind::bbar) return {mu, lambda, of_deviator, of_deviator, mu};
    const Value of_plane_stress = (lambda + lambda) / (ratio + Work(2));
    return {mu, lambda, of_plane_stress, projects_dilatation(kind) ? of_deviator : lambda, Value{}};
  }

  Value mu, lambda, linear_lambda, bilinear_lambda;
  Value locking_mu;  ///< The modulus of the false shear that bending leaves in the plain element.
};

template <class Value>
FEMPINN_PORTABLE void butterfly(Value& first, Value& second) {
  const Value sum = second + first;
  second -= first;
  first = sum;
}

/// Transforms values at the corners, whose numbers have a bit for each axis, to the modes.
template <class Value>
FEMPINN_PORTABLE void to_walsh(Value (&u)[8]) {
  FEMPINN_UNROLL
  for (int k = 0; k < 4; ++k) butterfly(u[2 * k], u[2 * k + 1]);
  FEMPINN_UNROLL
  for (int k = 0; k < 4; ++k) butterfly(u[k + k / 2 * 2], u[k + k / 2 * 2 + 2]);
  FEMPINN_UNROLL
  for (int k = 0; k < 4; ++k) butterfly(u[k], u[k + 4]);
}

/// The transpose of `to_walsh`, at one corner.
template <class Value>
FEMPINN_PORTABLE Value at_corner(const Value (&modes)[8], int corner) {
  Value sums[4];
  FEMPINN_UNROLL
  for (int k = 0; k < 4; ++k) sums[k] = corner & 4 ? modes[k] + modes[k + 4] : modes[k] - modes[k + 4];
  FEMPINN_UNROLL
  for (int k = 0; k < 2; ++k) sums[k] = corner & 2 ? sums[k] + sums[k + 2] : sums[k] - sums[k + 2];
  return corner & 1 ? sums[0] + sums[1] : sums[0] - sums[1];
}

/// The forces that are conjugate to the modes of a displacement, for moduli that include the voxel's volume. The three
/// kinds of term have the mean squares 1, 1/3 and 1/9.
template <class Value, class Work>
FEMPINN_PORTABLE void modal_forces(const VoxelScales<Work>& scales, const VoxelModuli<Value>& moduli,
                                   const Value (&u)[3][8], Value (&f)[3][8]) {
  constexpr Work third = Work(1) / 3;
  const auto& [g, square, mean] = scales;
  const Value& mu = moduli.mu;
  Value h[3][3];
  FEMPINN_UNROLL
  for (int k = 0; k < 9; ++k) h[k / 3][k % 3] = g[k % 3] * u[k / 3][1 << k % 3] + mean[k / 3][k % 3];
  const Value pressure = moduli.lambda * (h[0][0] + h[1][1] + h[2][2]), twice = mu + mu;
  const Value third_lambda = third * moduli.linear_lambda, third_mu = third * mu;
  const Value along = third * third * (moduli.bilinear_lambda + mu),
              across = third * (square[0] + square[1] + square[2]) * third_mu;
  FEMPINN_UNROLL
  for (int k = 0; k < 3; ++k) {
    const int a = (k + 1) % 3, b = (k + 2) % 3;
    const Value shear = mu * (h[a][b] + h[b][a]), locking = third * square[k] * moduli.locking_mu;
    f[k][1 << k] = g[k] * (pressure + twice * h[k][k]);
    f[a][1 << b] = g[b] * shear;
    f[b][1 << a] = g[a] * shear;
    f[k][0] = Value{};
    f[k][7] = (square[k] * along + across) * u[k][7];
    // Each bilinear mode starts with the shear that it alone has.
    f[a][7 - (1 << b)] = locking * u[a][7 - (1 << b)];
    f[b][7 - (1 << a)] = locking * u[b][7 - (1 << a)];
    f[k][7 - (1 << k)] = -Value{};
  }
  FEMPINN_UNROLL
  for (int k = 0; k < 3; ++k) {
    const int a = (k + 1) % 3, b = (k + 2) % 3, with_a = 1 << a | 1 << k, with_b = 1 << b | 1 << k;
    const Value along_a = g[a] * u[a][with_a], along_b = g[b] * u[b][with_b],
                swelling = third_lambda * (along_a + along_b);
    const Value shear = third_mu * (g[b] * u[a][with_b] + g[a] * u[b][with_a]);
    f[a][with_a] += g[a] * (swelling + (third_mu + third_mu) * along_a);
    f[b][with_b] += g[b] * (swelling + (third_mu + third_mu) * along_b);
    f[a][with_b] += g[b] * shear;
    f[b][with_a] += g[a] * shear;
  }
}

/// The same for a scalar, whose modes are independent.
template <class Value, class Work>
FEMPINN_PORTABLE void modal_forces(const VoxelScales<Work>& scales, const VoxelModuli<Value>& moduli,
                                   const Value (&u)[1][8], Value (&f)[1][8]) {
  const auto& [g, square, mean] = scales;
  f[0][0] = Value{};
  FEMPINN_UNROLL
  for (int k = 0; k < 3; ++k) {
    f[0][1 << k] = moduli.mu * (square[k] * u[0][1 << k] + g[k] * mean[0][k]);
    f[0][7 - (1 << k)] = (square[(k + 1) % 3] + square[(k + 2) % 3]) / 3 * moduli.mu * u[0][7 - (1 << k)];
  }
  f[0][7] = (square[0] + square[1] + square[2]) / 9 * moduli.mu * u[0][7];
}

/// u . K v for the modes of two fields.
template <class Value, class Work, int components>
FEMPINN_PORTABLE Value modal_work(const VoxelScales<Work>& scales, const VoxelModuli<Value>& moduli,
                                  const Value (&u)[components][8], const Value (&v)[components][8]) {
  Value f[components][8], work{};
  modal_forces(scales, moduli, v, f);
  FEMPINN_UNROLL
  for (int k = 0; k < 7 * components; ++k) work += u[k / 7][k % 7 + 1] * f[k / 7][k % 7 + 1];
  return work;
}

}  // namespace fempinn::detail
