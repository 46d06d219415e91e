#pragma once

#include <fempinn/cuda/pack.hpp>

namespace fempinn::detail::cuda {

/// A team for each tile of the product and each share of the inner axis; the shares' products follow one another. It is
/// made for linear layers and optimisers, whose matrices are narrow along at least two of the three axes.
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
  Index depth, shares;
  Divisor row_tiles, column_tiles, batches;

  FEMPINN_PORTABLE Tile part(Index share, int member, int members) const {
    const Real *rows[side], *columns[side];
    const Index column_tile = column_tiles.split(share), row_tile = row_tiles.split(share),
                batch = batches.split(share);
    left.point(rows, batch, row_tile, depth);
    right.point(columns, batch, column_tile, depth);
    Tile tile{};
    for (Index k = share * members + member; k < depth; k += shares * members) {
      FEMPINN_UNROLL
      for (int entry = 0; entry < side * side; ++entry) {
        tile[entry] += rows[entry / side][k * left.depth_stride] * columns[entry % side][k * right.depth_stride];
      }
    }
    return tile;
  }

  FEMPINN_PORTABLE Tile join(const Tile& a, const Tile& b) const { return a + b; }

  FEMPINN_PORTABLE void finish(Index matrix, const Tile& tile) const {
    const Index first_column = column_tiles.split(matrix) * side, first_row = row_tiles.split(matrix) * side;
    FEMPINN_UNROLL
    for (int entry = 0; entry < side * side; ++entry) {
      const Index row = first_row + entry / side, column = first_column + entry % side;
      if (row < left.extent && column < right.extent) {
        product[(matrix * left.extent + row) * right.extent + column] = tile[entry];
      }
    }
  }
};

}  // namespace fempinn::detail::cuda
