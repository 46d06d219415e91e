#include <fempinn/case/problem/problem.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/core/wording.hpp>

namespace fempinn::detail {

std::vector<std::string> variable_names(std::span<const Parameter> parameters, Vocabulary vocabulary) {
  std::vector<std::string> names{
      "x",         "y",   "z",   "ux",  "uy",          "uz",  "sxx", "syy", "szz",           "sxy", "syz", "sxz",
      "von_mises", "rx",  "ry",  "rz",  "temperature", "qx",  "qy",  "qz",  "heat_reaction", "i1",  "i2",  "j",
      "f11",       "f12", "f13", "f21", "f22",         "f23", "f31", "f32", "f33",           ""};
  for (int k = variable::displacement; k < variable::parameters; ++k) {
    const bool is_known = vocabulary == Vocabulary::results ? k < variable::invariants
                          : vocabulary == Vocabulary::temperature
                              ? k == variable::temperature
                              : vocabulary == Vocabulary::deformation && k >= variable::invariants;
    if (!is_known) names[k].clear();
  }
  for (const Parameter& parameter : parameters) {
    const std::string name = canonical_name(parameter.name);
    std::replace(names.begin() + variable::temperature, names.end(), name, std::string());
    names.push_back(name);
  }
  return names;
}

void PointScope::set_element(const Problem& problem, Index element) {
  set_position(centroid(problem.base.mesh, element));
  if (!problem.voxel_values.empty()) values_[variable::voxel_value] = problem.voxel_values[element];
}

double PointScope::temperature(const Problem& problem, Index node) {
  set_position(position(problem.base.mesh, node));
  for (auto rule = problem.temperatures.rbegin(); rule != problem.temperatures.rend(); ++rule) {
    if (std::ranges::binary_search(rule->nodes, node)) return rule->value(values_);
  }
  return problem.base.initial_temperature.empty() ? 0 : problem.base.initial_temperature[node];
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

void Problem::mark_large_deformation() {
  for (const MaterialRule& rule : materials) {
    if (rule.law && rule.law->kinematics() == Kinematics::finite_strain)
      base.material = Material(Internal(), *rule.law);
  }
}

bool Problem::has_one_body() const {
  const auto varies = [](const LoadRule& rule) { return rule.film && uses_parameters(*rule.film); };
  return has_one_shape() && !(heat && !parameters.empty()) && std::ranges::none_of(loads, varies) &&
         std::ranges::none_of(materials, [](const MaterialRule& rule) { return rule.has_constant(uses_parameters); });
}

bool Problem::has_one_shape() const {
  return !(shape && uses_parameters(shape->displacement)) &&
         std::ranges::none_of(materials, [](const MaterialRule& rule) { return uses_parameters(rule.poisson); });
}

}  // namespace fempinn::detail
