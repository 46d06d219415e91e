// The operations on a grid of voxels. A field is [C, M], with three components for a solid and one for a scalar, and M
// the size of the layout. All are differentiable in every tensor but the ratio.
#pragma once

#include <memory>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/fem/voxel/calls.hpp>
#include <fempinn/fem/voxel/layout.hpp>

namespace fempinn::detail {

/// A layout with its table in an engine. Copies share both.
class VoxelGrid {
 public:
  VoxelGrid(Engine& engine, VoxelLayout layout);

  Engine& engine() const { return *engine_; }
  const VoxelLayout& layout() const { return *layout_; }
  const VoxelShape& shape() const { return layout_->shape(); }
  Index size() const { return layout_->size(); }
  Tensor table(Tape& tape) const { return tape.read(table_); }

 private:
  Engine* engine_;
  std::shared_ptr<const VoxelLayout> layout_;
  Variable table_;
};

/// The stiffness K of a grid, on one tape.
struct VoxelStiffness {
  const VoxelGrid* grid;
  /// [1, M]: each voxel's shear modulus or conductivity, times its volume. It must be zero where the layout has no
  /// solid voxel, and may be zero elsewhere too.
  Tensor mu;
  Tensor ratio;  ///< [1, M] or [1, 1]: lambda over mu. It is finite everywhere.
  ElementKind kind = ElementKind::full;

  /// K x
  Tensor operator()(const Tensor& x) const;
  /// b - K x, times any weights [C, M] or [1, M].
  Tensor residual(const Tensor& b, const Tensor& x, const Tensor& weights = {}) const;
  /// x + factor weights (b - K x)
  Tensor relax(const Tensor& b, const Tensor& x, const Tensor& weights, double factor = 1) const;
  /// The unbalanced forces of a fluctuation x about a mean gradient, which is [3, 3] in float64. They are computed in
  /// float64, whatever they are stored in, and have no derivative.
  Tensor unbalanced(const Tensor& gradient, const Tensor& x) const;
  /// [1, M]: u . K v in each voxel, for a `mu` of one. Where the layout has no solid voxel it is finite, and means
  /// nothing.
  Tensor work(const Tensor& u, const Tensor& v) const;
};

/// Maps a field of any number of components from one grid to another, and adds any addend.
Tensor transfer(Transfer kind, const VoxelGrid& from, const VoxelGrid& to, const Tensor& x, const Tensor& addend = {});

}  // namespace fempinn::detail
