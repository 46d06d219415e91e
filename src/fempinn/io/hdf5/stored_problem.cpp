#include <fempinn/io/hdf5/stored_problem.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/hdf5/stored_physics.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {
namespace {

// One description of the layout serves both directions. An archive has a member for each kind of value.

template <class Archive, class Vector>
void visit_vector(const Archive& archive, Vector& vector) {
  for (int axis = 0; axis < 3; ++axis) archive.expression(std::string(1, "xyz"[axis]), vector[axis]);
}

template <class Archive, class Selected>
void visit_selection(const Archive& archive, Selected& on, const Mesh& mesh) {
  archive.indices("nodes", on.nodes, mesh.node_count());
  archive.indices("faces", on.faces, element_sides * mesh.element_count());
  archive.indices("elements", on.elements, mesh.element_count());
}

template <class Archive, class Stored>
void visit_problem(Archive archive, Stored& problem) {
  const Mesh& mesh = problem.base.mesh;
  archive.list("parameters", problem.parameters, [](const Archive& item, auto& parameter) {
    item.text("name", parameter.name);
    item.real("low", parameter.low);
    item.real("high", parameter.high);
    item.choice("is_logarithmic", parameter.is_logarithmic, 2);
  });
  archive.parameters = problem.parameters;
  archive.choice("unknown", problem.base.unknown, 2);
  archive.choice("plane", problem.base.plane, 3);
  const auto rules = [&](const char* name, auto& list, const auto& visit) {
    archive.list(name, list, [&](const Archive& item, auto& rule) {
      item.origin(rule.origin);
      visit(item, rule);
    });
  };
  rules("materials", problem.materials, [&](const Archive& item, auto& rule) {
    item.indices("elements", rule.elements, mesh.element_count());
    item.expression("young", rule.young);
    item.expression("poisson", rule.poisson);
    item.law("law", rule.law);
    item.list("fields", rule.fields, [](const Archive& field, auto& value) { field.expression("value", value); });
  });
  rules("supports", problem.supports, [&](const Archive& item, auto& rule) {
    item.text("name", rule.name);
    item.indices("dofs", rule.dofs, 3 * mesh.node_count());
    visit_vector(item, rule.displacement);
  });
  rules("loads", problem.loads, [&](const Archive& item, auto& rule) {
    item.choice("kind", rule.kind, std::ssize(LoadRule::kind_names));
    visit_selection(item, rule.on, mesh);
    visit_vector(item, rule.value);
    item.optional("film", rule.film, [](const Archive& film, auto& value) { film.expression("value", value); });
  });
  rules("temperatures", problem.temperatures, [&](const Archive& item, auto& rule) {
    item.indices("nodes", rule.nodes, mesh.node_count());
    item.expression("value", rule.value);
  });
  rules("outputs", problem.outputs, [&](const Archive& item, auto& rule) {
    item.text("name", rule.name);
    item.expression("value", rule.value);
    item.choice("reduction", rule.reduction, std::ssize(OutputRule::reduction_names) + 1);
    visit_selection(item, rule.on, mesh);
    item.reals("weights", rule.weights, rule.reduction == OutputRule::Reduction::at ? rule.on.nodes.size() : 0);
  });
  archive.optional("shape", problem.shape, [](const Archive& item, auto& rule) {
    item.origin(rule.origin);
    visit_vector(item, rule.displacement);
  });
}

/// Texts are datasets of bytes, since those have checksums and attributes of text have none.
struct ProblemWriter {
  Hdf5Object group;
  std::span<const Parameter> parameters;

  void text(const std::string& name, const std::string& value) const {
    add_list(group, name, std::vector<std::uint8_t>(value.begin(), value.end()));
  }
  void real(const char* name, double value) const { group.set_attribute(name, &value); }
  void choice(const char* name, auto value, Index /*count*/) const { real(name, static_cast<int>(value)); }
  void origin(const RuleOrigin& value) const { real("line", static_cast<double>(value.line)); }
  void expression(const std::string& name, const Expression& value) const { text(name, value.text()); }
  void law(const char* name, const std::optional<Law>& value) const {
    if (value) add_list(group, name, packed_law(*value));
  }
  void indices(const char* name, const std::vector<std::int32_t>& values, Index /*end*/) const {
    add_list(group, name, values);
  }
  void reals(const char* name, const std::vector<double>& values, std::size_t /*size*/) const {
    add_list(group, name, values);
  }
  void list(const char* name, const auto& items, const auto& visit) const {
    for (std::size_t k = 0; k < items.size(); ++k)
      visit(ProblemWriter{group.add_group(fmt::format("{}/{}", name, k))}, items[k]);
  }
  void optional(const char* name, const auto& item, const auto& visit) const {
    if (item) visit(ProblemWriter{group.add_group(name)}, *item);
  }
};

struct ProblemReader {
  Hdf5Object group;
  std::span<const Parameter> parameters;

  template <class Number>
  Number whole(double value, Index end, const std::string& name) const {
    if (!(value >= 0 && value < static_cast<double>(end)))
      refuse("{}: '{}' holds {}, which is out of range", group.place(), name, value);
    return static_cast<Number>(static_cast<Index>(value));
  }
  void text(const std::string& name, std::string& value) const {
    for (const double byte : list_in(group, name)) value += whole<char>(byte, 256, name);
  }
  void real(const char* name, double& value) const {
    const std::optional<Hdf5Object> attribute = group.attribute(name);
    const std::vector<double> values = attribute ? attribute->numbers() : std::vector<double>();
    if (values.size() != 1 || !std::isfinite(values[0])) refuse("{} needs the number '{}'", group.place(), name);
    value = values[0];
  }
  template <class Choice>
  void choice(const char* name, Choice& value, Index count) const {
    double number = 0;
    real(name, number);
    value = whole<Choice>(number, count, name);
  }
  void origin(RuleOrigin& value) const {
    choice("line", value.line, INT32_MAX);
    value.place = fmt::format("{} (line {} of the problem file)", group.place(), value.line);
  }
  void expression(const std::string& name, Expression& value) const {
    std::string source;
    text(name, source);
    value = {source, variable_names(parameters, Vocabulary::results), group.place() + "/" + name};
  }
  void law(const char* name, std::optional<Law>& value) const {
    if (group.has_member(name)) value = unpacked_law(list_in(group, name), group.place() + "/" + name);
  }
  void indices(const char* name, std::vector<std::int32_t>& values, Index end) const {
    for (const double value : list_in(group, name)) values.push_back(whole<std::int32_t>(value, end, name));
  }
  void reals(const char* name, std::vector<double>& values, std::size_t size) const {
    values = list_in(group, name);
    if (values.size() != size) refuse("{}: '{}' must have {} values", group.place(), name, size);
  }
  void list(const char* name, auto& items, const auto& visit) const {
    if (!group.has_member(name)) return;
    const Hdf5Object all = group.member(name);
    items.resize(all.member_names().size());
    for (std::size_t k = 0; k < items.size(); ++k)
      visit(ProblemReader{all.member(std::to_string(k)), parameters}, items[k]);
  }
  void optional(const char* name, auto& item, const auto& visit) const {
    if (group.has_member(name)) visit(ProblemReader{group.member(name), parameters}, item.emplace());
  }
};

}  // namespace

void write_stored_problem(const Hdf5Object& group, const Problem& problem) {
  const ProblemWriter writer{group};
  visit_problem(writer, problem);
  write_stored_constraints(group, problem.base.constraints);
  if (problem.base.material && !problem.has_laws()) writer.text("law", problem.base.material->name());
  add_list(group, "initial_temperature", problem.base.initial_temperature);
  if (problem.heat) write_stored_problem(group.add_group("heat"), *problem.heat);
}

void read_stored_problem(const Hdf5Object& group, Problem& problem) {
  const ProblemReader reader{group};
  if (group.has_member("heat")) {
    if (group.member("heat").has_member("heat")) refuse("{}/heat has a heat of its own", group.place());
    const auto heat = std::make_shared<Problem>(problem);
    read_stored_problem(group.member("heat"), *heat);
    problem.heat = heat;
  }
  visit_problem(reader, problem);
  if (problem.heat &&
      (problem.heat->base.unknown != Unknown::scalar || problem.heat->parameters.size() != problem.parameters.size()))
    refuse("{}/heat does not fit the problem", group.place());
  if (group.has_member("initial_temperature"))
    reader.reals("initial_temperature", problem.base.initial_temperature, problem.base.mesh.node_count());
  std::string law;
  reader.text("law", law);
  if (!law.empty()) problem.base.material = Material::named(law, group.place() + "/law");
  for (const MaterialRule& rule : problem.materials) {
    if (rule.law.has_value() == problem.has_laws() &&
        rule.fields.size() == (rule.law ? rule.law->declaration().fields.size() : 0))
      continue;
    refuse("{}: the fields do not fit the law", rule.origin.place);
  }
  problem.mark_large_deformation();
  if (group.has_member("constraints"))
    problem.base.constraints = read_stored_constraints(group.member("constraints"), problem.base.mesh);
  const auto check_faces = [&](const auto& rule) {
    for (const Face face : rule.on.faces) {
      if (!has_face(problem.base.mesh, face)) refuse("{}: the mesh has no face {}", rule.origin.place, face);
    }
  };
  std::ranges::for_each(problem.loads, check_faces);
  std::ranges::for_each(problem.outputs, check_faces);
}

}  // namespace fempinn::detail
