#include <fempinn/solve/results/reactions.hpp>

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include <fempinn/core/disjoint_sets.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/fem/constraints/roles.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// Nodes that are held along the same axes, and that elements connect.
struct HeldGroup {
  Index lowest = 0, nodes = 0;  ///< Its first node, and how many it has.
  Bounds box;
  std::string axes;
  std::array<double, 3> force{};

  /// As "xyz of 9 nodes at x = 0".
  std::string name() const {
    std::string planes;
    for (int axis = 0; axis < 3; ++axis) {
      if (box.high[axis] - box.low[axis] > 1e-6 * box.extent()) continue;
      planes += fmt::format("{}{} = {:.6g}", planes.empty() ? "at " : ", ", "xyz"[axis], box.low[axis]);
    }
    if (planes.empty()) planes = fmt::format("from {} to {}", vector_text(box.low), vector_text(box.high));
    return fmt::format("{} of {} {}", axes, counted(nodes, "node"), planes);
  }
};

/// Finds the groups along one axis. Supports that move are kept apart from those that do not.
std::map<Index, HeldGroup> held_groups(const Mesh& mesh, const std::vector<std::uint8_t>& held, int axis,
                                       const SampleResult& result) {
  DisjointSets sets(mesh.node_count());
  std::vector<bool> is_member(mesh.node_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    std::array<std::int32_t, 2> first{-1, -1};
    for (const std::int32_t node : mesh.nodes_of(element)) {
      const Index dof = 3 * Index{node} + axis;
      if (held[dof] == 0) continue;
      is_member[node] = true;
      std::int32_t& companion = first[result.displacement[dof] != 0 ? 1 : 0];
      if (companion < 0) companion = node;
      sets.join(node, companion);
    }
  }
  const std::vector<std::int32_t> labels = std::move(sets).labels();
  std::map<Index, HeldGroup> groups;
  for (std::int32_t node = 0; node < mesh.node_count(); ++node) {
    if (!is_member[node]) continue;
    HeldGroup& group = groups[labels[node]];
    if (group.nodes++ == 0) group.lowest = node;
    group.box.include(&mesh.nodes[3 * Index{node}]);
    group.force[axis] += result.reaction[3 * Index{node} + axis];
  }
  return groups;
}

}  // namespace

std::vector<SupportReaction> support_reactions(const Case& problem, const SampleResult& result) {
  if (problem.fixed.empty()) return {};
  std::vector<std::uint8_t> uncounted = problem.fixed;
  std::vector<SupportReaction> reactions;
  for (auto support = problem.supports.rbegin(); support != problem.supports.rend(); ++support) {
    SupportReaction& reaction = reactions.emplace_back(SupportReaction{support->name});
    for (const Index dof : support->dofs) {
      if (dof < 0 || dof >= std::ssize(uncounted) || uncounted[dof] == 0) continue;
      uncounted[dof] = 0;
      reaction.force[dof % 3] += result.reaction[dof];
    }
  }
  std::reverse(reactions.begin(), reactions.end());
  std::vector<bool> is_counted(problem.mesh.node_count());
  const std::vector<bool> is_local = local_supports(problem.mesh, problem.fixed, problem.constraints);
  for (std::size_t k = 0; k < is_local.size(); ++k) {
    if (!is_local[k]) continue;
    const Constraint& constraint = problem.constraints[k];
    SupportReaction& reaction = reactions.emplace_back(SupportReaction{constraint.name});
    for (const Equation& equation : constraint.equations) {
      const Index node = equation.terms[0].dof / 3;
      for (int axis = 0; axis < 3 && !is_counted[node]; ++axis) {
        if (problem.fixed[3 * node + axis] == 0) reaction.force[axis] += result.reaction[3 * node + axis];
      }
      is_counted[node] = true;
    }
  }

  // Groups along different axes are one support if they have the same lowest node, count and box.
  std::map<std::tuple<Index, Index, std::array<double, 3>, std::array<double, 3>>, HeldGroup> supports;
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& [label, group] : held_groups(problem.mesh, uncounted, axis, result)) {
      HeldGroup& support =
          supports.try_emplace({group.lowest, group.nodes, group.box.low, group.box.high}, group).first->second;
      support.axes += "xyz"[axis];
      support.force[axis] = group.force[axis];
    }
  }
  for (const auto& [key, support] : supports) reactions.push_back({support.name(), support.force});
  return reactions;
}

std::size_t support_reactions_bytes(const Mesh& mesh) { return (sizeof(std::int32_t) + 4) * mesh.node_count(); }

}  // namespace fempinn::detail
