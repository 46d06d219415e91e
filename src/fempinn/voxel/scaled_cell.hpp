#pragma once

#include <cmath>

#include <fempinn/case/voxel_cell.hpp>
#include <fempinn/fem/voxel/layout.hpp>

namespace fempinn::detail {

/// The axes of each strain, in the order of the stresses.
inline constexpr std::array<int, 6> first_axes{0, 1, 2, 0, 1, 0}, second_axes{0, 1, 2, 1, 2, 2};

/// A cell's constants by label, over the largest modulus, on voxels whose shortest edge is one.
struct ScaledCell {
  /// The cell is borrowed.
  explicit ScaledCell(const VoxelCell& cell);

  int components() const { return source.materials.unknown == Unknown::scalar ? 1 : 3; }
  /// The mean gradient [3, 3] of one of a solid's six loads or a scalar's three. Row i is the gradient of component i.
  std::array<double, 9> gradient_of(int load) const;
  Index number_of(const GridPosition& at) const { return (at[2] * shape.voxels[1] + at[1]) * shape.voxels[0] + at[0]; }
  VoxelLayout layout() const;

  /// A bulk modulus that is a small difference of lambda and mu would lose its digits.
  bool suits_float32(double tolerance) const {
    return !has_voids && !is_auxetic && stiffest <= 300 * softest && tolerance >= 1e-5;
  }
  bool suits_float32_cycle() const { return stiffest <= 3000 * softest; }

  const VoxelCell& source;
  VoxelShape shape;
  double modulus, length;
  std::vector<double> mu, ratio;  ///< The ratio is lambda over mu. A conductivity takes the place of mu.
  std::vector<Index> counts;      ///< The number of voxels with each label.
  double softest = INFINITY, stiffest = 0;
  bool has_voids = false, is_auxetic = false, has_ratios = false;
};

}  // namespace fempinn::detail
