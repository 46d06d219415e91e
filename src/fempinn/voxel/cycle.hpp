#pragma once

#include <deque>

#include <fempinn/fem/voxel/grid.hpp>

namespace fempinn::detail {

/// The length of the longest side over that of the shortest.
double slenderness_of(const VoxelShape& shape);

struct VoxelCycleOptions {
  Index components;
  DType dtype;
  ElementKind kind = ElementKind::full;
  bool has_ratios = false;  ///< Whether Poisson's ratio differs from voxel to voxel.
  bool has_supports = false;
};

/// A symmetric geometric multigrid cycle for a grid of any size. Each coarser grid has the mean moduli of the one
/// before it, so the set-up takes less than one cycle.
///
///     record, bind  ->  write mu, ratio and held  ->  set_up  ->  run the programs that apply it
///
/// It has no learned part, for the reasons in docs/theory/solver.md.
class VoxelCycle {
 public:
  VoxelCycle(const VoxelGrid& grid, const VoxelCycleOptions& options);

  const VoxelGrid& grid() const { return levels_[0].grid; }
  const VoxelCycleOptions& options() const { return options_; }
  Shape field_shape() const { return {options_.components, grid().size()}; }

  /// The finest grid's moduli, in the form that VoxelStiffness takes.
  const Variable& mu() const { return levels_[0].mu; }
  const Variable& ratio() const { return levels_[0].ratio; }
  /// [C, M], with supports: 1 at each degree of freedom that is held.
  const Variable& held() const { return held_; }

  /// The smoother counts on a uniform neighbourhood to be less stiff than its voxels are alone, which is nearly always
  /// so. Unless it `is_bold` it does not, and the cycle is certain to be positive definite.
  void set_up(bool is_bold = true) const;

  VoxelStiffness stiffness(Tape& tape) const { return stiffness(tape, 0); }
  /// One over the stiffest mode's eigenvalue at each node, and 0 in a void and where it is held.
  Tensor weights(Tape& tape) const { return tape.read(levels_[0].weights); }
  /// Nearly inv(K) b, and zero where the body is held. What b has there does not matter.
  Tensor operator()(const Tensor& b) const { return cycle(0, b); }

 private:
  struct Level {
    VoxelGrid grid;
    Variable mu, ratio, weights;
  };

  VoxelStiffness stiffness(Tape& tape, std::size_t level) const;
  void record_set_up(Tape& tape) const;
  Tensor cycle(std::size_t level, const Tensor& b) const;

  VoxelCycleOptions options_;
  std::deque<Level> levels_;
  int bending_degree_ = 0;  ///< That of the iteration on the coarsest grid of a slender solid.
  Variable held_, boldness_;
  Program set_up_{};
};

}  // namespace fempinn::detail
