#include <algorithm>
#include <bit>
#include <numeric>
#include <string>
#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {
namespace detail {
namespace {

/// How many of an element's Gauss points have a Jacobian of each sign, beyond rounding.
struct JacobianSigns {
  int points = 0, positive = 0, negative = 0;

  /// `size` is about half the element's.
  void count(double jacobian, double size) {
    const double rounding = 1e-12 * size * size * size;
    ++points;
    positive += jacobian > rounding;
    negative += jacobian < -rounding;
  }
  bool valid() const { return positive == points; }
  bool mirrored() const { return negative == points; }
};

JacobianSigns jacobian_signs(const ElementNodes& nodes) {
  double size = 0;
  for (int node = 1; node < nodes.cell().vertex_count(); ++node) size = std::max(size, norm(nodes.offset(node)));
  JacobianSigns signs;
  for (const CellPoint& point : nodes.cell().points()) signs.count(nodes.frame_at(point).jacobian, size / 2);
  for (const CellPoint& point : nodes.cell().points(true)) {
    if (nodes.cell().definition().reduced_rule.empty()) break;
    signs.count(nodes.frame_at(point).jacobian, size / 2);
  }
  return signs;
}

JacobianSigns jacobian_signs(const Octet<Point>& shape, int gauss_order) {
  double size = 0;
  for (int mode = 1; mode < 8; ++mode) size = std::max(size, dot(shape[mode], shape[mode]));
  size = std::sqrt(size);

  JacobianSigns signs;
  const auto count = [&](const Quadrature<double>& rule) {
    for (const auto& point : rule) signs.count(frame_at(shape, point.at).jacobian, size);
  };
  if (is_parallelepiped(shape, std::numeric_limits<double>::max())) {
    signs.count(frame_of(Triad<double>{shape[1], shape[2], shape[4]}).jacobian, size);
    if (signs.valid()) return signs;
    signs = {};
  }
  count(gauss_rule(2));  // Volumes use this rule whatever the elements do.
  if (gauss_order != 2) count(gauss_rule(gauss_order));
  return signs;
}

/// The first node that is not near the middle of its edge, or 0.
int misplaced_node(const ElementNodes& nodes) {
  for (int node = nodes.cell().vertex_count(); node < nodes.cell().node_count(); ++node) {
    const auto [a, b] = nodes.cell().ends_of(node);
    const Point miss = nodes.offset(node) - 0.5 * (nodes.offset(a) + nodes.offset(b));
    if (norm(miss) > 0.3 * norm(nodes.offset(b) - nodes.offset(a))) return node;
  }
  return 0;
}

std::string tabulated_fault(const Mesh& mesh, Index element) {
  const ElementNodes nodes(mesh, element);
  const JacobianSigns signs = jacobian_signs(nodes);
  if (signs.mirrored()) return "is inverted. Its nodes are in mirrored order";
  if (const int node = misplaced_node(nodes)) {
    const auto name = [&](int k) { return mesh.node_name(mesh.nodes_of(element)[k]); };
    const auto [a, b] = nodes.cell().ends_of(node);
    return fmt::format(
        "folds, and its node {} is far from the middle of its edge, between nodes {} and {}. Either that edge is too "
        "curved, or the nodes of this {} are not in the order of Abaqus and VTK",
        name(node), name(a), name(b), nodes.cell().name());
  }
  if (signs.negative == 0) return "is degenerate: it has no volume at a Gauss point";
  return fmt::format(
      "folds: its Jacobian is negative at {} of {} Gauss points. Check its nodes and their order, or mesh more finely "
      "where the surface is curved",
      signs.negative, signs.points);
}

bool is_valid_element(const Mesh& mesh, Index element, int gauss_order) {
  if (is_hex8(mesh, element)) return jacobian_signs(element_shape(mesh, element), gauss_order).valid();
  return jacobian_signs(ElementNodes(mesh, element)).valid();
}

std::string jacobian_fault(const Mesh& mesh, Index element, int gauss_order) {
  if (!is_hex8(mesh, element)) return tabulated_fault(mesh, element);
  const JacobianSigns signs = jacobian_signs(element_shape(mesh, element), gauss_order);
  if (signs.mirrored()) {
    return "is inverted. Its corners are in mirrored order: seen from corner 5, corners 1 to 4 must run anticlockwise";
  }
  Octet<Point> reordered;
  for (int corner = 0; corner < 8; ++corner) {
    reordered[corner] = position(mesh, mesh.nodes_of(element)[lexicographic(corner)]);
  }
  const JacobianSigns reordered_signs = jacobian_signs(to_modes(reordered), 3);
  if (reordered_signs.valid() || reordered_signs.mirrored()) {
    return "is inverted. Its corners seem to be in tensor-product order: they must run around each of the two faces, "
           "as in Abaqus and VTK";
  }
  if (signs.negative == 0) return "is degenerate: it has no volume at a Gauss point";
  return fmt::format("is inverted: its Jacobian is negative at {} of {} Gauss points. Check its nodes and their order",
                     signs.negative, signs.points);
}

void validate_mesh_tables(const Mesh& mesh, std::string_view name) {
  if (mesh.nodes.size() % 3 != 0) refuse("{}: the nodes must have three coordinates each", name);
  if (!Cell::with_nodes(mesh.width) || mesh.elements.size() % mesh.width != 0) {
    refuse("{}: the elements must have 4, 6, 8, 10, 15 or 20 nodes each, as the mesh's `width` says", name);
  }
  if (mesh.elements.empty()) refuse("{}: the mesh has no elements", name);
  if (mesh.nodes.empty()) refuse("{}: the mesh has no nodes", name);
  if (std::max(mesh.node_count(), mesh.element_count()) > limits::mesh_items) {
    refuse("{}: the mesh has {} nodes and {} elements, and the limit is {} of each", name, mesh.node_count(),
           mesh.element_count(), limits::mesh_items);
  }
  if ((!mesh.node_ids.empty() && std::ssize(mesh.node_ids) != mesh.node_count()) ||
      (!mesh.element_ids.empty() && std::ssize(mesh.element_ids) != mesh.element_count())) {
    refuse("{}: the mesh must have one id for each node or element, or none", name);
  }
  const auto is_kind = [](ElementKind kind) { return kind >= ElementKind::full && kind < ElementKind::listed; };
  if (!mesh.element_kinds.empty() && (std::ssize(mesh.element_kinds) != mesh.element_count() ||
                                      !std::all_of(mesh.element_kinds.begin(), mesh.element_kinds.end(), is_kind))) {
    refuse("{}: the mesh must give each element one of the kinds from full to reduced, or none", name);
  }
  for (Index k = 0; k < std::ssize(mesh.nodes); ++k) {
    if (!std::isfinite(mesh.nodes[k])) {
      refuse("{}: the {} coordinate of node {} is {}", name, "xyz"[k % 3], mesh.node_name(k / 3),
             std::isnan(mesh.nodes[k]) ? "NaN" : "infinite");
    }
  }
  if (std::ssize(mesh.elements) > std::numeric_limits<std::int32_t>::max()) {
    refuse("{}: the elements have {} nodes in all, and the limit is 2^31", name, mesh.elements.size());
  }
  for (Index element = 0; element < mesh.element_count(); ++element) {
    // A row that no cell fits has a stray -1, which is named below.
    const auto nodes = Cell::with_nodes(mesh.nodes_of(element).size())
                           ? mesh.nodes_of(element)
                           : std::span(mesh.elements).subspan(element * mesh.width, mesh.width);
    for (const Index node : nodes) {
      if (node >= 0 && node < mesh.node_count()) continue;
      refuse("{}: element {} has node {}, which is out of range: the nodes are numbered from {} to {}", name,
             mesh.element_name(element), node + mesh.index_base, mesh.index_base,
             mesh.node_count() - 1 + mesh.index_base);
    }
  }
}

/// Two elements on the same nodes, in any order, would give their volume twice its stiffness.
void refuse_repeated_elements(const Mesh& mesh, std::string_view name) {
  const auto sorted_nodes = [&](Index element) {
    std::array<std::int32_t, most_cell_nodes> nodes{};
    std::ranges::copy(mesh.nodes_of(element), nodes.begin());
    std::sort(nodes.begin(), nodes.end());
    return nodes;
  };
  // Few elements have the same least node and the same sum of nodes, so a table of open addresses finds them.
  const auto key_of = [&](Index element) {
    const auto nodes = mesh.nodes_of(element);
    return std::pair(Index{std::ranges::min(nodes)}, std::accumulate(nodes.begin(), nodes.end(), Index{0}));
  };
  std::vector<std::int32_t> table(std::bit_ceil(static_cast<std::size_t>(2 * mesh.element_count())), -1);
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    const auto key = key_of(element);
    std::size_t slot = Random(key.first << 32 ^ key.second).bits();
    for (; table[slot &= table.size() - 1] >= 0; ++slot) {
      if (key_of(table[slot]) != key || sorted_nodes(table[slot]) != sorted_nodes(element)) continue;
      refuse("{}: element {} repeats element {}: they have the same nodes, so that volume would be counted twice", name,
             mesh.element_name(element), mesh.element_name(table[slot]));
    }
    table[slot] = element;
  }
}

/// An edge that is straight in one element and has a node in another would open a crack between them.
void refuse_mixed_edges(const Mesh& mesh, std::string_view name) {
  std::vector<bool> is_of_linear(mesh.node_count());
  std::vector<std::int32_t> quadratic;
  for (std::int32_t element = 0; element < mesh.element_count() && mesh.width > 8; ++element) {
    if (cell_of(mesh, element).is_quadratic()) {
      quadratic.push_back(element);
    } else {
      for (const Index node : mesh.nodes_of(element)) is_of_linear[node] = true;
    }
  }
  if (quadratic.empty() || std::ssize(quadratic) == mesh.element_count()) return;
  const Incidence at = incidence(mesh);
  for (const Index element : quadratic) {
    const auto nodes = mesh.nodes_of(element);
    for (const auto [a, b] : cell_of(mesh, element).definition().edges) {
      for (Index k = at.offsets[nodes[a]]; k < at.offsets[nodes[a] + 1] && is_of_linear[nodes[b]]; ++k) {
        const Index other = mesh.element_at(at.corners[k]);
        if (cell_of(mesh, other).is_quadratic() || std::ranges::count(mesh.nodes_of(other), nodes[b]) == 0) continue;
        refuse(
            "{}: element {} is a linear {} and element {} a quadratic {}, so they do not fit together between "
            "nodes {} and {}. Mesh both to the same order",
            name, mesh.element_name(other), cell_of(mesh, other).name(), mesh.element_name(element),
            cell_of(mesh, element).name(), mesh.node_name(nodes[a]), mesh.node_name(nodes[b]));
      }
    }
  }
}

}  // namespace
}  // namespace detail

void validate(const Mesh& mesh, std::string_view name, int gauss_order) {
  detail::validate_mesh_tables(mesh, name);

  Index first = 0, faulty = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (detail::is_valid_element(mesh, element, gauss_order)) continue;
    if (faulty++ == 0) first = element;
  }
  if (faulty == 0) {
    detail::refuse_repeated_elements(mesh, name);
    return detail::refuse_mixed_edges(mesh, name);
  }
  const std::string others =
      faulty > 1 ? fmt::format(" ({} of the {} elements are invalid)", faulty, mesh.element_count()) : "";
  detail::refuse("{}: element {} {}{}", name, mesh.element_name(first),
                 detail::jacobian_fault(mesh, first, gauss_order), others);
}

}  // namespace fempinn
