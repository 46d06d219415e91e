// A bound on the error of a cell with voids, by statics. docs/theory/error-bound.md has the proof.
// Where pieces meet, the least forces that balance them all act between them.
#pragma once

#include <memory>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/fem/voxel/layout.hpp>

namespace fempinn::detail {

/// Joins the solid voxels through their faces into trees, one for each piece that the cell's sides cut out. Pieces meet
/// at joints: nodes on those sides, and nodes where voxels touch by an edge or a corner alone.
template <int components>
class VoxelPaths {
 public:
  /// The layout is periodic, and borrowed.
  explicit VoxelPaths(const VoxelLayout& layout);
  ~VoxelPaths();
  /// Estimates its memory, assuming joints at the cell's sides and at one node in thirty elsewhere.
  static std::size_t bytes(const VoxelLayout& layout);

  /// Gives a shear modulus, times the volume, with which a voxel would be no stiffer if it had no lambda. Voxels are
  /// numbered with x running fastest.
  using LeastModulus = FunctionRef<double(Index voxel)>;
  /// Bounds the root of r . inv(K) r, for r [C, M]. It is infinite if the joints cannot balance the pieces.
  double bound(std::span<const double> residual, LeastModulus least_modulus) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn::detail
