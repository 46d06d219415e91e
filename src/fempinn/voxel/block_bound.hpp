// A bound on the error of a solid block with no voids, by the statics of stringers and shear panels. The edges of the
// grid carry axial forces and its faces carry shear flows. Running sums along the grid's lines find such forces that
// balance any load, and their complementary energy bounds the load's. docs/theory/error-bound.md has the proof.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include <fempinn/autodiff/variable.hpp>
#include <fempinn/fem/voxel/layout.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {

class BlockBound {
 public:
  /// By component: the places where the block is held.
  using Supports = std::array<std::vector<std::int32_t>, 3>;

  /// Whether every voxel is solid, in a grid that is not periodic.
  static bool suits(const VoxelLayout& layout);

  /// `least_ratio` is the least lambda over mu of any voxel. It takes all its memory here.
  BlockBound(const VoxelLayout& layout, ElementKind kind, double least_ratio, Supports supports);
  ~BlockBound();

  /// Bounds the root of r . inv(K) r, for r [3, M] and `mu` as VoxelStiffness takes it. What r has at the supports does
  /// not matter. The bound is infinite if they leave the block free to move.
  double operator()(const Variable& residual, const Variable& mu);

 private:
  class Statics;
  std::unique_ptr<Statics> statics_;
};

}  // namespace fempinn::detail
