#include <cmath>

#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

Rule gauss_line(int points, int axis) {
  const auto point = [axis](double at, double weight) {
    RulePoint result{{}, weight};
    result.at[axis] = at;
    return result;
  };
  if (points == 1) return {point(0, 2)};
  if (points == 2) return {point(-std::sqrt(1.0 / 3), 1), point(std::sqrt(1.0 / 3), 1)};
  return {point(-std::sqrt(0.6), 5.0 / 9), point(0, 8.0 / 9), point(std::sqrt(0.6), 5.0 / 9)};
}

Rule triangle_rule(int points) {
  if (points == 1) return {{{1.0 / 3, 1.0 / 3, 0}, 0.5}};
  constexpr double near = 1.0 / 6, far = 2.0 / 3, weight = 1.0 / 6;
  return {{{near, near, 0}, weight}, {{far, near, 0}, weight}, {{near, far, 0}, weight}};
}

Rule product(const Rule& first, const Rule& second) {
  Rule rule;
  for (const RulePoint& b : second) {
    for (const RulePoint& a : first) rule.push_back({a.at + b.at, a.weight * b.weight});
  }
  return rule;
}

Rule gauss_cube(int points) {
  return product(product(gauss_line(points, 0), gauss_line(points, 1)), gauss_line(points, 2));
}

Rule with_hourglass_guard(Rule rule, const Rule& guard) {
  constexpr double share = 1e-8;
  for (RulePoint& point : rule) point.weight *= 1 - share;
  for (const RulePoint& point : guard) rule.push_back({point.at, share * point.weight});
  return rule;
}

}  // namespace fempinn::detail::cells
