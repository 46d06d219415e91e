#include <fempinn/case/problem/problem.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/core/wording.hpp>

namespace fempinn::detail {

std::vector<std::string> variable_names(std::span<const Parameter> parameters, bool with_results) {
  std::vector<std::string> names{"x",   "y",   "z",   "ux",  "uy",        "uz", "sxx", "syy",
                                 "szz", "sxy", "syz", "sxz", "von_mises", "rx", "ry",  "rz"};
  if (!with_results) std::fill(names.begin() + variable::displacement, names.end(), "");
  for (const Parameter& parameter : parameters) names.push_back(canonical_name(parameter.name));
  return names;
}

double PointScope::operator()(const Expression& expression, const RuleOrigin& origin) const {
  const double value = expression(values_);
  if (std::isfinite(value)) return value;
  const bool has_position = expression.uses(variable::position, variable::displacement);
  refuse("{}: the expression \"{}\" gives {}{}", origin.place, expression.text(),
         std::isnan(value) ? "no number" : "infinity",
         has_position ? " at " + vector_text({values_[0], values_[1], values_[2]}) : "");
}

Point PointScope::operator()(const std::array<Expression, 3>& vector, const RuleOrigin& origin) const {
  return {(*this)(vector[0], origin), (*this)(vector[1], origin), (*this)(vector[2], origin)};
}

std::vector<double> Problem::centre() const {
  std::vector<double> point(parameters.size());
  std::ranges::transform(parameters, point.begin(), [](const Parameter& parameter) { return parameter.at(0.5); });
  return point;
}

std::string Problem::text_of(std::span<const double> point) const {
  std::vector<std::string> parts(point.size());
  for (std::size_t k = 0; k < point.size(); ++k) parts[k] = fmt::format("{} = {:.7g}", parameters[k].name, point[k]);
  return join(parts);
}

bool Problem::has_one_body() const {
  return !(shape && uses_parameters(shape->displacement)) &&
         std::ranges::none_of(materials, [](const MaterialRule& rule) { return uses_parameters(rule.poisson); });
}

}  // namespace fempinn::detail
