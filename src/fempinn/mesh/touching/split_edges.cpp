#include <fempinn/mesh/touching/split_edges.hpp>

#include <algorithm>
#include <utility>

#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

std::vector<SplitEdge> split_edges(const Mesh& mesh) {
  if (!Cell::with_nodes(mesh.width)->is_quadratic()) return {};
  // Each edge is found among those of its lower end, which form a chain.
  struct Edge {
    std::int32_t upper_end, corner, next;
  };
  std::vector<Edge> edges;
  std::vector<std::int32_t> first_edge(mesh.node_count(), -1);
  std::vector<bool> is_seen(mesh.node_count());
  std::vector<SplitEdge> splits;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    const auto nodes = mesh.nodes_of(element);
    const Cell& cell = cell_of(mesh, element);
    for (int k = cell.vertex_count(); k < cell.node_count(); ++k) {
      const auto [a, b] = cell.ends_of(k);
      const auto [lower, upper] = std::minmax(nodes[a], nodes[b]);
      if (is_seen[nodes[k]] || lower == upper) continue;
      is_seen[nodes[k]] = true;
      const std::int32_t corner = mesh.width * element + k;
      std::int32_t edge = first_edge[lower];
      while (edge >= 0 && edges[edge].upper_end != upper) edge = edges[edge].next;
      if (edge >= 0) {
        splits.push_back({edges[edge].corner, corner});
      } else {
        edges.push_back({upper, corner, std::exchange(first_edge[lower], static_cast<std::int32_t>(edges.size()))});
      }
    }
  }
  return splits;
}

}  // namespace fempinn::detail
