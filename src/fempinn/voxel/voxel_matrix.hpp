#pragma once

#include <bit>

#include <Eigen/Core>

#include <fempinn/fem/voxel/element.hpp>

namespace fempinn::detail {

/// The stiffness matrix of one voxel whose `mu` is one. Row 8 c + k is component c at corner k.
template <int components>
Eigen::MatrixXd voxel_matrix(const VoxelShape& shape, ElementKind kind, double ratio) {
  const auto sign = [](int mode, int corner) {
    return std::popcount(static_cast<unsigned>(mode & ~corner)) % 2 == 0 ? 1.0 : -1.0;
  };
  Eigen::MatrixXd stiffness = Eigen::MatrixXd::Zero(8 * Index{components}, 8 * Index{components});
  for (int column = 0; column < 8 * components; ++column) {
    double u[components][8] = {}, f[components][8];
    for (int mode = 0; mode < 8; ++mode) u[column / 8][mode] = sign(mode, column % 8);
    modal_forces(VoxelScales<double>(shape), VoxelModuli<double>::of<double>(kind, 1, ratio), u, f);
    for (int k = 0; k < 64 * components; ++k) stiffness(k / 8, column) += sign(k % 8, k / 8 % 8) * f[k / 64][k % 8];
  }
  return stiffness;
}

}  // namespace fempinn::detail
