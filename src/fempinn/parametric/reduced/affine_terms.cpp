#include <fempinn/parametric/reduced/affine_terms.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

std::vector<Expression::Product> products_of(const Expression& expression, const Origin& origin) {
  if (expression.is_zero()) return {};
  auto products = expression.separated(variable::parameters);
  if (!products) {
    refuse_to_reduce(
        fmt::format("{}: \"{}\" is no short sum of products of a function of the parameters and one of x, y and z",
                    origin.place, expression.text()));
  }
  return std::move(*products);
}

/// The rules of the term that has this coefficient. A new one starts with `blank`.
template <class Rule>
std::vector<Rule>& rules_of(std::vector<AffineTerm<Rule>>& terms, const Expression& coefficient,
                            const std::vector<Rule>& blank = {}) {
  const auto found = std::ranges::find(terms, coefficient, &AffineTerm<Rule>::coefficient);
  return found != terms.end() ? found->rules : terms.emplace_back(AffineTerm<Rule>{coefficient, blank}).rules;
}

}  // namespace

void refuse_to_reduce(const std::string& cause) {
  refuse(
      "{}, so no reduced model can be made of this problem. `fempinn solve PROBLEM --points POINTS.csv` solves it at "
      "any points",
      cause);
}

AffineTerms::AffineTerms(const Problem& problem) {
  if (problem.base.material) refuse_to_reduce(problem.base.name + ": the material is not linear");
  if (problem.shape && uses_parameters(problem.shape->displacement)) {
    refuse_to_reduce(problem.shape->origin.place + ": the shape depends on a parameter");
  }
  for (const MaterialRule& rule : problem.materials) {
    if (uses_parameters(rule.poisson)) refuse_to_reduce(rule.origin.place + ": Poisson's ratio depends on a parameter");
    if (rule.elements.empty()) continue;
    for (const auto& [spatial, coefficient] : products_of(rule.young, rule.origin)) {
      rules_of(stiffness, coefficient).emplace_back(rule).young = spatial;
    }
  }
  std::vector<SupportRule> at_rest = problem.supports;
  for (SupportRule& rule : at_rest) rule.displacement = {};
  for (int axis = 0; axis < 3; ++axis) {
    for (const LoadRule& rule : problem.loads) {
      for (const auto& [spatial, coefficient] : products_of(rule.value[axis], rule.origin)) {
        LoadRule& part = rules_of(loads, coefficient).emplace_back(LoadRule{rule.origin, rule.kind, rule.on});
        part.value[axis] = spatial;
      }
    }
    for (std::size_t k = 0; k < at_rest.size(); ++k) {
      const SupportRule& rule = problem.supports[k];
      for (const auto& [spatial, coefficient] : products_of(rule.displacement[axis], rule.origin)) {
        rules_of(lifts, coefficient, at_rest)[k].displacement[axis] = spatial;
      }
    }
  }
}

}  // namespace fempinn::detail
