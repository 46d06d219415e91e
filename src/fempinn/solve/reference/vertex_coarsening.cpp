#include <fempinn/solve/reference/vertex_coarsening.hpp>

#include <algorithm>
#include <utility>

#include <fempinn/linalg/cholesky.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {
namespace {

double weight_of(const Aggregation& aggregation, Index node) { return aggregation.aggregates[node] >= 0 ? 1 : 0.5; }

/// One thread's share of P^T A P.
template <int width>
struct VertexProduct {
  static constexpr int size = width * width;
  using NodeBlock = SmallVector<double, size>;

  const Pattern& graph;
  const Aggregation& aggregation;
  const Pattern& coarse;
  double* result;
  std::vector<std::int32_t> places;   ///< By vertex: where it is in the row at hand of A P, or -1.
  std::vector<std::int32_t> columns;  ///< The columns of that row.
  std::vector<NodeBlock> sums;

  void add_row(Index node, const double* row) {
    for (const Index other : graph[node]) {
      NodeBlock block;
      std::copy_n(std::exchange(row, row + size), size, block.values);
      for (const std::int32_t column : aggregation.prolongator[other]) {
        if (places[column] < 0) {
          places[column] = static_cast<std::int32_t>(columns.size());
          columns.push_back(column);
          sums.emplace_back();
        }
        sums[places[column]] += weight_of(aggregation, other) * block;
      }
    }
    for (const std::int32_t target : aggregation.prolongator[node]) {
      for (Index k = coarse.starts[target]; k < coarse.starts[target + 1]; ++k) {
        const std::int32_t place = places[coarse.columns[k]];
        if (place < 0) continue;
        const NodeBlock term = weight_of(aggregation, node) * sums[place];
        for (int i = 0; i < size; ++i) result[size * k + i] += term[i];
      }
    }
    for (const std::int32_t column : columns) places[column] = -1;
    columns.clear();
    sums.clear();
  }
};

}  // namespace

bool has_quadratic_elements(const Mesh& mesh) {
  for (Index element = 0; element < mesh.element_count() && mesh.width > 8; ++element) {
    if (cell_of(mesh, element).is_quadratic()) return true;
  }
  return false;
}

Aggregation aggregate_vertices(const Mesh& mesh, const Elimination& elimination, const Grid& grid) {
  const auto is_taken = [&](Index node) {
    return elimination.dependent(3 * node) || elimination.dependent(3 * node + 1) ||
           elimination.dependent(3 * node + 2);
  };
  std::vector<std::array<std::int32_t, 2>> ends(mesh.node_count());
  for (std::int32_t node = 0; node < mesh.node_count(); ++node) ends[node] = {node, node};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto nodes = mesh.nodes_of(element);
    const Cell& cell = cell_of(mesh, element);
    for (int node = cell.vertex_count(); node < cell.node_count(); ++node) {
      const std::int32_t a = nodes[cell.ends_of(node)[0]], b = nodes[cell.ends_of(node)[1]];
      if (!is_taken(a) && !is_taken(b)) ends[nodes[node]] = {a, b};
    }
  }
  Aggregation result{.aggregates = std::vector<std::int32_t>(mesh.node_count(), -1)};
  for (const std::int32_t node : grid.sweep.order) {
    if (ends[node] == std::array{node, node}) result.aggregates[node] = static_cast<std::int32_t>(result.count++);
  }
  for (Index node = 0; node < mesh.node_count(); ++node) {
    const int count = grid.graph[node].empty() ? 0 : result.aggregates[node] >= 0 ? 1 : 2;
    for (int k = 0; k < count; ++k) {
      const std::int32_t vertex = result.aggregates[ends[node][k]];
      if (vertex >= 0) result.prolongator.columns.push_back(vertex);
    }
    result.prolongator.end_sorted_row();
  }
  result.rounds = schedule_rounds(grid, result);
  return result;
}

VertexCoarsening::VertexCoarsening(const Grid& grid, std::span<const std::uint8_t> free, const Aggregation& aggregation,
                                   const Grid& coarse, RowSource matrix, ThreadPool& pool)
    : inverse_diagonal(grid.width * grid.width * grid.nodes()),
      prolongator(grid.width * grid.width * aggregation.prolongator.entries()),
      coarse_matrix(grid.width * grid.width * coarse.graph.entries()),
      coarse_free(grid.width * coarse.nodes()) {
  const int width = grid.width;
  const Index size = width * width;
  const auto multiply = [&]<class Product>() {
    std::vector<Product> products(pool.size(), {grid.graph, aggregation, coarse.graph, coarse_matrix.data(),
                                                std::vector<std::int32_t>(coarse.nodes(), -1)});
    for (Index round = 0; round < aggregation.rounds.rows(); ++round) {
      const std::span<const std::int32_t> chunks = aggregation.rounds[round];
      pool.for_each(std::ssize(chunks), [&](Index k, int worker) {
        matrix(chunks[k], [&](std::int32_t node, const double* row) {
          const auto own = std::ranges::lower_bound(grid.graph[node], node) - grid.graph[node].begin();
          invert_block(width, row + size * own, &inverse_diagonal[size * node]);
          products[worker].add_row(node, row);
        });
      });
    }
  };
  width == 1 ? multiply.operator()<VertexProduct<1>>() : multiply.operator()<VertexProduct<3>>();

  // A vertex is held as it is on the mesh.
  for (Index node = 0; node < grid.nodes(); ++node) {
    const Index vertex = aggregation.aggregates[node];
    if (vertex >= 0) std::copy_n(&free[width * node], width, &coarse_free[width * vertex]);
  }
  for (Index node = 0, entry = 0; node < grid.nodes(); ++node) {
    for (const Index vertex : aggregation.prolongator[node]) {
      for (int axis = 0; axis < width; ++axis) {
        const bool is_free = free[width * node + axis] != 0 && coarse_free[width * vertex + axis] != 0;
        prolongator[size * entry + (width + 1) * axis] = is_free ? static_cast<float>(weight_of(aggregation, node)) : 0;
      }
      ++entry;
    }
  }
  for (Index vertex = 0; vertex < coarse.nodes(); ++vertex) {
    clear_supported(width, coarse_free, vertex, coarse.graph[vertex],
                    &coarse_matrix[size * coarse.graph.starts[vertex]]);
  }
}

std::size_t VertexCoarsening::bytes(const Grid& grid, const Aggregation& aggregation, const Grid& coarse) {
  const Index size = grid.width * grid.width;
  return 8 * size * (grid.nodes() + coarse.graph.entries()) + (4 * size + 12) * aggregation.prolongator.entries() +
         64 * coarse.nodes();
}

}  // namespace fempinn::detail
