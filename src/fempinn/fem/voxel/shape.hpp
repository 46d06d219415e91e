// A grid of voxels has no coordinates, connectivity or matrix. Its nodes are stored by rows along x, in packs of eight,
// and a pack that touches no solid voxel is not stored. A voxel has the place of the node at its lowest corner.
#pragma once

#include <array>
#include <cstdint>

#include <fempinn/core/portable.hpp>
#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

inline constexpr int pack_size = 8;

using GridPosition = std::array<Index, 3>;

struct VoxelShape {
  GridPosition voxels;
  std::array<double, 3> spacing;
  /// A grid that is not periodic has one more node along each axis. The voxels of those nodes are void, so the same
  /// arithmetic wraps round both kinds.
  bool is_periodic;

  FEMPINN_PORTABLE Index nodes(int axis) const { return voxels[axis] + (is_periodic ? 0 : 1); }
  FEMPINN_PORTABLE Index row_packs() const { return (nodes(0) + pack_size - 1) / pack_size; }
  FEMPINN_PORTABLE Index rows() const { return nodes(1) * nodes(2); }
  /// These two take a position that may be one step outside the grid.
  FEMPINN_PORTABLE Index wrapped(Index at, int axis) const {
    return at < 0 ? at + nodes(axis) : at >= nodes(axis) ? at - nodes(axis) : at;
  }
  FEMPINN_PORTABLE Index row(Index y, Index z) const { return wrapped(z, 2) * nodes(1) + wrapped(y, 1); }

  Index voxel_count() const { return voxels[0] * voxels[1] * voxels[2]; }
  double voxel_volume() const { return spacing[0] * spacing[1] * spacing[2]; }
};

/// Where a grid's nodes are stored. A field is [components, size], and ends in one pack that belongs to no node, so
/// that a kernel may read one value past any other pack.
struct VoxelPacks {
  static constexpr std::int32_t absent = -1;

  VoxelShape shape;
  /// First the number of each pack among those that are stored, by rows. Then the other way: each stored pack's
  /// position in that first part. The last pack has none.
  const std::int32_t* table;
  Index size;

  FEMPINN_PORTABLE const std::int32_t* of_row(Index row) const { return table + row * shape.row_packs(); }

  /// The place in a field, or a negative number, of a node that may be one step outside the grid.
  FEMPINN_PORTABLE Index place(Index x, Index y, Index z) const {
    x = shape.wrapped(x, 0);
    return Index{of_row(shape.row(y, z))[x / pack_size]} * pack_size + x % pack_size;
  }
  FEMPINN_PORTABLE Index place(const GridPosition& at) const { return place(at[0], at[1], at[2]); }

  /// Returns false for a place that only fills up a pack.
  FEMPINN_PORTABLE bool locate(Index place, GridPosition& at) const {
    const std::int32_t pack = of_row(shape.rows())[place / pack_size];
    const auto row_packs = static_cast<std::int32_t>(shape.row_packs()),
               height = static_cast<std::int32_t>(shape.nodes(1));
    at = {Index{pack % row_packs} * pack_size + place % pack_size, pack / row_packs % height,
          pack / row_packs / height};
    return pack != absent && at[0] < shape.nodes(0);
  }
};

}  // namespace fempinn::detail
