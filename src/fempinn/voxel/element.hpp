// A voxel is a fully integrated eight-node hexahedron. Its stiffness is nearly diagonal in the Walsh basis, whose mode
// m is the sum of the corners' values with the sign of each axis in the bits of m. That takes a fifth of the arithmetic
// of its matrix.
#pragma once

#include <fempinn/voxel/grid.hpp>

namespace fempinn::detail {

template <class Work>
struct VoxelScales {
  VoxelScales(const VoxelShape& shape, const MeanGradient& gradient) {
    for (int j = 0; j < 3; ++j) {
      slope[j] = static_cast<Work>(0.25 / shape.spacing[j]);
      square[j] = slope[j] * slope[j];
      for (int i = 0; i < 3; ++i) mean[i][j] = static_cast<Work>(gradient[i][j]);
    }
  }

  Work slope[3];  ///< The derivative along an axis, for a unit of a mode that has that axis.
  Work square[3];
  Work mean[3][3];
};

/// The forces that are conjugate to the modes of a displacement. Its gradient is a polynomial, whose constant, linear
/// and bilinear terms have the mean squares 1, 1/3 and 1/9.
template <class Value, class Work>
FEMPINN_PORTABLE void modal_forces(const VoxelScales<Work>& scales, const Value& lambda, const Value& mu,
                                   const Value (&u)[3][8], Value (&f)[3][8]) {
  const auto& [g, square, mean] = scales;
  Value h[3][3];
  FEMPINN_UNROLL
  for (int k = 0; k < 9; ++k) h[k / 3][k % 3] = g[k % 3] * u[k / 3][1 << k % 3] + mean[k / 3][k % 3];
  const Value pressure = lambda * (h[0][0] + h[1][1] + h[2][2]), twice = mu + mu;
  const Value third_lambda = Work(1.0 / 3) * lambda, third_mu = Work(1.0 / 3) * mu;
  FEMPINN_UNROLL
  for (int k = 0; k < 3; ++k) {
    const int a = (k + 1) % 3, b = (k + 2) % 3;
    const Value shear = mu * (h[a][b] + h[b][a]);
    f[k][1 << k] = g[k] * (pressure + twice * h[k][k]);
    f[a][1 << b] = g[b] * shear;
    f[b][1 << a] = g[a] * shear;
    f[k][0] = Value{};
    f[k][7] = Work(1.0 / 3) * (square[k] * (third_lambda + third_mu) + (square[0] + square[1] + square[2]) * third_mu) *
              u[k][7];
    // Each bilinear mode starts with the shear that it alone has.
    f[k][7 - (1 << a)] = square[b] * third_mu * u[k][7 - (1 << a)];
    f[k][7 - (1 << b)] = square[a] * third_mu * u[k][7 - (1 << b)];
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
FEMPINN_PORTABLE void modal_forces(const VoxelScales<Work>& scales, const Value& /*lambda*/, const Value& conductivity,
                                   const Value (&u)[1][8], Value (&f)[1][8]) {
  const auto& [g, square, mean] = scales;
  f[0][0] = Value{};
  FEMPINN_UNROLL
  for (int k = 0; k < 3; ++k) {
    f[0][1 << k] = conductivity * (square[k] * u[0][1 << k] + g[k] * mean[0][k]);
    f[0][7 - (1 << k)] = (square[(k + 1) % 3] + square[(k + 2) % 3]) / 3 * conductivity * u[0][7 - (1 << k)];
  }
  f[0][7] = (square[0] + square[1] + square[2]) / 9 * conductivity * u[0][7];
}

}  // namespace fempinn::detail
