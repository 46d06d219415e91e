#include <fempinn/io/problem/tables.hpp>

#include <numeric>
#include <utility>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/wording.hpp>

namespace fempinn::detail {
namespace {

std::array<bool, 3> held_components(const TomlValue& support) {
  const TomlValue* components = support.find("components");
  if (!components) return {true, true, true};
  std::array<bool, 3> held{};
  for (const TomlValue& item : components->each()) {
    for (const char letter : upper_case(item.text())) {
      if (letter == ',' || letter == ' ') continue;
      if (letter < 'X' || letter > 'Z') {
        refuse_at(item.place, "'components' takes the letters x, y and z, but is {}", excerpt(item.text()));
      }
      held[letter - 'X'] = true;
    }
  }
  if (held == std::array<bool, 3>{}) refuse_at(components->place, "'components' is empty, so nothing would be held");
  return held;
}

std::array<Expression, 3> vector_of(const TomlValue& value, const Problem& problem) {
  if (value.kind != TomlValue::Kind::list || value.items.size() != 3) {
    refuse_at(value.place, "'{}' must be three numbers, as [0, 0, -1]", value.key);
  }
  const std::vector<TomlValue>& items = value.items;
  return {expression_of(items[0], problem), expression_of(items[1], problem), expression_of(items[2], problem)};
}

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

LoadRule load_rule(const TomlValue& table, const Mesh& mesh, Selector& selector, const Problem& problem) {
  using Kind = LoadRule::Kind;
  table.allow_keys({"on", "traction", "pressure", "force", "body_force"});
  if (table.items.size() != (table.find("on") ? 2U : 1U)) {
    refuse_at(table.place, "a [[load]] takes exactly one of 'traction', 'pressure', 'force' and 'body_force'");
  }
  const TomlValue& load = table.items[table.items[0].key == "on" ? 1 : 0];
  const auto& names = LoadRule::kind_names;
  LoadRule rule{origin_of(load), static_cast<Kind>(std::find(names.begin(), names.end(), load.key) - names.begin())};
  const TomlValue* on = rule.kind == Kind::body_force ? table.find("on") : &table.at("on");
  rule.value = rule.kind == Kind::pressure ? std::array<Expression, 3>{expression_of(load, problem), 0, 0}
                                           : vector_of(load, problem);
  for (const Expression& part : rule.value) {
    if (rule.kind != Kind::force || !part.uses(variable::position, variable::displacement)) continue;
    refuse_at(load.place, "a force is a total, so it cannot depend on x, y or z; give a traction or a body_force");
  }
  const Selector::Kind target = rule.kind == Kind::body_force ? Selector::Kind::elements
                                : rule.kind == Kind::force    ? selector.kind_of(*on)
                                                              : Selector::Kind::faces;
  rule.on = selection_of(on, target, mesh, selector);
  if (on) check_load_target(rule, *on, mesh, selector);
  return rule;
}

/// Regions differ in their constants, and share one model.
std::optional<Material> shared_model(const TomlValue& tables) {
  const auto name_in = [](const std::optional<Material>& material) { return material ? material->name() : "linear"; };
  std::optional<Material> shared;
  for (const TomlValue& table : tables.each()) {
    const TomlValue *model = table.find("model"), &first = tables.each().front();
    const auto own = model ? Material::named(model->text(), model->place.text()) : std::nullopt;
    if (&table == &first) shared = own;
    if (name_in(own) == name_in(shared)) continue;
    refuse_at(table.place, "this material is {} and that of line {} is {}, but all must have one 'model'", name_in(own),
              first.place.line, name_in(shared));
  }
  return shared;
}

}  // namespace

Expression expression_of(const TomlValue& value, const Problem& problem, bool with_results) {
  // Fortran's 1.5+3 is a sum here, but its 1.5d3 is a number.
  const std::string& text = value.text();
  const bool may_be_a_sum = text.find_first_of("+-", 1) < text.find_first_of("dDeE");
  if (const std::optional<double> number = parse_real(text); number && !may_be_a_sum) return *number;
  return {text, variable_names(problem.parameters, with_results),
          fmt::format("{}: '{}'", value.place.text(), value.key)};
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

void read_material_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem) {
  std::vector<const TomlValue*> owners(mesh.element_count());
  const TomlValue* elsewhere = nullptr;
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"region", "model", "young", "poisson"});
    MaterialRule& rule = problem.materials.emplace_back(MaterialRule{
        origin_of(table), {}, expression_of(table.at("young"), problem), expression_of(table.at("poisson"), problem)});
    if (!rule.young.uses(0)) check_elastic_constants(rule.young({}), 0, table.at("young").place.text());
    if (!rule.poisson.uses(0)) check_elastic_constants(1, rule.poisson({}), table.at("poisson").place.text());
    const TomlValue* region = table.find("region");
    if (!region && elsewhere) {
      refuse_at(table.place, "this material and that of line {} both have no 'region', so elements would have two",
                elsewhere->place.line);
    }
    if (!region) {
      elsewhere = &table;
      continue;
    }
    rule.elements = selector.elements(*region);
    for (const std::int32_t element : rule.elements) {
      if (const TomlValue* earlier = std::exchange(owners[element], &table)) {
        refuse_at(region->place, "element {} has two materials: this one and that of line {}",
                  mesh.element_name(element), earlier->place.line);
      }
    }
  }

  std::vector<std::int32_t> bare;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (!owners[element]) bare.push_back(element);
  }
  if (!bare.empty() && !elsewhere) {
    refuse_at(tables.place, "element {} has no material ({} of {} have none); one with no 'region' would take them",
              mesh.element_name(bare[0]), bare.size(), owners.size());
  }
  if (elsewhere && bare.size() < owners.size()) {
    problem.base.notes.push_back(fmt::format("the material of line {} takes the {} outside every region",
                                             elsewhere->place.line, counted(std::ssize(bare), "element")));
  }
  if (elsewhere) problem.materials[elsewhere - tables.each().data()].elements = std::move(bare);
  problem.base.material = shared_model(tables);
}

void read_support_tables(const TomlValue& tables, Selector& selector, Problem& problem) {
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"on", "components", "displacement"});
    const std::array<bool, 3> held = held_components(table);
    SupportRule rule{.origin = origin_of(table), .displacement = support_displacement(table, held, problem)};
    const TomlValue& on = table.at("on");
    rule.name = on.kind == TomlValue::Kind::scalar ? on.text() : fmt::format("line {}", table.place.line);
    for (const std::int32_t node : selector.nodes(on)) {
      for (int axis = 0; axis < 3 && selector.is_used(node); ++axis) {
        if (held[axis]) rule.dofs.push_back(3 * node + axis);
      }
    }
    problem.supports.push_back(std::move(rule));
  }
}

void read_load_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem) {
  Allowance allowance;
  allowance.earn(sizeof(double) * mesh.nodes.size());
  for (const TomlValue& table : tables.each()) {
    const Selection& on = problem.loads.emplace_back(load_rule(table, mesh, selector, problem)).on;
    allowance.spend(6 * (on.nodes.size() + on.faces.size() + on.elements.size()), table.place);
  }
}

}  // namespace fempinn::detail
