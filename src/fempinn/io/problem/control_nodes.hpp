#pragma once

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

/// The nodes that a problem's constraints add after those of its mesh. No element uses them.
class ControlNodes {
 public:
  explicit ControlNodes(const Mesh& mesh) : first_(mesh.node_count()), corner_(position(mesh, mesh.elements[0])) {}

  Index add(const Point& at) {
    positions_.push_back(at);
    return first_ + std::ssize(positions_) - 1;
  }
  Index add() { return add(corner_); }

  /// Adds `factor` times a value, taken at some position, to an equation's right-hand side. In a problem with
  /// parameters that is a term in a held node, so that the equation is the same at all points.
  void add_value(const Expression& value, double factor, const Point& at, const RuleOrigin& origin, Equation& equation,
                 Problem& problem) {
    PointScope scope(problem.centre());
    scope.set_position(at);
    if (value.is_zero()) return;
    if (problem.parameters.empty()) {
      equation.value += factor * scope(value, origin);
    } else if (!uses_parameters(value)) {
      equation.terms.push_back({held_at(1, {}, origin, problem), -factor * scope(value, origin)});
    } else {
      equation.terms.push_back({held_at(value, at, origin, problem), -factor});
    }
  }

  void append_to(Mesh& mesh) const {
    std::int64_t id = mesh.node_ids.empty() ? 0 : std::ranges::max(mesh.node_ids);
    for (const Point& at : positions_) {
      mesh.nodes.insert(mesh.nodes.end(), at.values, at.values + 3);
      if (!mesh.node_ids.empty()) mesh.node_ids.push_back(id < INT64_MAX ? ++id : id);
    }
  }

 private:
  /// A value that depends on the position has a node of its own at each.
  Index held_at(const Expression& value, const Point& at, const RuleOrigin& origin, Problem& problem) {
    auto rule = std::ranges::find_if(problem.supports, [&](const SupportRule& other) {
      return !other.dofs.empty() && other.dofs[0] >= 3 * first_ && other.origin.line == origin.line &&
             other.displacement[0] == value;
    });
    if (rule == problem.supports.end())
      rule = problem.supports.insert(rule, {origin, fmt::format("line {}", origin.line), {}, {value, 0, 0}});
    if (rule->dofs.empty() || uses_position(value))
      rule->dofs.push_back(static_cast<std::int32_t>(3 * (uses_position(value) ? add(at) : add())));
    return rule->dofs.back();
  }

  Index first_;
  Point corner_;
  std::vector<Point> positions_;
};

}  // namespace fempinn::detail
