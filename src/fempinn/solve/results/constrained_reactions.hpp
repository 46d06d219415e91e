#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/fem/constraints/roles.hpp>
#include <fempinn/fem/constraints/ties.hpp>

namespace fempinn::detail {

/// Under constraints, a support takes what they carry to it. An equation of a single node is a support too.
class ConstrainedReactions {
 public:
  explicit ConstrainedReactions(const Case& problem) : is_supported_(problem.fixed), links_(links_of(problem)) {}

  /// Turns the internal forces less the applied ones, [N, 3], into the reactions.
  void operator()(std::span<double> unbalanced) const {
    links_.reduce(unbalanced);
    for (std::size_t dof = 0; dof < unbalanced.size(); ++dof) {
      if (is_supported_[dof] == 0) unbalanced[dof] = 0;
    }
  }

 private:
  Elimination links_of(const Case& problem) {
    Constraint links;
    const std::vector<bool> is_local = local_supports(problem.mesh, problem.fixed, problem.constraints);
    for (std::size_t k = 0; k < is_local.size(); ++k) {
      for (const Equation& equation : problem.constraints[k].equations) {
        if (is_local[k] || is_of_one_node(equation)) {
          std::fill_n(&is_supported_[equation.terms[0].dof / 3 * 3], 3, 1);
        } else {
          links.equations.push_back(equation);
        }
      }
    }
    return {problem.mesh, problem.fixed, problem.unknown, {&links, 1}};
  }

  std::vector<std::uint8_t> is_supported_;
  Elimination links_;
};

}  // namespace fempinn::detail
