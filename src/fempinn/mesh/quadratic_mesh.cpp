#include <fempinn/mesh/quadratic_mesh.hpp>

#include <algorithm>

#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

Mesh quadratic_mesh(const Mesh& mesh) {
  Mesh raised = mesh;
  raised.width = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    raised.width = std::max(raised.width, cell_of(mesh, element).quadratic().node_count());
  }
  raised.elements.assign(mesh.element_count() * raised.width, Mesh::no_node);

  // Each edge is found among those of its lower end, which form a chain.
  struct Edge {
    std::int32_t upper_end, next;
  };
  std::vector<Edge> edges;
  std::vector<std::int32_t> first_edge(mesh.node_count(), -1);
  std::int64_t next_id = mesh.node_ids.empty() ? 0 : std::ranges::max(mesh.node_ids) + 1;
  const auto middle_of = [&](std::int32_t a, std::int32_t b) {
    const auto [lower, upper] = std::minmax(a, b);
    if (lower == upper) return lower;
    std::int32_t edge = first_edge[lower];
    while (edge >= 0 && edges[edge].upper_end != upper) edge = edges[edge].next;
    if (edge < 0) {
      edges.push_back({upper, first_edge[lower]});
      edge = first_edge[lower] = static_cast<std::int32_t>(edges.size()) - 1;
      std::ranges::copy((0.5 * (position(mesh, a) + position(mesh, b))).values, std::back_inserter(raised.nodes));
      if (!mesh.node_ids.empty()) raised.node_ids.push_back(next_id++);
    }
    return static_cast<std::int32_t>(mesh.node_count()) + edge;
  };

  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto nodes = mesh.nodes_of(element);
    auto row = std::ranges::copy(nodes, &raised.elements[element * raised.width]).out;
    const Cell& cell = cell_of(mesh, element);
    if (cell.is_quadratic()) continue;
    for (const auto [a, b] : cell.quadratic().definition().edges) *row++ = middle_of(nodes[a], nodes[b]);
  }
  return raised;
}

EdgeNodes::EdgeNodes(const Mesh& raised, Index first) : first_(first), ends_(raised.node_count() - first) {
  for (Index element = 0; element < raised.element_count(); ++element) {
    const auto nodes = raised.nodes_of(element);
    const Cell& cell = cell_of(raised, element);
    for (int local = cell.vertex_count(); local < cell.node_count(); ++local) {
      const auto [a, b] = cell.ends_of(local);
      if (nodes[local] >= first) ends_[nodes[local] - first] = {nodes[a], nodes[b]};
    }
  }
}

void EdgeNodes::interpolate(std::span<double> values, int components) const {
  for (Index k = components * first_; k < components * end(); ++k) {
    const auto [a, b] = ends_of(k / components);
    values[k] = (values[components * Index{a} + k % components] + values[components * Index{b} + k % components]) / 2;
  }
}

void EdgeNodes::add_to_ends(std::span<double> forces, double share) const {
  for (Index node = first_; node < end(); ++node) {
    for (const Index vertex : ends_of(node)) {
      for (int axis = 0; axis < 3; ++axis) forces[3 * vertex + axis] += share * forces[3 * node + axis];
    }
  }
}

}  // namespace fempinn::detail
