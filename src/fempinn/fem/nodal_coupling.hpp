// The assembly of a nodal stress on `full` elements, integrated once and kept as a table of neighbouring nodes:
//
//     force(a) = sum over b of stress(b) . g(a, b),   where g(a, b) is the integral of N_b grad N_a.
//
// It takes more memory than a Body's tables and far less arithmetic, and each node's sum is its own.
#pragma once

#include <cstdint>
#include <vector>

#include <fempinn/core/small_vector.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// The nodes in tiles of neighbours, however they are numbered, so that all that a tile reads fits in a cache.
struct NodeTiles {
  struct Tile {
    Index first_row, end_row;
    std::vector<std::int32_t> sources;  ///< The nodes that share an element with one of its own, in ascending order.
  };

  explicit NodeTiles(const Mesh& mesh);

  std::vector<Tile> tiles;
  std::vector<std::int32_t> nodes;    ///< [N]: the node of each row.
  std::vector<Index> offsets;         ///< [N + 1]: row r has the entries offsets[r] to offsets[r + 1] - 1.
  std::vector<std::int32_t> columns;  ///< For each entry, a position in its tile's sources.
  Index most_sources = 0;
};

/// For each entry g(row, column), or if `transposed` g(column, row). T is float or double. `gauss_order` is that of
/// eight-node hexahedra; every other cell has its own full rule.
template <class T>
std::vector<Vec3<T>> nodal_couplings(const Mesh& mesh, const NodeTiles& tiles, int gauss_order, bool transposed);

}  // namespace fempinn::detail
