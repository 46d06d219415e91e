// The pieces of work that the CPU's kernels for voxels share among threads. Their vector code is in sweeps_simd.cpp.
#pragma once

#include <vector>

#include <fempinn/fem/voxel/calls.hpp>

namespace fempinn::detail::cpu {

/// A tile has at most this many rows along y and along z. It repeats one row and one plane of its neighbours' voxels,
/// and the forces that it carries from plane to plane stay in the second-level cache.
inline constexpr Index tile_side = 36;

template <class Real>
struct StencilTile {
  const StencilOperands<Real>& operands;
  int components;
  Index first_y, end_y, first_z, end_z;
  void* scratch;

  /// The size is in values of the arithmetic's type, which is float64 under a mean gradient.
  static Index scratch_size(const VoxelShape& shape, int components) {
    return components * (2 * (std::min(tile_side, shape.nodes(1)) + 1) + 6) * (shape.row_packs() + 2) * pack_size;
  }
};

template <class Real>
struct WorkRows {
  const WorkOperands<Real>& operands;
  int components;
  Index first, end;
};

/// The sources and weights of one axis of a transfer. Those along x are [packs, width, pack_size], and the others
/// [targets, width].
template <class Real>
struct AxisTable {
  std::vector<std::int32_t> sources;
  std::vector<Real> weights;
};

template <class Real>
struct TransferRows {
  const TransferOperands<Real>& operands;
  const std::array<AxisTable<Real>, 3>& axes;
  Index first, end;
  Real* scratch;  ///< One row of the source, with two packs to spare.
};

void sweep(const StencilTile<float>& tile);
void sweep(const StencilTile<double>& tile);
void sweep(const WorkRows<float>& rows);
void sweep(const WorkRows<double>& rows);
void sweep(const TransferRows<float>& rows);
void sweep(const TransferRows<double>& rows);

}  // namespace fempinn::detail::cpu
