// A problem is what a problem file says: rules over parts of a mesh, whose numbers are expressions. A value for each of
// its parameters is a point, and at a point the problem is a case.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/case/parameter.hpp>
#include <fempinn/case/problem/expression.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// Where each quantity starts among the variables of an expression. Only outputs may use the results.
namespace variable {
inline constexpr int position = 0, displacement = 3, stress = 6, von_mises = 12, reaction = 13, parameters = 16;
}

/// Those of the results are empty unless they are asked for.
std::vector<std::string> variable_names(std::span<const Parameter> parameters, bool with_results);

/// Where a rule was given.
struct RuleOrigin {
  std::string place;  ///< As "beam.toml, line 12".
  Index line = 0;
};

/// The values of the variables at one point.
class PointScope {
 public:
  explicit PointScope(std::span<const double> point) : values_(variable::parameters + point.size()) {
    set_point(point);
  }

  void set_point(std::span<const double> point) { std::ranges::copy(point, values_.begin() + variable::parameters); }
  void set_position(const Point& at) { std::ranges::copy(at.values, values_.begin()); }
  std::span<double> values() { return values_; }

  /// The value at a position, whether it is finite or not.
  Point at(const Point& position, const std::array<Expression, 3>& vector) {
    set_position(position);
    return {vector[0](values_), vector[1](values_), vector[2](values_)};
  }
  /// These refuse a value that is not finite.
  double operator()(const Expression& expression, const RuleOrigin& origin) const;
  Point operator()(const std::array<Expression, 3>& vector, const RuleOrigin& origin) const;

 private:
  std::vector<double> values_;
};

/// At most one of the lists is not empty. Each is sorted.
struct Selection {
  std::vector<std::int32_t> nodes, faces, elements;
};

struct MaterialRule {
  RuleOrigin origin;
  std::vector<std::int32_t> elements;  ///< No two materials share one.
  Expression young, poisson;
};

struct SupportRule {
  RuleOrigin origin;
  std::string name;
  std::vector<std::int32_t> dofs;  ///< Each is 3 node + axis.
  std::array<Expression, 3> displacement;
};

struct LoadRule {
  /// A `force` is a total, which is spread evenly.
  enum class Kind { traction, pressure, force, body_force };
  static constexpr std::array kind_names{"traction", "pressure", "force", "body_force"};

  RuleOrigin origin;
  Kind kind = Kind::force;
  Selection on;
  std::array<Expression, 3> value;  ///< A pressure is the first.
};

struct OutputRule {
  /// `at` interpolates between the nodes of one element.
  enum class Reduction { mean, max, min, sum, integral, at };
  static constexpr std::array reduction_names{"mean", "max", "min", "sum", "integral"};

  RuleOrigin origin;
  std::string name;
  Expression value;
  Reduction reduction = Reduction::mean;
  Selection on;
  std::vector<double> weights;  ///< For `at`: those of the nodes, which are then in the element's order.
};

struct ShapeRule {
  RuleOrigin origin;
  std::array<Expression, 3> displacement;
};

struct Problem {
  Case base;  ///< The name, the mesh as it was read, the material's law, the settings, the notes and the sources.
  std::vector<Parameter> parameters;
  std::optional<ShapeRule> shape;
  std::vector<MaterialRule> materials;
  std::vector<SupportRule> supports;
  std::vector<LoadRule> loads;
  std::vector<OutputRule> outputs;

  std::vector<double> centre() const;
  /// As "fx = 200, bush = 3000".
  std::string text_of(std::span<const double> point) const;
  /// Whether the shape and Poisson's ratios are the same at all points, which can then be samples of one case.
  bool has_one_body() const;
};

inline bool uses_position(const Expression& expression) {
  return expression.uses(variable::position, variable::displacement);
}
inline bool uses_parameters(const Expression& expression) { return expression.uses(variable::parameters); }
inline bool uses_parameters(const std::array<Expression, 3>& vector) {
  return std::ranges::any_of(vector, [](const Expression& part) { return uses_parameters(part); });
}

}  // namespace fempinn::detail
