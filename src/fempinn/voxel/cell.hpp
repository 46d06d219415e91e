#pragma once

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/case/effective_tensor.hpp>
#include <fempinn/case/voxel_cell.hpp>
#include <fempinn/core/ranks.hpp>

namespace fempinn::detail {

/// One plane of voxels under one load, in the cell's own units. Each array has a row for each voxel.
struct VoxelPlane {
  int load;
  std::span<const double> stress;       ///< Six components, or three of minus the flux.
  std::span<const double> fluctuation;  ///< At each voxel's lowest corner: three components, or one.
  std::span<const double> modulus;
};

struct VoxelJob {
  double tolerance;
  int threads;
  std::shared_ptr<Backend> backend;
  Ranks& ranks;  ///< The ranks divide the loads among them.
  /// Called with the plan of each attempt, before its arena is allocated. Only where float32 fails to reach the
  /// tolerance is there a second.
  std::function<void(const MemoryPlan&)> reserve;
  std::function<void(const VoxelPlane&)> take_plane;  ///< Optional. It gets all planes of each load, in order.
};

/// Only plans the first attempt.
void plan_homogenization(const VoxelCell& cell, const VoxelJob& job);

EffectiveTensor homogenize_voxels(const VoxelCell& cell, const VoxelJob& job);

}  // namespace fempinn::detail
