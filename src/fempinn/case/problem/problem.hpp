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

/// Where each quantity starts among the variables of an expression.
namespace variable {
inline constexpr int position = 0, displacement = 3, stress = 6, von_mises = 12, reaction = 13, temperature = 16,
                     heat_flux = 17, heat_reaction = 20, invariants = 21, deformation = 24, voxel_value = 33,
                     parameters = 34;
}

/// What an expression may use beside the position and the parameters.
enum class Vocabulary { plain, results, temperature, deformation };
/// The names of all variables, with an empty name for each that the vocabulary lacks. A parameter may take the name of
/// any variable from the temperature on.
std::vector<std::string> variable_names(std::span<const Parameter> parameters, Vocabulary vocabulary);

/// Where a rule was given.
struct RuleOrigin {
  std::string place;  ///< As "beam.toml, line 12".
  Index line = 0;
};

struct Problem;

/// The values of the variables at one point.
class PointScope {
 public:
  explicit PointScope(std::span<const double> point) : values_(variable::parameters + point.size()) {
    set_point(point);
  }

  void set_point(std::span<const double> point) { std::ranges::copy(point, values_.begin() + variable::parameters); }
  void set_position(const Point& at) { std::ranges::copy(at.values, values_.begin()); }
  /// Moves to the centroid of one of a problem's elements.
  void set_element(const Problem& problem, Index element);
  std::span<double> values() { return values_; }
  std::span<const double> point() const { return std::span(values_).subspan(variable::parameters); }
  /// Moves to a node, and returns the temperature that the problem's rules give it, whether finite or not.
  double temperature(const Problem& problem, Index node);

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
  /// For a scalar, `young` is the conductivity, and with a `law` it is a factor on that. `poisson` is then 0.
  Expression young, poisson;
  std::optional<Law> law;  ///< All of a problem's materials have one, or none has.
  std::vector<Expression> fields;

  /// Whether a test holds for any of its expressions but `young`.
  bool has_constant(bool (*test)(const Expression&)) const {
    return test(poisson) || std::ranges::any_of(fields, test);
  }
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
  std::array<Expression, 3> value;  ///< A pressure is the first, and so is whatever loads a scalar.
  /// A film coefficient, which is taken at the centre of each face. With it, `value` is the ambient temperature.
  std::optional<Expression> film;
};

/// The temperature that small-strain laws read. A later rule holds over an earlier one.
struct TemperatureRule {
  RuleOrigin origin;
  std::vector<std::int32_t> nodes;  ///< In ascending order.
  Expression value;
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
  std::vector<double> weights;  ///< For `at`: the weight of each node, in the element's order of nodes.
};

struct ShapeRule {
  RuleOrigin origin;
  std::array<Expression, 3> displacement;
};

struct Problem {
  Case base;  ///< All that is no rule, such as the mesh as it was read, the constraints and the settings.
  std::vector<Parameter> parameters;
  std::vector<double> voxel_values;  ///< [E], if the mesh is of an image. Only a problem with no parameters reads them.
  std::optional<ShapeRule> shape;
  std::vector<MaterialRule> materials;
  std::vector<SupportRule> supports;
  std::vector<LoadRule> loads;
  std::vector<TemperatureRule> temperatures;
  std::vector<OutputRule> outputs;
  std::shared_ptr<const Problem> heat;  ///< It has the same parameters, and gives Case::heat.

  bool has_laws() const { return !materials.empty() && materials[0].law; }
  /// Gives the base a material if any law is at finite strain.
  void mark_large_deformation();

  std::vector<double> centre() const;
  /// As "fx = 200, bush = 3000".
  std::string text_of(std::span<const double> point) const;
  /// Whether the shape and Poisson's ratios are the same at all points.
  bool has_one_shape() const;
  /// Whether the laws, the films and the heat are the same too. The points can then be samples of one case.
  bool has_one_body() const;
};

inline bool uses_position(const Expression& expression) {
  return expression.uses(variable::position, variable::displacement);
}
inline bool varies_by_element(const Expression& expression) {
  return uses_position(expression) || expression.uses(variable::voxel_value, variable::parameters);
}

inline bool uses_parameters(const Expression& expression) { return expression.uses(variable::parameters); }
inline bool uses_parameters(const std::array<Expression, 3>& vector) {
  return std::ranges::any_of(vector, [](const Expression& part) { return uses_parameters(part); });
}

}  // namespace fempinn::detail
