// A bound on the error of a cell with voids, by statics. docs/images.md has the proof.
#pragma once

#include <memory>

#include <fempinn/voxel/grid.hpp>

namespace fempinn::detail {

/// Joins the solid voxels through their faces into trees, one for each piece that the cell's sides cut out. Pieces meet
/// at joints: nodes on those sides, and nodes where voxels touch by an edge or a corner alone.
template <int components>
class VoxelPaths {
 public:
  /// The grid is borrowed.
  explicit VoxelPaths(const VoxelGrid<double>& grid);
  ~VoxelPaths();
  /// With joints at the sides, and at one node in thirty elsewhere.
  static std::size_t bytes(const VoxelShape& shape);

  /// Bounds the root of r . inv(K) r. It is infinite if the joints cannot balance the pieces.
  double bound(const VoxelField<double>& residual) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn::detail
