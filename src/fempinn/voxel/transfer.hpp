// Maps between a grid and a coarser one over the same cell. Where a count is odd, their nodes do not coincide.
#pragma once

#include <fempinn/voxel/grid.hpp>

namespace fempinn::detail {

/// It halves the axes whose spacing is near the least, since only those are smoothed well. A single voxel stays.
VoxelShape coarser_shape(const VoxelShape& fine);

/// The product of one sparse matrix for each axis.
template <class Real>
class VoxelTransfer {
 public:
  /// Linear interpolation from the coarse nodes, its transpose, and sums over the coarse voxels.
  enum class Kind { prolongation, restriction, sum };

  VoxelTransfer(Kind kind, const VoxelShape& fine, const VoxelShape& coarse, int threads);

  /// A prolongation adds to `result`, and the others set it.
  void apply(ThreadPool& pool, int components, const VoxelField<Real>& given, VoxelField<Real>& result);

 private:
  /// Each row has `width` entries, of which some may be zero.
  struct Axis {
    int width = 0;
    std::vector<std::int32_t> sources;
    std::vector<Real> weights;
  };

  static Axis axis_of(Kind kind, Index fine, Index coarse);
  void apply_to_row(Index row, int components, const Real* given, Real* result, Real* blend) const;

  Kind kind_;
  VoxelShape from_, to_;
  std::array<Axis, 3> axes_;
  std::vector<std::vector<Real>> blends_;  ///< By worker: the given rows, summed along y and z.
};

}  // namespace fempinn::detail
