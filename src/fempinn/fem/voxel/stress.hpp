// The stress of one voxel at its corners, from the modes of its displacement. The moduli are without the volume.
#pragma once

#include <bit>

#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/fem/voxel/element.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>

namespace fempinn::detail {

/// The stress as a polynomial: mode m is the coefficient of the natural coordinates in the bits of m. So
/// mode 0 is the mean.
struct VoxelStress {
  Octet<Voigt<double>> modes{};

  VoxelStress(const VoxelScales<double>& scales, const VoxelModuli<double>& moduli, const double (&u)[3][8]) {
    const auto& g = scales.slope;
    // Without the shear that locks, the incompatible modes also free the planes that bend of their normal stress.
    const bool is_relaxed = moduli.locking_mu == 0;
    FEMPINN_UNROLL
    for (int mode = 0; mode < 7; ++mode) {
      const auto gradient = [&](int i, int j) { return (mode >> j & 1) != 0 ? 0 : g[j] * u[i][mode | 1 << j]; };
      const bool is_linear = std::has_single_bit(static_cast<unsigned>(mode));
      const double lambda = mode == 0 ? moduli.lambda : is_linear ? moduli.linear_lambda : moduli.bilinear_lambda;
      const double pressure = lambda * (gradient(0, 0) + gradient(1, 1) + gradient(2, 2));
      FEMPINN_UNROLL
      for (int i = 0; i < 3; ++i) {
        const int j = (i + 1) % 3;
        modes[mode][i] = is_relaxed && mode == 1 << i ? 0 : pressure + 2 * moduli.mu * gradient(i, i);
        const bool locks = mode == 1 << i || mode == 1 << j;
        modes[mode][3 + i] = (locks ? moduli.locking_mu : moduli.mu) * (gradient(i, j) + gradient(j, i));
      }
    }
  }

  /// A scalar has minus its flux in three of the components.
  VoxelStress(const VoxelScales<double>& scales, const VoxelModuli<double>& moduli, const double (&u)[1][8]) {
    for (int axis = 0; axis < 3; ++axis) {
      for (int mode = 0; mode < 7; ++mode) {
        if ((mode >> axis & 1) == 0)
          modes[mode][gradient_slots[axis]] = moduli.mu * scales.slope[axis] * u[0][mode | 1 << axis];
      }
    }
  }
};

}  // namespace fempinn::detail
