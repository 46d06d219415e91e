#include <fempinn/io/problem/tables.hpp>

#include <numeric>

#include <fempinn/core/wording.hpp>
#include <fempinn/io/model/case_values.hpp>
#include <fempinn/io/model/nodal_loads.hpp>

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

Point support_displacement(const TomlValue& support, const std::array<bool, 3>& held) {
  const TomlValue* given = support.find("displacement");
  if (!given) return {};
  if (given->kind == TomlValue::Kind::scalar &&
      (std::count(held.begin(), held.end(), true) == 1 || given->real() == 0)) {
    return {held[0] ? given->real() : 0, held[1] ? given->real() : 0, held[2] ? given->real() : 0};
  }
  const Point displacement = given->vector();
  for (int axis = 0; axis < 3; ++axis) {
    if (held[axis] || displacement[axis] == 0) continue;
    refuse_at(given->place, "the displacement along {} is {}, but 'components' leaves {} free", "xyz"[axis],
              displacement[axis], "xyz"[axis]);
  }
  return displacement;
}

// Each of these adds one load, and says what it acts on.

std::string add_pressure_table(const TomlValue& on, double pressure, const Mesh& mesh, Selector& selector,
                               NodalLoads& loads) {
  const std::vector<Face> faces = selector.faces(on);
  for (const Face face : faces) {
    if (!selector.on_boundary(face)) {
      refuse_at(on.place,
                "a pressure has no inward direction on an interior face, and face S{} of element {} is one; give a "
                "traction instead",
                face % element_sides + 1, mesh.element_name(face / element_sides));
    }
    loads.add_pressure(face, pressure);
  }
  return counted(std::ssize(faces), "face");
}

std::string add_traction_table(const TomlValue& on, const Point& load, bool is_total, Selector& selector,
                               NodalLoads& loads) {
  const std::vector<Face> faces = selector.faces(on);
  double area = 0;
  for (const Face face : faces) area += loads.add_traction(face, load);
  if (area == 0) refuse_at(on.place, "these faces have no area");
  if (is_total) loads.scale(1 / area);
  return counted(std::ssize(faces), "face");
}

std::string add_body_table(const TomlValue* on, const Point& load, bool is_total, const Mesh& mesh, Selector& selector,
                           NodalLoads& loads) {
  std::vector<std::int32_t> elements(mesh.element_count());
  std::iota(elements.begin(), elements.end(), 0);
  if (on) elements = selector.elements(*on);
  double volume = 0;
  for (const std::int32_t element : elements) volume += loads.add_body_force(element, load);
  if (is_total) loads.scale(1 / volume);
  return counted(std::ssize(elements), "element");
}

std::string add_force_table(const TomlValue& on, const Point& force, const Mesh& mesh, Selector& selector,
                            NodalLoads& loads) {
  const Selector::Kind kind = selector.kind_of(on);
  if (kind == Selector::Kind::faces) return add_traction_table(on, force, true, selector, loads);
  if (kind == Selector::Kind::elements) return add_body_table(&on, force, true, mesh, selector, loads);
  const std::vector<std::int32_t> nodes = selector.nodes(on);
  for (const std::int32_t node : nodes) {
    if (!selector.is_used(node))
      refuse_at(on.place, "the force acts on node {}, which no element uses", mesh.node_name(node));
    loads.add_force(node, 1 / static_cast<double>(nodes.size()) * force);
  }
  return counted(std::ssize(nodes), "node");
}

std::string add_load_table(const TomlValue& table, const Mesh& mesh, Selector& selector, NodalLoads& loads) {
  table.allow_keys({"on", "traction", "pressure", "force", "body_force"});
  if (table.items.size() != (table.find("on") ? 2U : 1U)) {
    refuse_at(table.place, "a [[load]] takes exactly one of 'traction', 'pressure', 'force' and 'body_force'");
  }
  const TomlValue& load = table.items[table.items[0].key == "on" ? 1 : 0];
  const std::string target =
      load.key == "body_force" ? add_body_table(table.find("on"), load.vector(), false, mesh, selector, loads)
      : load.key == "pressure" ? add_pressure_table(table.at("on"), load.real(), mesh, selector, loads)
      : load.key == "traction" ? add_traction_table(table.at("on"), load.vector(), false, selector, loads)
                               : add_force_table(table.at("on"), load.vector(), mesh, selector, loads);
  return fmt::format("the {} of line {} acts on {} and sums to {}", load.key, load.place.line, target, loads.total());
}

SampleField sum_of_loads(std::span<const SparseLoad> loads, SampleField Case::*field, Index size) {
  std::vector<double> sum(size);
  for (const SparseLoad& load : loads) {
    if (load.field != field) continue;
    for (const auto& [position, value] : load.values) sum[position] += value;
  }
  return SampleField(std::move(sum));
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

void read_material_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Case& problem) {
  struct Elasticity {
    const TomlValue* table = nullptr;
    double young = 0, poisson = 0;
  };
  std::vector<Elasticity> of_element(mesh.element_count());
  Elasticity elsewhere;
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"region", "model", "young", "poisson"});
    const Elasticity material{&table, table.at("young").real(), table.at("poisson").real()};
    check_elastic_constants(material.young, material.poisson,
                            table.at(material.young >= 0 ? "poisson" : "young").place);
    const TomlValue* region = table.find("region");
    if (!region && elsewhere.table) {
      refuse_at(table.place, "this material and that of line {} both have no 'region', so elements would have two",
                elsewhere.table->place.line);
    }
    if (!region) {
      elsewhere = material;
      continue;
    }
    for (const std::int32_t element : selector.elements(*region)) {
      if (const TomlValue* earlier = of_element[element].table) {
        refuse_at(region->place, "element {} has two materials: this one and that of line {}",
                  mesh.element_name(element), earlier->place.line);
      }
      of_element[element] = material;
    }
  }

  const auto is_bare = [](const Elasticity& material) { return !material.table; };
  const auto bare = std::count_if(of_element.begin(), of_element.end(), is_bare);
  if (bare > 0 && !elsewhere.table) {
    refuse_at(tables.place, "element {} has no material ({} of {} have none); one with no 'region' would take them",
              mesh.element_name(std::find_if(of_element.begin(), of_element.end(), is_bare) - of_element.begin()), bare,
              of_element.size());
  }
  if (elsewhere.table && bare < mesh.element_count()) {
    problem.notes.push_back(fmt::format("the material of line {} takes the {} outside every region",
                                        elsewhere.table->place.line, counted(bare, "element")));
  }
  std::vector<double> young;
  for (const Elasticity& own : of_element) {
    young.push_back((own.table ? own : elsewhere).young);
    problem.poisson.push_back((own.table ? own : elsewhere).poisson);
  }
  problem.young = SampleField(std::move(young));
  problem.material = shared_model(tables);
}

void read_support_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Case& problem) {
  problem.fixed.assign(3 * mesh.node_count(), 0);
  std::vector<double> values(problem.fixed.size());
  std::vector<Index> lines(values.size());
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"on", "components", "displacement"});
    const std::array<bool, 3> held = held_components(table);
    const Point displacement = support_displacement(table, held);
    const TomlValue& on = table.at("on");
    NamedSupport& named = problem.supports.emplace_back(
        NamedSupport{on.kind == TomlValue::Kind::scalar ? on.text() : fmt::format("line {}", table.place.line)});
    for (const Index node : selector.nodes(on)) {
      for (int axis = 0; axis < 3 && selector.is_used(node); ++axis) {
        if (!held[axis]) continue;
        const Index i = 3 * node + axis;
        if (problem.fixed[i] && values[i] != displacement[axis]) {
          refuse_at(table.place, "supports conflict: this one moves node {} by {} along {}, and that of line {} by {}",
                    mesh.node_name(node), displacement[axis], "xyz"[axis], lines[i], values[i]);
        }
        problem.fixed[i] = 1;
        named.dofs.push_back(i);
        values[i] = displacement[axis];
        lines[i] = table.place.line;
      }
    }
  }
  problem.prescribed = prescribed_field(std::move(values));
}

std::vector<SparseLoad> read_load_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Case& problem) {
  std::vector<SparseLoad> each;
  NodalLoads sum(mesh);
  Allowance allowance;
  allowance.earn(sizeof(double) * mesh.nodes.size());
  for (const TomlValue& table : tables.each()) {
    NodalLoads loads(mesh);
    problem.notes.push_back(add_load_table(table, mesh, selector, loads));
    const std::vector<double>& forces = loads.forces();
    const bool follows = problem.material && !loads.pressures().empty();
    auto& sparse = each.emplace_back(SparseLoad{follows ? &Case::pressure : &Case::forces, {}}).values;
    for (Index i = 0; i < std::ssize(forces); ++i) {
      if (forces[i] != 0 && !follows) sparse.emplace_back(i, forces[i]);
      if (i % 3 == 0) sum.add_force(i / 3, {forces[i], forces[i + 1], forces[i + 2]});
    }
    if (follows) sparse = loads.pressures();
    allowance.spend(2 * sparse.size(), table.place);
  }
  problem.forces = sum_of_loads(each, &Case::forces, 3 * mesh.node_count());
  if (std::any_of(each.begin(), each.end(), [](const SparseLoad& load) { return load.field == &Case::pressure; })) {
    problem.pressure = sum_of_loads(each, &Case::pressure, element_sides * mesh.element_count());
  }
  problem.notes.push_back("the total load is " + sum.total());
  return each;
}

}  // namespace fempinn::detail
