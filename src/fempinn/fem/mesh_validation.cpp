#include <algorithm>
#include <string>
#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/fem/element_geometry.hpp>

namespace fempinn {
namespace detail {
namespace {

/// How many of an element's Gauss points have a Jacobian of each sign, beyond rounding.
struct JacobianSigns {
  int points = 0, positive = 0, negative = 0;

  bool valid() const { return positive == points; }
  bool mirrored() const { return negative == points; }
};

JacobianSigns jacobian_signs(const Octet<Point>& shape, int gauss_order) {
  double size = 0;
  for (int mode = 1; mode < 8; ++mode) size = std::max(size, dot(shape[mode], shape[mode]));
  const double rounding = 1e-12 * size * std::sqrt(size);

  JacobianSigns signs;
  const auto count = [&](const Quadrature<double>& rule) {
    for (const auto& point : rule) {
      const double jacobian = frame_at(shape, point.at).jacobian;
      ++signs.points;
      signs.positive += jacobian > rounding;
      signs.negative += jacobian < -rounding;
    }
  };
  count(gauss_rule(2));  // Volumes use this rule whatever the elements do.
  if (gauss_order != 2) count(gauss_rule(gauss_order));
  return signs;
}

std::string jacobian_fault(const Mesh& mesh, Index element, int gauss_order) {
  const JacobianSigns signs = jacobian_signs(element_shape(mesh, element), gauss_order);
  if (signs.mirrored()) {
    return "is inverted. Its corners are in mirrored order: seen from corner 5, corners 1 to 4 must run anticlockwise";
  }
  Octet<Point> reordered;
  for (int corner = 0; corner < 8; ++corner) {
    reordered[corner] = position(mesh, mesh.elements[8 * element + lexicographic(corner)]);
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
  if (mesh.elements.size() % 8 != 0) refuse("{}: the elements must have eight nodes each", name);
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
    refuse("{}: the mesh must give each element one of the kinds full, bbar, incompatible and enhanced, or none", name);
  }
  for (Index k = 0; k < std::ssize(mesh.nodes); ++k) {
    if (!std::isfinite(mesh.nodes[k])) {
      refuse("{}: the {} coordinate of node {} is {}", name, "xyz"[k % 3], mesh.node_name(k / 3),
             std::isnan(mesh.nodes[k]) ? "NaN" : "infinite");
    }
  }
  for (Index k = 0; k < std::ssize(mesh.elements); ++k) {
    const Index node = mesh.elements[k];
    if (node < 0 || node >= mesh.node_count()) {
      refuse("{}: element {} has node {}, which is out of range: the nodes are numbered from {} to {}", name,
             mesh.element_name(k / 8), node + mesh.index_base, mesh.index_base,
             mesh.node_count() - 1 + mesh.index_base);
    }
  }
}

/// Two elements on the same nodes, in any order, would give their volume twice its stiffness.
void refuse_repeated_elements(const Mesh& mesh, std::string_view name) {
  const auto sorted_nodes = [&](Index element) {
    std::array<std::int32_t, 8> nodes{};
    std::copy_n(&mesh.elements[8 * element], 8, nodes.begin());
    std::sort(nodes.begin(), nodes.end());
    return nodes;
  };
  // Sorted by a hash that ignores the order of the corners, few pairs need their nodes compared.
  using Entry = std::pair<std::uint32_t, std::int32_t>;
  std::vector<Entry> entries(mesh.element_count());
  for (Index k = 0; k < std::ssize(mesh.elements); ++k) {
    entries[k / 8].first += static_cast<std::uint32_t>(Random(mesh.elements[k]).bits());
    entries[k / 8].second = static_cast<std::int32_t>(k / 8);
  }
  std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::pair(sorted_nodes(a.second), a.second) < std::pair(sorted_nodes(b.second), b.second);
  });
  const auto twice = std::adjacent_find(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
    return a.first == b.first && sorted_nodes(a.second) == sorted_nodes(b.second);
  });
  if (twice == entries.end()) return;
  refuse("{}: element {} repeats element {}: they have the same nodes, so that volume would be counted twice", name,
         mesh.element_name(twice[1].second), mesh.element_name(twice[0].second));
}

}  // namespace
}  // namespace detail

void validate(const Mesh& mesh, std::string_view name, int gauss_order) {
  detail::validate_mesh_tables(mesh, name);

  Index first = 0, faulty = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (detail::jacobian_signs(detail::element_shape(mesh, element), gauss_order).valid()) continue;
    if (faulty++ == 0) first = element;
  }
  if (faulty == 0) return detail::refuse_repeated_elements(mesh, name);
  const std::string others =
      faulty > 1 ? fmt::format(" ({} of the {} elements are invalid)", faulty, mesh.element_count()) : "";
  detail::refuse("{}: element {} {}{}", name, mesh.element_name(first),
                 detail::jacobian_fault(mesh, first, gauss_order), others);
}

}  // namespace fempinn
