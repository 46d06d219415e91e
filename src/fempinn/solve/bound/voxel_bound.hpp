#pragma once

#include <fempinn/solve/bound/remainder_bound.hpp>
#include <fempinn/voxel/block_bound.hpp>
#include <fempinn/voxel/voxel_body.hpp>

namespace fempinn::detail {

/// Bounds the error of a solve on a grid by statics alone: by stringers and panels in a solid block, and otherwise by
/// the paths of RemainderBound.
class VoxelBound {
 public:
  /// The elimination and the voxels are borrowed. `contrast` is the largest of the moduli to come.
  VoxelBound(const Body& body, const Elimination& elimination, VoxelBody& voxels, double contrast, int threads);

  /// Prepares for the moduli [E]. If they are the last, it frees what only this needs.
  void route(std::span<const double> young, bool are_last);
  /// A first guess at the bound over the residual's norm in the smoother's weights.
  double looseness() const { return looseness_; }
  /// Bounds the root of r . inv(K) r, for r [C, M] and the moduli that the voxels have. `scratch` is [N, 3].
  double operator()(const Variable& residual, std::span<const double> young, std::span<double> scratch);

 private:
  const Elimination& elimination_;
  VoxelBody& voxels_;
  std::optional<BlockBound> block_;  ///< It has one of these two.
  std::optional<RemainderBound> paths_;
  double looseness_ = 0;
};

}  // namespace fempinn::detail
