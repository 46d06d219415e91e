#include <fempinn/fem/constraints/ties.hpp>

#include <map>

#include <fempinn/core/disjoint_sets.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/mesh/touching/contacts.hpp>
#include <fempinn/mesh/touching/patch.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {
namespace detail {
namespace {

/// A node this near to another, as a share of a face, is taken to lie on it: meshers write seven digits or more.
constexpr double negligible_weight = 1e-6;

Bounds box_around(const Mesh& mesh, Face face) {
  Bounds box;
  for (const Index node : FaceNodes(mesh, face)) box.include(&mesh.nodes[3 * node]);
  return box;
}

std::vector<double> face_tolerances(const Mesh& mesh, std::span<const Face> faces, std::optional<double> given) {
  std::vector<double> tolerances;
  for (const Face face : faces) tolerances.push_back(given.value_or(0.1 * box_around(mesh, face).extent()));
  return tolerances;
}

/// A curved face may bulge beyond its nodes.
std::vector<BoxTree<3>::Box> face_boxes(const Mesh& mesh, std::span<const Face> faces,
                                        std::span<const double> tolerances) {
  std::vector<BoxTree<3>::Box> boxes;
  for (const Face face : faces) {
    Bounds box = box_around(mesh, face);
    const double margin = tolerances[boxes.size()] + 0.05 * box.extent();
    for (int axis = 0; axis < 3; ++axis) {
      box.low[axis] -= margin;
      box.high[axis] += margin;
    }
    boxes.push_back({box.low, box.high});
  }
  return boxes;
}

/// Gauss-Newton steps along two edges of the facet in natural coordinates, kept within it.
Footing footing_on(const Mesh& mesh, Face face, const Point& point) {
  const ElementNodes element(mesh, face / element_sides);
  const Facet& facet = facet_of(mesh, face);
  const auto vertex = [&](int k) { return element.cell().positions()[facet.nodes[k]]; };
  const Point first = vertex(1) - vertex(0), second = vertex(facet.vertex_count - 1) - vertex(0);
  double s = 1.0 / 3, t = s, moved = 1;
  for (int iteration = 0;; ++iteration) {
    const Shapes shapes = element.cell().shapes_at(vertex(0) + s * first + t * second);
    const Point at = element.position_at(shapes), miss = point - at;
    if (moved < 1e-13 || iteration == 20) return {face, at, norm(miss), shapes.values};
    Point a{}, b{};
    for (const int node : facet.nodes) {
      a += dot(shapes.slopes[node], first) * element.offset(node);
      b += dot(shapes.slopes[node], second) * element.offset(node);
    }
    const Point normal = cross(a, b);
    double next_s = std::clamp(s + dot(cross(miss, b), normal) / dot(normal, normal), 0.0, 1.0);
    double next_t = std::clamp(t + dot(cross(a, miss), normal) / dot(normal, normal), 0.0, 1.0);
    if (const double sum = next_s + next_t; facet.vertex_count == 3 && sum > 1) {
      next_s /= sum;
      next_t /= sum;
    }
    moved = std::abs(next_s - s) + std::abs(next_t - t);
    s = next_s;
    t = next_t;
  }
}

double face_area(const Mesh& mesh, Face face) {
  const auto [x, y, z] = inward_area(mesh, face);
  return norm({x, y, z});
}

}  // namespace

Surface::Surface(const Mesh& mesh, std::vector<Face> faces, std::optional<double> tolerance)
    : mesh_(mesh),
      faces_(std::move(faces)),
      tolerances_(face_tolerances(mesh, faces_, tolerance)),
      tree_(face_boxes(mesh, faces_, tolerances_)) {}

std::optional<Footing> Surface::under(const Point& point) const {
  std::optional<Footing> nearest;
  tree_.search({std::to_array(point.values), std::to_array(point.values)}, [&](Index k) {
    const Footing footing = footing_on(mesh_, faces_[k], point);
    if (footing.distance <= tolerances_[k] && (!nearest || footing.distance < nearest->distance)) nearest = footing;
  });
  return nearest;
}

void Surface::tie(Index node, const Footing& footing, Constraint& constraint) const {
  if (FaceNodes(mesh_, footing.face).has(static_cast<std::int32_t>(node))) return;
  std::vector<int> carriers = facet_of(mesh_, footing.face).nodes;
  std::erase_if(carriers, [&](int local) { return std::abs(footing.weights[local]) < negligible_weight; });
  double total = 0;
  for (const int local : carriers) total += footing.weights[local];
  const auto nodes = mesh_.nodes_of(footing.face / element_sides);
  for (int axis = 0; axis < 3; ++axis) {
    Equation& equation = constraint.equations.emplace_back(Equation{{{3 * node + axis, 1}}});
    for (const int local : carriers)
      equation.terms.push_back({3 * Index{nodes[local]} + axis, -footing.weights[local] / total});
  }
}

std::vector<std::int32_t> nodes_of_faces(const Mesh& mesh, std::span<const Face> faces) {
  std::vector<std::int32_t> nodes;
  for (const Face face : faces) std::ranges::copy(FaceNodes(mesh, face), std::back_inserter(nodes));
  return sorted_set(std::move(nodes));
}

Constraint shifted_tie(const Mesh& mesh, std::span<const std::int32_t> nodes, std::vector<Face> faces,
                       const Point& shift, const std::array<double, 3>& jump, const std::string& name) {
  const Surface surface(mesh, std::move(faces));
  Constraint constraint{name};
  for (const Index node : nodes) {
    const Point sought = position(mesh, node) - shift;
    const std::optional<Footing> footing = surface.under(sought);
    if (!footing) {
      refuse("{}: node {} has to follow the point {}, which lies on none of the other faces", name,
             mesh.node_name(node), vector_text(std::to_array(sought.values)));
    }
    surface.tie(node, *footing, constraint);
  }
  for (Equation& equation : constraint.equations) equation.value = jump[equation.terms[0].dof % 3];
  return constraint;
}

Constraint ties_of_contacts(const Mesh& mesh, const std::vector<bool>& is_constrained) {
  const std::vector<Contact> contacts = face_contacts(mesh, is_constrained);
  // Faces that share nodes are one side of an interface, and all of it follows or all of it leads.
  DisjointSets joined(mesh.node_count());
  std::vector<Face> faces;
  for (const Contact& contact : contacts) faces.insert(faces.end(), {contact.face, contact.other});
  faces = sorted_set(std::move(faces));
  for (const Face face : faces) {
    for (const std::int32_t node : FaceNodes(mesh, face)) joined.join(node, face_nodes(mesh, face)[0]);
  }
  const std::vector<std::int32_t> labels = std::move(joined).labels();
  const auto side_of = [&](Face face) { return labels[face_nodes(mesh, face)[0]]; };
  std::map<std::int32_t, std::array<double, 2>> sizes;  // The area, and the number of nodes with repeats.
  for (const Face face : faces) {
    sizes[side_of(face)][0] += face_area(mesh, face);
    sizes[side_of(face)][1] += static_cast<double>(facet_of(mesh, face).nodes.size());
  }
  const auto coarseness = [&](Face face) {
    const auto [area, count] = sizes[side_of(face)];
    return std::tuple(area / count, side_of(face), face_area(mesh, face), face);
  };

  std::map<std::int32_t, std::vector<Face>> leaders;
  for (const Contact& contact : contacts) {
    const auto [fine, coarse] = std::ranges::minmax({contact.face, contact.other}, {}, coarseness);
    for (const std::int32_t node : FaceNodes(mesh, fine)) leaders[node].push_back(coarse);
  }
  Constraint constraint{"the tie of the faces that touch"};
  for (auto& [node, under] : leaders) {
    const Surface surface(mesh, sorted_set(std::move(under)));
    if (const std::optional<Footing> footing = surface.under(position(mesh, node)))
      surface.tie(node, *footing, constraint);
  }
  return constraint;
}

std::vector<bool> constrained_nodes(const Mesh& mesh, std::span<const Constraint> constraints) {
  std::vector<bool> is_constrained(constraints.empty() ? 0 : mesh.node_count());
  for (const Constraint& constraint : constraints) {
    for (const Equation& equation : constraint.equations) {
      if (is_of_one_node(equation)) continue;
      for (const Equation::Term& term : equation.terms) is_constrained[term.dof / 3] = true;
    }
  }
  return is_constrained;
}

}  // namespace detail

Constraint periodic_faces(const Mesh& mesh, int axis, const std::array<double, 3>& jump) {
  using namespace detail;
  if (axis < 0 || axis > 2) refuse("periodic faces lie across the axis 0, 1 or 2, not {}", axis);
  validate(mesh, "the periodic mesh");
  const Bounds box = bounds(mesh);
  const auto lies_at = [&](Face face, double level) {
    return std::ranges::all_of(FaceNodes(mesh, face), [&](Index node) {
      return std::abs(mesh.nodes[3 * node + axis] - level) <= 1e-6 * box.extent();
    });
  };
  std::vector<Face> low, high;
  for (const Face face : free_faces(mesh)) {
    if (lies_at(face, box.low[axis])) low.push_back(face);
    if (lies_at(face, box.high[axis])) high.push_back(face);
  }
  const std::string name = fmt::format("the periodicity along {}", "xyz"[axis]);
  if (low.empty() || high.empty()) refuse("{}: the mesh has no flat face at one of its ends", name);
  Point shift{};
  shift[axis] = box.high[axis] - box.low[axis];
  return shifted_tie(mesh, nodes_of_faces(mesh, high), std::move(low), shift, jump, name);
}

}  // namespace fempinn
