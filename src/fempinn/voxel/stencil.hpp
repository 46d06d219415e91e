#pragma once

#include <fempinn/voxel/grid.hpp>

namespace fempinn::detail {

/// The stiffness K of a grid, applied with no matrix. It has three components for a solid, and one for a scalar.
template <class Real, int components>
class VoxelStencil {
 public:
  using Field = VoxelField<Real>;

  /// It serves the `finest` grid and any coarser one.
  VoxelStencil(ThreadPool& pool, const VoxelShape& finest);
  static std::size_t bytes(const VoxelShape& finest, int threads);

  /// result = K x. It returns x . K x.
  double multiply(const VoxelGrid<Real>& grid, const Field& x, Field& result);
  /// result = b - K x.
  void subtract(const VoxelGrid<Real>& grid, const Field& b, const Field& x, Field& result);
  /// result = x + factor weights (b - K x), with a weight for each node. It returns result . b.
  double smooth(const VoxelGrid<Real>& grid, const Field& weights, double factor, const Field& b, const Field& x,
                Field& result);
  /// The unbalanced forces of a fluctuation x about a mean gradient, computed in float64. It returns their squared
  /// norm.
  double residual(const VoxelGrid<Real>& grid, const MeanGradient& gradient, const Field& x, Field& result);

  /// What one pass over a grid does with each row of K x.
  struct Sweep {
    const VoxelGrid<Real>& grid;
    const Real* x;
    Real* result;
    const Real* b = nullptr;
    const Real* weights = nullptr;
    double factor = 1;
    const Real* partner = nullptr;  ///< The pass returns the result's inner product with this.
    MeanGradient gradient{};
  };

 private:
  template <class Work>
  double run(const Sweep& sweep);

  ThreadPool& pool_;
  std::vector<std::vector<Real>> scratch_;  ///< These two are by worker.
  std::vector<std::vector<double>> precise_scratch_;
  std::vector<double> sums_;  ///< By tile.
};

}  // namespace fempinn::detail
