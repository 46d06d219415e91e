#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/constraints/constraint.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn {
namespace {

using detail::Point;

Point arm_of(const Mesh& mesh, Index node, const Point& origin) {
  if (node < 0 || node >= mesh.node_count()) detail::refuse("a coupling has the node {}, which the mesh lacks", node);
  return detail::position(mesh, node) - origin;
}

void add_terms(Equation& equation, Index node, const Point& coefficients) {
  for (int axis = 0; axis < 3; ++axis) {
    if (coefficients[axis] != 0) equation.terms.push_back({3 * node + axis, coefficients[axis]});
  }
}

Point unit_vector(int axis) {
  Point vector{};
  vector[axis] = 1;
  return vector;
}

}  // namespace

Constraint rigid_coupling(const Mesh& mesh, std::span<const std::int32_t> nodes, const ReferencePoint& reference) {
  Constraint coupling{"the rigid coupling"};
  const auto [x, y, z] = reference.point;
  for (const Index node : nodes) {
    const Point arm = arm_of(mesh, node, {x, y, z});
    for (int axis = 0; axis < 3 && node != reference.translation_node && node != reference.rotation_node; ++axis) {
      Equation& equation = coupling.equations.emplace_back();
      equation.terms = {{3 * node + axis, 1}, {3 * reference.translation_node + axis, -1}};
      add_terms(equation, reference.rotation_node, cross(unit_vector(axis), arm));
    }
  }
  return coupling;
}

Constraint distributing_coupling(const Mesh& mesh, std::span<const std::int32_t> nodes, std::span<const double> weights,
                                 const ReferencePoint& reference) {
  if (weights.size() != nodes.size()) {
    detail::refuse("a coupling has {} weights for {} nodes", weights.size(), nodes.size());
  }
  const Point origin{reference.point[0], reference.point[1], reference.point[2]};
  double total = 0;
  Point centre{};
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    total += weights[k];
    centre += weights[k] * arm_of(mesh, nodes[k], origin);
  }
  centre = 1 / total * centre;
  detail::Triad<double> inertia{};
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const Point arm = arm_of(mesh, nodes[k], origin + centre);
    for (int axis = 0; axis < 3; ++axis)
      inertia[axis] += weights[k] * (dot(arm, arm) * unit_vector(axis) - arm[axis] * arm);
  }
  const auto [cofactors, determinant] = detail::frame_of(inertia);
  if (!(determinant > 1e-12 * std::pow(inertia[0][0] + inertia[1][1] + inertia[2][2], 3)) || !(total > 0)) {
    detail::refuse(
        "the nodes of a distributing coupling lie in a line or have no weight, so they cannot take a moment");
  }

  // The rotation is inv(inertia) times the weighted sum of arm x u, and the point is `centre` from the weighted mean.
  Constraint coupling{"the distributing coupling", std::vector<Equation>(6)};
  for (int axis = 0; axis < 3; ++axis) {
    Equation &translation = coupling.equations[axis], &rotation = coupling.equations[3 + axis];
    translation.terms = {{3 * reference.translation_node + axis, -1}};
    rotation.terms = {{3 * reference.rotation_node + axis, -1}};
    const Point lever = cross(unit_vector(axis), centre);
    const Point swing = 1 / determinant * (lever[0] * cofactors[0] + lever[1] * cofactors[1] + lever[2] * cofactors[2]);
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      const Point arm = arm_of(mesh, nodes[k], origin + centre);
      add_terms(translation, nodes[k], weights[k] * (1 / total * unit_vector(axis) + cross(swing, arm)));
      add_terms(rotation, nodes[k], weights[k] / determinant * cross(cofactors[axis], arm));
    }
  }
  return coupling;
}

Equation support_along(Index node, const std::array<double, 3>& direction, double displacement) {
  const Point along{direction[0], direction[1], direction[2]};
  if (!(detail::norm(along) > 0)) detail::refuse("a support's direction has no length");
  Equation equation{.value = displacement};
  add_terms(equation, node, 1 / detail::norm(along) * along);
  std::ranges::stable_sort(equation.terms, std::greater(),
                           [](const Equation::Term& term) { return std::abs(term.coefficient); });
  return equation;
}

}  // namespace fempinn
