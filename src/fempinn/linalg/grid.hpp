// The structure of a stiffness matrix, on the mesh or on a coarser level, and the way to its numbers.
#pragma once

#include <fempinn/core/pattern.hpp>

namespace fempinn::detail {

/// A walk over a graph, breadth first.
struct Sweep {
  std::vector<std::int32_t> order;  ///< The nodes that have unknowns, body by body, from one end to the other.
  double front = 0;                 ///< The mean number of nodes in a front, in the body where it is largest.
};

/// A solid has three translations and three rotations that strain nothing, and a scalar has the constants.
constexpr int modes_of(int width) { return width == 1 ? 1 : 6; }

struct Grid {
  int width = 3;  ///< Unknowns a node: 3 on a solid's mesh and 6 on its coarser levels, or 1 for a scalar.
  /// Each node's neighbours, ascending and with itself among them. A node with no unknowns is left out.
  Pattern graph;
  std::vector<double> points;  ///< [nodes, 3]
  /// The nodes that have unknowns, in compact groups of a few hundred. Threads share out work by these.
  Pattern chunks;
  Sweep sweep;
  std::vector<std::int32_t> regions;  ///< By node, as stiff_regions gives them; empty if all is one.

  Grid(int width, Pattern graph, std::vector<double> points, ThreadPool& pool);
  Index nodes() const { return graph.rows(); }
  Index active_nodes() const { return chunks.entries(); }
  double distance_squared(Index a, Index b) const {
    const double x = points[3 * a] - points[3 * b];
    const double y = points[3 * a + 1] - points[3 * b + 1];
    const double z = points[3 * a + 2] - points[3 * b + 2];
    return x * x + y * y + z * z;
  }
};

/// Gets a node and the blocks of its row, [neighbours, width, width].
using RowVisitor = FunctionRef<void(std::int32_t node, const double* blocks)>;
/// A symmetric matrix on a grid, which need never be whole in memory: it visits the rows of one chunk. Rows and columns
/// of supported degrees of freedom are zero. Threads may call it at once.
using RowSource = FunctionRef<void(Index chunk, RowVisitor visit)>;

/// Zeroes what the blocks of a node's row hold for unknowns that are not `free` [N, width].
void clear_supported(int width, std::span<const std::uint8_t> free, Index node,
                     std::span<const std::int32_t> neighbours, double* block);

}  // namespace fempinn::detail
