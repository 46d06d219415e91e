#include <fempinn/fem/constraints/roles.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {

std::vector<bool> local_supports(const Mesh& mesh, std::span<const std::uint8_t> fixed,
                                 std::span<const Constraint> constraints) {
  if (constraints.empty()) return {};
  const std::vector<bool> is_used = used_nodes(mesh);
  const auto is_value = [&](Index dof) {
    return dof % 3 == 0 && !is_used[dof / 3] && fixed[dof] != 0 && fixed[dof + 1] == 0 && fixed[dof + 2] == 0;
  };
  const auto is_support = [&](const Equation& equation) {
    return std::ranges::all_of(equation.terms, [&](const Equation::Term& term) {
      return term.dof / 3 == equation.terms[0].dof / 3 || is_value(term.dof);
    });
  };
  std::vector<bool> found;
  for (const Constraint& constraint : constraints)
    found.push_back(!constraint.equations.empty() && std::ranges::all_of(constraint.equations, is_support));
  return found;
}

std::vector<Index> generalised_dofs(const Mesh& mesh, std::span<const Constraint> constraints) {
  if (constraints.empty()) return {};
  const std::vector<bool> is_used = used_nodes(mesh);
  std::map<Index, bool> follows;
  for (const Constraint& constraint : constraints) {
    for (const Equation& equation : constraint.equations) {
      std::array<double, 3> sums{};
      for (const auto& [dof, coefficient] : equation.terms) sums[dof % 3] += is_used[dof / 3] ? coefficient : 0;
      for (const auto& [dof, coefficient] : equation.terms) {
        if (!is_used[dof / 3]) follows[dof] |= std::abs(sums[dof % 3] + coefficient) <= 1e-6 * std::abs(coefficient);
      }
    }
  }
  std::vector<Index> dofs;
  for (const auto& [dof, does] : follows) {
    if (!does) dofs.push_back(dof);
  }
  return dofs;
}

}  // namespace fempinn::detail
