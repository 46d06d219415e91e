#include <fempinn/io/problem/tables.hpp>

#include <numeric>
#include <utility>

#include <fempinn/fem/constraints/constraint.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {
namespace {

std::array<Expression, 3> support_displacement(const TomlValue& support, const std::array<bool, 3>& held,
                                               const Problem& problem) {
  const TomlValue* given = support.find("displacement");
  if (!given) return {};
  if (given->kind == TomlValue::Kind::scalar) {
    const Expression value = expression_of(*given, problem), zero;
    if (std::ranges::count(held, true) == 1 || value.is_zero()) {
      return {held[0] ? value : zero, held[1] ? value : zero, held[2] ? value : zero};
    }
  }
  std::array displacement = vector_of(*given, problem);
  for (int axis = 0; axis < 3; ++axis) {
    if (held[axis] || displacement[axis].is_zero()) continue;
    refuse_at(given->place, "the displacement along {} is {}, but 'components' leaves {} free", "xyz"[axis],
              displacement[axis].text(), "xyz"[axis]);
  }
  return displacement;
}

void check_load_target(const LoadRule& rule, const TomlValue& on, const Mesh& mesh, Selector& selector) {
  for (const Face face : rule.on.faces) {
    if (rule.kind != LoadRule::Kind::pressure || selector.on_boundary(face)) continue;
    refuse_at(on.place,
              "a pressure has no inward direction on an interior face, and face S{} of element {} is one; give a "
              "traction instead",
              face % element_sides + 1, mesh.element_name(face / element_sides));
  }
  for (const std::int32_t node : rule.on.nodes) {
    if (selector.is_used(node)) continue;
    refuse_at(on.place, "the force acts on node {}, which no element uses", mesh.node_name(node));
  }
}

/// The keys that give a load its kind. The last ones are those of a scalar.
constexpr auto load_keys =
    std::to_array<std::pair<std::string_view, LoadRule::Kind>>({{"traction", LoadRule::Kind::traction},
                                                                {"pressure", LoadRule::Kind::pressure},
                                                                {"force", LoadRule::Kind::force},
                                                                {"body_force", LoadRule::Kind::body_force},
                                                                {"temperature", LoadRule::Kind::body_force},
                                                                {"flux", LoadRule::Kind::traction},
                                                                {"film", LoadRule::Kind::traction},
                                                                {"heat", LoadRule::Kind::force},
                                                                {"source", LoadRule::Kind::body_force}});
constexpr std::size_t first_scalar_key = 5;

void check_unknown(const TomlValue& table, std::string_view kind, const Problem& problem) {
  const bool is_scalar = acts_on_scalar(table, kind);
  if (is_scalar == (problem.base.unknown == Unknown::scalar)) return;
  refuse_at(table.place, "this {} acts on {}", kind,
            is_scalar ? "the temperature, but no material has a 'conductivity'"
                      : "the displacement, but the materials have only a 'conductivity'");
}

LoadRule load_rule(const TomlValue& table, const Mesh& mesh, Selector& selector, const Problem& problem) {
  using Kind = LoadRule::Kind;
  const auto& [key, kind] =
      *std::ranges::find_if(load_keys, [&](const auto& known) { return table.find(known.first) != nullptr; });
  const TomlValue& load = table.at(key);
  LoadRule rule{origin_of(load), kind};
  const TomlValue* on = kind == Kind::body_force ? table.find("on") : &table.at("on");
  if (key == "film") rule.film = expression_of(load, problem);
  if (kind == Kind::pressure || problem.base.unknown == Unknown::scalar) {
    rule.value[0] = expression_of(rule.film ? table.at("ambient") : load, problem);
  } else {
    rule.value = vector_of(load, problem);
  }
  if (kind == Kind::force && std::ranges::any_of(rule.value, uses_position)) {
    refuse_at(load.place, "a {} is a total, so it cannot depend on x, y or z; give {}", key,
              key == "heat" ? "a flux or a source" : "a traction or a body_force");
  }
  const Selector::Kind target = kind == Kind::body_force ? Selector::Kind::elements
                                : kind == Kind::force    ? selector.kind_of(*on)
                                                         : Selector::Kind::faces;
  rule.on = selection_of(on, target, mesh, selector);
  if (on) check_load_target(rule, *on, mesh, selector);
  return rule;
}

TemperatureRule temperature_rule(const TomlValue& table, const Mesh& mesh, Selector& selector, const Problem& problem) {
  if (problem.heat)
    refuse_at(table.place, "the temperature is solved for, so no load can give it; a [[support]] holds it");
  if (problem.base.initial_temperature.empty()) {
    refuse_at(table.place,
              "a temperature does nothing unless a material has an 'expansion', or constants that depend on it");
  }
  TemperatureRule rule{origin_of(table), std::vector<std::int32_t>(mesh.node_count()),
                       expression_of(table.at("temperature"), problem)};
  std::iota(rule.nodes.begin(), rule.nodes.end(), 0);
  if (const TomlValue* on = table.find("on")) rule.nodes = selector.nodes(*on);
  return rule;
}

/// Each held component of each node is an equation. The axes may differ from node to node.
Constraint support_in_axes(const TomlValue& axes, const SupportRule& rule, const Mesh& mesh, ControlNodes& controls,
                           Problem& problem) {
  if (axes.items.size() != 2)
    refuse_at(axes.place, "'axes' must be two vectors: the local x, and one in the local xy plane");
  const std::array given{vector_of(axes.items[0], problem), vector_of(axes.items[1], problem)};
  if (uses_parameters(given[0]) || uses_parameters(given[1]))
    refuse_at(axes.place, "'axes' cannot depend on a parameter");
  Constraint constraint{fmt::format("the support of line {}", rule.origin.line)};
  PointScope scope(problem.centre());
  for (const Index dof : rule.dofs) {
    const Point at = position(mesh, dof / 3), first = scope.at(at, given[0]),
                third = cross(first, scope.at(at, given[1]));
    const Point along = dof % 3 == 0 ? first : dof % 3 == 1 ? cross(third, first) : third;
    if (!(norm(along) > 0) || !std::isfinite(norm(along)))
      refuse_at(axes.place, "these vectors give no axes at node {}", mesh.node_name(dof / 3));
    Equation& equation = constraint.equations.emplace_back(support_along(dof / 3, {along[0], along[1], along[2]}));
    controls.add_value(rule.displacement[dof % 3], 1, at, rule.origin, equation, problem);
  }
  return constraint;
}

}  // namespace

Expression expression_of(const TomlValue& value, const Problem& problem, Vocabulary vocabulary) {
  // Fortran's 1.5+3 is a sum here, but its 1.5d3 is a number.
  const std::string& text = value.text();
  const bool may_be_a_sum = text.find_first_of("+-", 1) < text.find_first_of("dDeE");
  if (const std::optional<double> number = parse_real(text); number && !may_be_a_sum) return *number;
  std::vector<std::string> names = variable_names(problem.parameters, vocabulary);
  if (vocabulary == Vocabulary::temperature && !problem.voxel_values.empty()) names[variable::voxel_value] = "value";
  return {text, names, fmt::format("{}: '{}'", value.place.text(), value.key)};
}

std::array<Expression, 3> vector_of(const TomlValue& value, const Problem& problem) {
  const std::vector<TomlValue>& items = value.items;
  if (value.kind != TomlValue::Kind::list ||
      (items.size() != 3 && (items.size() != 2 || problem.base.plane == Plane::none))) {
    refuse_at(value.place, "'{}' must be three numbers, as [0, 0, -1]", value.key);
  }
  return {expression_of(items[0], problem), expression_of(items[1], problem),
          items.size() == 3 ? expression_of(items[2], problem) : 0};
}

std::array<bool, 3> axes_of(const TomlValue& letters) {
  std::array<bool, 3> named{};
  for (const TomlValue& item : letters.each()) {
    for (const char letter : upper_case(item.text())) {
      if (letter == ',' || letter == ' ') continue;
      if (letter < 'X' || letter > 'Z') {
        refuse_at(item.place, "'{}' takes the letters x, y and z, but is {}", letters.key, excerpt(item.text()));
      }
      named[letter - 'X'] = true;
    }
  }
  if (named == std::array<bool, 3>{}) refuse_at(letters.place, "'{}' is empty, so nothing would be held", letters.key);
  return named;
}

bool acts_on_scalar(const TomlValue& table, std::string_view kind) {
  if (kind == "support") return table.find("temperature") != nullptr;
  return std::ranges::any_of(std::span(load_keys).subspan(first_scalar_key),
                             [&](const auto& known) { return table.find(known.first) != nullptr; });
}

Selection selection_of(const TomlValue* where, Selector::Kind kind, const Mesh& mesh, Selector& selector) {
  Selection selection;
  if (!where) {
    selection.elements.resize(mesh.element_count());
    std::iota(selection.elements.begin(), selection.elements.end(), 0);
  } else if (kind == Selector::Kind::elements) {
    selection.elements = selector.elements(*where);
  } else if (kind == Selector::Kind::faces) {
    selection.faces = selector.faces(*where);
  } else {
    selection.nodes = selector.nodes(*where);
  }
  return selection;
}

void read_shape_table(const TomlValue& table, Problem& problem) {
  table.allow_keys({"displacement"});
  const TomlValue& displacement = table.at("displacement");
  problem.shape = {origin_of(displacement), vector_of(displacement, problem)};
}

void read_support_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, ControlNodes& controls,
                         Problem& problem) {
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"on", "components", "displacement", "axes", "temperature"});
    check_unknown(table, "support", problem);
    const TomlValue *components = table.find("components"), *temperature = table.find("temperature"),
                    &on = table.at("on");
    if (temperature && table.items.size() > 2) refuse_at(table.place, "a temperature needs a [[support]] of its own");
    const std::array held = components ? axes_of(*components) : std::array{true, !temperature, !temperature};
    SupportRule rule{.origin = origin_of(table), .displacement = support_displacement(table, held, problem)};
    if (temperature) rule.displacement[0] = expression_of(*temperature, problem);
    rule.name = on.kind == TomlValue::Kind::scalar ? on.text() : fmt::format("line {}", table.place.line);
    for (const std::int32_t node : selector.nodes(on)) {
      for (int axis = 0; axis < 3 && selector.is_used(node); ++axis) {
        if (held[axis]) rule.dofs.push_back(3 * node + axis);
      }
    }
    if (const TomlValue* axes = table.find("axes")) {
      Constraint constraint = support_in_axes(*axes, rule, mesh, controls, problem);
      problem.base.constraints.push_back(std::move(constraint));
    } else {
      problem.supports.push_back(std::move(rule));
    }
  }
}

void read_load_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem) {
  Allowance allowance;
  allowance.earn(sizeof(double) * mesh.nodes.size());
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"on", "traction", "pressure", "force", "body_force", "temperature", "flux", "film", "ambient",
                      "heat", "source"});
    if (std::ranges::count_if(load_keys, [&](const auto& known) { return table.find(known.first) != nullptr; }) != 1) {
      refuse_at(table.place,
                "a [[load]] takes exactly one of 'traction', 'pressure', 'force' and 'body_force', of 'flux', 'film', "
                "'heat' and 'source', or a 'temperature'");
    }
    if (table.find("ambient") && !table.find("film")) refuse_at(table.place, "'ambient' needs a 'film'");
    check_unknown(table, "load", problem);
    if (table.find("temperature")) {
      allowance.spend(
          6 * problem.temperatures.emplace_back(temperature_rule(table, mesh, selector, problem)).nodes.size(),
          table.place);
      continue;
    }
    const Selection& on = problem.loads.emplace_back(load_rule(table, mesh, selector, problem)).on;
    allowance.spend(6 * (on.nodes.size() + on.faces.size() + on.elements.size()), table.place);
  }
}

}  // namespace fempinn::detail
