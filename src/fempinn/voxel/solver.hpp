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

  /// The pool and the grid are borrowed. A grid with voids needs float64. `softest` is the least `mu` of a solid.
  VoxelSolver(ThreadPool& pool, const VoxelGrid<Real>& grid, double softest, bool has_voids);
  static std::size_t bytes(const VoxelShape& shape, bool has_voids, int threads);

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
  /// Sets the true residual and the bound, and returns the residual's norm.
  double certify(Load& load);
  /// Returns the norm of the new residual, or NaN if rounding has left no direction to go in.
  double iterate(Load& load, double& work);

  ThreadPool& pool_;
  const VoxelGrid<Real>& grid_;
  double softest_;
  std::optional<VoxelPaths<components>> paths_;
  VoxelStencil<Real, components> stencil_;
  VoxelMultigrid<Real, components> multigrid_;
  Field residual_, direction_, correction_, spare_;
};

}  // namespace fempinn::detail
