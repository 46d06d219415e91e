// A sound mesh has no material just outside a free face. The search looks for it behind each face that is opposed to
// another and near it. That holds however thin the mesh is, and finds curved faces too, whose facets cut into each
// other where their nodes differ.
#include <fempinn/mesh/touching/contacts.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include <fempinn/core/wording.hpp>
#include <fempinn/mesh/element_measures.hpp>
#include <fempinn/mesh/touching/box_tree.hpp>
#include <fempinn/mesh/touching/patch.hpp>
#include <fempinn/mesh/touching/split_edges.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// The most that the sum of two unit normals measures if their faces are opposed. It allows 26 degrees, which is more
/// than lies between the chord of a quarter circle and those of its halves.
constexpr double opposed_normals = 0.45;
constexpr unsigned all_corners = 0b1111;

/// A face's place along three axes, and its normal along three more.
using PatchTree = BoxTree<6>;

PatchTree tree_of_patches(const Mesh& mesh, const std::vector<Patch>& patches) {
  std::vector<PatchTree::Box> boxes(patches.size());
  for (std::size_t i = 0; i < patches.size(); ++i) {
    Bounds around;
    for (const Index node : FaceNodes(mesh, patches[i].face)) around.include(&mesh.nodes[3 * node]);
    for (int axis = 0; axis < 3; ++axis) {
      boxes[i].low[axis] = around.low[axis] - patches[i].tolerance;
      boxes[i].high[axis] = around.high[axis] + patches[i].tolerance;
      boxes[i].low[3 + axis] = boxes[i].high[3 + axis] = patches[i].normal[axis];
    }
  }
  return PatchTree(std::move(boxes));
}

bool is_near_any(const Mesh& mesh, Index node, const FaceNodes& others, double distance) {
  return std::ranges::any_of(
      others, [&](Index other) { return norm(position(mesh, node) - position(mesh, other)) <= distance; });
}

/// A bit for each of `corners` that is within `distance` of one of `others`.
unsigned corners_near(const Mesh& mesh, const Quad& corners, const FaceNodes& others, double distance) {
  unsigned bits = 0;
  for (int i = 0; i < 4; ++i) bits |= is_near_any(mesh, corners[i], others, distance) ? 1U << i : 0;
  return bits;
}

bool has_all_nodes(const FaceNodes& face, const FaceNodes& part) {
  return std::ranges::all_of(part, [&](std::int32_t node) { return face.has(node); });
}

Point mean_of_vertices(const Mesh& mesh, Face face) {
  const int count = facet_of(mesh, face).vertex_count;
  const Quad nodes = face_nodes(mesh, face);
  Point centre{};
  for (int i = 0; i < count; ++i) centre += 1.0 / count * position(mesh, nodes[i]);
  return centre;
}

Contact contact_between(const Mesh& mesh, const Patch& a, const Patch& b) {
  const auto& [small, large] = a.area <= b.area ? std::tie(a, b) : std::tie(b, a);
  const FaceNodes nodes(mesh, small.face), others(mesh, large.face);
  const double tolerance = std::min(a.tolerance, b.tolerance);
  const auto is_matched = [&](Index node) { return is_near_any(mesh, node, others, tolerance); };
  if (std::ranges::all_of(nodes, is_matched)) return {Contact::Kind::matching, a.face, b.face};
  if (std::ranges::find_first_of(nodes, others) == nodes.end()) return {Contact::Kind::nonmatching, a.face, b.face};

  const Point centre = mean_of_vertices(mesh, large.face);
  const auto remoteness = [&](Index node) { return std::pair(is_matched(node), norm(position(mesh, node) - centre)); };
  return {Contact::Kind::hanging, small.face, large.face, std::ranges::min(nodes, {}, remoteness)};
}

/// The contacts of one face with those that are opposed to it and near it.
std::vector<Contact> contacts_of_patch(const Mesh& mesh, const Patch& patch, const std::vector<const Patch*>& opposed) {
  const Quad corners = face_nodes(mesh, patch.face);
  const FaceNodes nodes(mesh, patch.face);
  std::vector<Contact> contacts;
  std::vector<const Patch*> pinned;  // The faces that touch this one at a corner, and then part from it.
  unsigned pinned_corners = 0;
  for (const Patch* other : opposed) {
    const FaceNodes others(mesh, other->face);
    // Two wedges that stand on the face of a brick share all of its nodes.
    if (has_all_nodes(nodes, others) || has_all_nodes(others, nodes)) continue;
    const std::vector<Point> points = covered_points(mesh, *other, patch);
    if (points.empty()) continue;
    const double tolerance = std::min(patch.tolerance, other->tolerance);
    const auto is_inside = [&](const Point& point) {
      return element_contains(mesh, patch.element(), point + tolerance * other->normal);
    };
    if (std::ranges::any_of(points, is_inside)) {
      contacts.push_back(contact_between(mesh, patch, *other));
    } else if (const unsigned bits = corners_near(mesh, corners, others, tolerance)) {
      pinned.push_back(other);
      pinned_corners |= bits;
    }
  }
  // Hanging nodes that were moved onto a curved surface leave a lens-shaped gap, closed at every corner of the coarse
  // face. A notch is closed along one edge only.
  if (contacts.empty() && pinned_corners != all_corners) return contacts;
  for (const Patch* other : pinned) contacts.push_back(contact_between(mesh, patch, *other));
  return contacts;
}

std::string face_text(const Mesh& mesh, Face face) {
  const Quad nodes = face_nodes(mesh, face);
  const int last = facet_of(mesh, face).vertex_count - 1;
  std::string names = mesh.node_name(nodes[0]);
  for (int i = 1; i <= last; ++i) names += (i < last ? ", " : " and ") + mesh.node_name(nodes[i]);
  return fmt::format("the face of element {} with nodes {}", mesh.element_name(face / element_sides), names);
}

std::string point_text(const Point& point) { return vector_text({point[0], point[1], point[2]}); }

}  // namespace

std::string Contacts::text(const Mesh& mesh) const {
  if (worst.kind == Contact::Kind::hanging) {
    return fmt::format(
        "node {} is a hanging node: it lies at {} on {}, which does not share it ({} faces touch in all)",
        mesh.node_name(worst.hanging_node), point_text(position(mesh, worst.hanging_node)),
        face_text(mesh, worst.other), faces);
  }
  if (worst.kind == Contact::Kind::split_edge) {
    return fmt::format(
        "elements {} and {} share the ends of an edge, but one has node {} between them and the other node {}, which "
        "leaves a crack at {} ({} in all)",
        mesh.element_name(worst.face / element_sides), mesh.element_name(worst.other / element_sides),
        mesh.node_name(worst.hanging_node), mesh.node_name(worst.twin), point_text(position(mesh, worst.twin)),
        counted(faces, "such node"));
  }
  return fmt::format("{} faces touch without sharing their nodes: around {}, {} lies on {}", faces,
                     point_text(mean_of_vertices(mesh, worst.face)), face_text(mesh, worst.face),
                     face_text(mesh, worst.other));
}

std::vector<Contact> face_contacts(const Mesh& mesh, const std::vector<bool>& is_constrained) {
  std::vector<Patch> patches = free_patches(mesh);
  std::erase_if(patches, [&](const Patch& patch) {
    return !is_constrained.empty() &&
           std::ranges::all_of(FaceNodes(mesh, patch.face), [&](Index node) { return is_constrained[node]; });
  });
  const PatchTree tree = tree_of_patches(mesh, patches);
  std::vector<Contact> contacts;
  std::vector<const Patch*> opposed;
  for (Index i = 0; i < std::ssize(patches); ++i) {
    const Patch& patch = patches[i];
    PatchTree::Box wanted = tree.box(i);
    for (int axis = 0; axis < 3; ++axis) {
      wanted.low[3 + axis] = -patch.normal[axis] - opposed_normals;
      wanted.high[3 + axis] = -patch.normal[axis] + opposed_normals;
    }
    opposed.clear();
    tree.search(wanted, [&](Index found) {
      const Patch& other = patches[found];
      if (other.element() != patch.element() && norm(other.normal + patch.normal) <= opposed_normals) {
        opposed.push_back(&other);
      }
    });
    std::sort(opposed.begin(), opposed.end());
    std::ranges::copy(contacts_of_patch(mesh, patch, opposed), std::back_inserter(contacts));
  }
  return contacts;
}

std::optional<Contacts> find_contacts(const Mesh& mesh, const std::vector<bool>& is_constrained) {
  std::optional<Contact> worst;
  std::vector<bool> touches(element_sides * mesh.element_count());
  for (const Contact& contact : face_contacts(mesh, is_constrained)) {
    touches[contact.face] = true;
    touches[contact.other] = true;
    if (!worst || contact.kind > worst->kind) worst = contact;
  }
  if (!worst || worst->kind < Contact::Kind::split_edge) {
    std::vector<SplitEdge> splits = split_edges(mesh);
    std::erase_if(splits, [&](const SplitEdge& split) {
      return !is_constrained.empty() && is_constrained[mesh.elements[split[0]]];
    });
    if (!splits.empty()) {
      const auto [first, second] = splits.front();
      return Contacts{{Contact::Kind::split_edge, element_sides * mesh.element_at(first),
                       element_sides * mesh.element_at(second), mesh.elements[first], mesh.elements[second]},
                      std::ssize(splits)};
    }
  }
  if (!worst) return std::nullopt;
  return Contacts{*worst, std::count(touches.begin(), touches.end(), true)};
}

std::vector<std::int32_t> first_coincident_nodes(const Mesh& mesh) {
  std::vector<double> tolerances(mesh.node_count(), Bounds::far);
  for (const Patch& patch : free_patches(mesh)) {
    for (const Index node : FaceNodes(mesh, patch.face)) tolerances[node] = std::min(tolerances[node], patch.tolerance);
  }
  const Tolerance tolerance(mesh);
  for (const SplitEdge& split : split_edges(mesh)) {
    for (const std::int32_t corner : split) {
      const double thickness = element_thickness(mesh, mesh.element_at(corner));
      double& own = tolerances[mesh.elements[corner]];
      if (thickness > 0) own = std::min(own, tolerance.at(thickness));
    }
  }
  std::vector<std::int32_t> outer;
  std::vector<BoxTree<3>::Box> boxes;
  for (std::int32_t node = 0; node < mesh.node_count(); ++node) {
    if (tolerances[node] == Bounds::far) continue;
    const Point x = position(mesh, node);
    const double reach = tolerances[node];
    outer.push_back(node);
    boxes.push_back({{x[0] - reach, x[1] - reach, x[2] - reach}, {x[0] + reach, x[1] + reach, x[2] + reach}});
  }

  const BoxTree<3> tree(std::move(boxes));
  std::vector<std::int32_t> first(mesh.node_count());
  std::iota(first.begin(), first.end(), 0);
  for (Index i = 0; i < std::ssize(outer); ++i) {
    const std::int32_t node = outer[i];
    if (first[node] != node) continue;
    tree.search(tree.box(i), [&](Index found) {
      const std::int32_t other = outer[found];
      const double distance = norm(position(mesh, other) - position(mesh, node));
      if (other > node && first[other] == other && distance <= std::min(tolerances[node], tolerances[other])) {
        first[other] = node;
      }
    });
  }
  return first;
}

}  // namespace fempinn::detail
