#pragma once

#include <memory>

#include <fempinn/voxel/stencil.hpp>
#include <fempinn/voxel/transfer.hpp>

namespace fempinn::detail {

/// A symmetric geometric cycle for a grid of any size. Each coarser grid has the mean moduli of the one before it, so
/// the set-up is two passes over the voxels.
template <class Real, int components>
class VoxelMultigrid {
 public:
  using Field = VoxelField<Real>;

  /// All three are borrowed.
  VoxelMultigrid(ThreadPool& pool, VoxelStencil<Real, components>& stencil, const VoxelGrid<Real>& grid);
  static std::size_t bytes(const VoxelShape& shape);

  /// Sets x to nearly inv(K) b, and returns x . b. It uses `spare` as it likes.
  double apply(const Field& b, Field& x, Field& spare);

 private:
  struct Coarser {
    VoxelGrid<Real> grid;
    VoxelTransfer<Real> restriction, prolongation;
    Field b, x, spare;
    std::unique_ptr<VoxelMultigrid> cycle;
  };

  void find_weights();

  ThreadPool& pool_;
  VoxelStencil<Real, components>& stencil_;
  const VoxelGrid<Real>& grid_;
  Field weights_;  ///< By node: one over the stiffest mode's eigenvalue there, or 0 in a void.
  std::unique_ptr<Coarser> coarser_;
};

}  // namespace fempinn::detail
