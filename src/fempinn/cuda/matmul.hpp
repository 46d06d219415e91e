#pragma once

#include <fempinn/cuda/pack.hpp>

namespace fempinn::detail::cuda {

/// A team for each tile of the product, whose members share out the inner axis. It is made for the small matrices of
/// optimisers and linear layers, which have too few tiles to fill a GPU.
template <class Real>
struct Matmul {
  static constexpr int side = 4;
  using Tile = Pack<Real, side * side>;

  /// The left factor, or the transpose of the right one: [batch, extent, depth].
  struct Factor {
    const Real* values;
    Index extent, stride, depth_stride;

    /// Where each line of a tile starts. Lines beyond the edge repeat the last one.
    FEMPINN_PORTABLE void point(const Real* (&lines)[side], Index batch, Index tile, Index depth) const {
      FEMPINN_UNROLL
      for (int k = 0; k < side; ++k) {
        const Index line = tile * side + k;
        lines[k] = values + batch * extent * depth + (line < extent ? line : extent - 1) * stride;
      }
    }
  };

  Factor left, right;
  Real* product;
  Index depth;
  Divisor row_tiles, column_tiles;

  FEMPINN_PORTABLE Tile part(Index batch, int member, int members) const {
    const Real *rows[side], *columns[side];
    const Index column_tile = column_tiles.split(batch), row_tile = row_tiles.split(batch);
    left.point(rows, batch, row_tile, depth);
    right.point(columns, batch, column_tile, depth);
    Tile tile{};
    for (Index k = member; k < depth; k += members) {
      FEMPINN_UNROLL
      for (int entry = 0; entry < side * side; ++entry) {
        tile[entry] += rows[entry / side][k * left.depth_stride] * columns[entry % side][k * right.depth_stride];
      }
    }
    return tile;
  }

  FEMPINN_PORTABLE Tile join(const Tile& a, const Tile& b) const { return a + b; }

  FEMPINN_PORTABLE void finish(Index batch, const Tile& tile) const {
    const Index first_column = column_tiles.split(batch) * side, first_row = row_tiles.split(batch) * side;
    FEMPINN_UNROLL
    for (int entry = 0; entry < side * side; ++entry) {
      const Index row = first_row + entry / side, column = first_column + entry % side;
      if (row < left.extent && column < right.extent) {
        product[(batch * left.extent + row) * right.extent + column] = tile[entry];
      }
    }
  }
};

}  // namespace fempinn::detail::cuda
