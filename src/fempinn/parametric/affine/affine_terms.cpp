#include <fempinn/parametric/affine/affine_terms.hpp>

#include <algorithm>

#include <fempinn/parametric/points.hpp>

namespace fempinn::detail {
namespace {

/// The rules of the term that has this coefficient. A new one starts with `blank`.
template <class Rule>
std::vector<Rule>& rules_of(std::vector<AffineTerm<Rule>>& terms, const Expression& coefficient,
                            const std::vector<Rule>& blank = {}) {
  const auto found = std::ranges::find(terms, coefficient, &AffineTerm<Rule>::coefficient);
  return found != terms.end() ? found->rules : terms.emplace_back(AffineTerm<Rule>{coefficient, blank}).rules;
}

}  // namespace

std::optional<AffineTerms> affine_terms(const Problem& problem) {
  bool is_affine = !problem.base.material && problem.has_one_body();
  const auto products_of = [&](const Expression& expression) -> std::vector<Expression::Product> {
    if (expression.is_zero()) return {};
    auto products = expression.separated(variable::parameters);
    if (products) return std::move(*products);
    is_affine = false;
    return {};
  };
  AffineTerms terms;
  for (const MaterialRule& rule : problem.materials) {
    if (rule.elements.empty()) continue;
    for (const auto& [spatial, coefficient] : products_of(rule.young)) {
      rules_of(terms.stiffness, coefficient).emplace_back(rule).young = spatial;
    }
  }
  if (std::ranges::any_of(problem.loads, [](const LoadRule& rule) { return rule.film.has_value(); }))
    rules_of(terms.stiffness, 1);
  std::vector<SupportRule> at_rest = problem.supports;
  for (SupportRule& rule : at_rest) rule.displacement = {};
  for (int axis = 0; axis < 3; ++axis) {
    for (const LoadRule& rule : problem.loads) {
      for (const auto& [spatial, coefficient] : products_of(rule.value[axis])) {
        LoadRule& part =
            rules_of(terms.loads, coefficient).emplace_back(LoadRule{rule.origin, rule.kind, rule.on, {}, rule.film});
        part.value[axis] = spatial;
      }
    }
    for (std::size_t k = 0; k < at_rest.size(); ++k) {
      for (const auto& [spatial, coefficient] : products_of(problem.supports[k].displacement[axis])) {
        rules_of(terms.lifts, coefficient, at_rest)[k].displacement[axis] = spatial;
      }
    }
  }
  return is_affine ? std::optional(std::move(terms)) : std::nullopt;
}

bool has_positive_stiffness(const Problem& problem, const AffineTerms& terms) {
  Random random(0);
  for (const auto& [coefficient, rules] : terms.stiffness) {
    PointScope scope(problem.centre());
    const double reference = coefficient(scope.values());
    for (const MaterialRule& rule : rules) {
      for (const Index element : rule.elements) {
        scope.set_position(centroid(problem.base.mesh, element));
        if (!(rule.young(scope.values()) * reference >= 0)) return false;
      }
    }
    for (int trial = 0; trial < 500; ++trial) {
      scope.set_point(random_point(problem, random));
      if (const double product = coefficient(scope.values()) * reference; !(product > 0) || std::isinf(product))
        return false;
    }
  }
  return true;
}

}  // namespace fempinn::detail
