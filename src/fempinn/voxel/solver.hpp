#pragma once

#include <optional>

#include <fempinn/voxel/multigrid.hpp>
#include <fempinn/voxel/path_bound.hpp>

namespace fempinn::detail {

/// Finds the periodic fluctuation of a grid under a mean gradient, by conjugate gradients, and bounds its error.
template <class Real, int components>
class VoxelSolver {
 public:
  using Field = VoxelField<Real>;

  /// The pool and the grid are borrowed. A grid with voids needs float64. `softest` is the least `mu` of a solid. A
  /// grid in float64 may have its multigrid cycle in float32.
  VoxelSolver(ThreadPool& pool, const VoxelGrid<Real>& grid, double softest, bool has_voids, bool has_single_cycle);
  static std::size_t bytes(const VoxelShape& shape, bool has_voids, bool has_single_cycle, int threads);

  /// One load, and where its solve stands.
  struct Load {
    MeanGradient gradient;
    double energy;  ///< Twice that of the whole field, as the iteration estimates it.
    Field fluctuation;
    double bound = INFINITY;  ///< On the energy norm of the fluctuation's error.
    int iterations = 0;
  };

  /// Iterates until the squared bound is within `share` of the energy plus `floor`, or no longer falls. It calls
  /// `at_iteration` before each.
  void improve(Load& load, double share, double floor, FunctionRef<void()> at_iteration);
  /// The unbalanced forces, until the next call.
  const Field& residual(const Load& load);
  double inner_product(const Field& a, const Field& b) const;

 private:
  struct SingleCycle {
    SingleCycle(ThreadPool& pool, const VoxelGrid<Real>& precise);

    VoxelGrid<float> grid;
    VoxelStencil<float, components> stencil;
    VoxelMultigrid<float, components> multigrid;
    VoxelField<float> residual, correction, spare;
  };

  /// Sets the next direction, and returns the work of the residual on its correction. `before` is the last one's.
  double turn(double before);
  /// Sets the true residual and the bound, and returns the residual's norm.
  double certify(Load& load);
  /// Returns the norm of the new residual, or NaN if rounding has left no direction to go in.
  double iterate(Load& load, double& work);

  ThreadPool& pool_;
  const VoxelGrid<Real>& grid_;
  double softest_;
  std::optional<VoxelPaths<components>> paths_;
  VoxelStencil<Real, components> stencil_;
  std::optional<VoxelMultigrid<Real, components>> multigrid_;  ///< It has one of these two.
  std::optional<SingleCycle> single_;
  Field residual_, direction_, correction_, spare_;
};

}  // namespace fempinn::detail
