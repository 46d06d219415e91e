#pragma once

#include <fempinn/case/image.hpp>
#include <fempinn/fem/body_law.hpp>

namespace fempinn::detail {

/// What some voxel values are made of, where that is isotropic and linear.
struct VoxelMaterials {
  Unknown unknown = Unknown::displacement;
  /// By value. The modulus of a void is 0, and so is the Poisson's ratio of a scalar.
  std::vector<double> moduli, poisson;
  std::vector<int> phases;  ///< By value: the place of its material, or -1 for a value that is left out.
  int phase_count = 0;
};

struct VoxelCell {
  Image image;
  VoxelMaterials materials;
};

}  // namespace fempinn::detail
