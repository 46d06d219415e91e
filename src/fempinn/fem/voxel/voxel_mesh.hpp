#pragma once

#include <optional>

#include <fempinn/fem/voxel/layout.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// A mesh whose elements are some of the voxels of a grid along x, y and z, however they and their corners are
/// numbered.
struct VoxelMesh {
  VoxelLayout layout;
  std::vector<std::int32_t> node_places;     ///< [N], and negative for a node that no element uses.
  std::vector<std::int32_t> element_places;  ///< [E]
  /// [N]: a bit for each axis along which the node's position is odd. With those of its voxel, they tell its corner.
  std::vector<std::uint8_t> parities;
  /// How far nodes have to be moved, in spacings, to make the worst element a voxel. It is 0 only if all nodes lie on
  /// the grid but for rounding.
  double distortion;
};

/// For a valid mesh. Each node must be nearest to a point of the grid of its own, so a crack or a curved part has none.
/// Nor has a mesh that would fill less than a hundredth of its grid.
std::optional<VoxelMesh> find_voxels(const Mesh& mesh);

}  // namespace fempinn::detail
