// The first coarsening of a mesh with quadratic elements: to the linear elements on its vertices.
#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/linalg/aggregation.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

bool has_quadratic_elements(const Mesh& mesh);

/// Each vertex that has unknowns is an aggregate, and the node on an edge is interpolated from its two ends. Where a
/// constraint has taken an end's unknowns, that node counts as a vertex itself.
Aggregation aggregate_vertices(const Mesh& mesh, const Elimination& elimination, const Grid& grid);

/// The numbers of that coarsening, from one pass over the matrix.
struct VertexCoarsening {
  /// `free` is [N, width].
  VertexCoarsening(const Grid& grid, std::span<const std::uint8_t> free, const Aggregation& aggregation,
                   const Grid& coarse, RowSource matrix, ThreadPool& pool);
  /// Bounds the host memory that the constructor takes.
  static std::size_t bytes(const Grid& grid, const Aggregation& aggregation, const Grid& coarse);

  std::vector<double> inverse_diagonal;   ///< [nodes, width, width]
  std::vector<float> prolongator;         ///< [entries, width, width]
  std::vector<double> coarse_matrix;      ///< [entries, width, width]
  std::vector<std::uint8_t> coarse_free;  ///< [vertices, width]
};

}  // namespace fempinn::detail
