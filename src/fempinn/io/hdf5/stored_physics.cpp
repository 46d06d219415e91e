#include <fempinn/io/hdf5/stored_physics.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {
namespace {

Index whole_below(double value, Index end, const Hdf5Object& dataset) {
  if (!(value >= 0 && value < static_cast<double>(end)) || value != std::floor(value)) {
    refuse("{} holds {}, but must hold whole numbers from 0 to {}", dataset.place(), value, end - 1);
  }
  return static_cast<Index>(value);
}

}  // namespace

void write_stored_laws(const Hdf5Object& parent, const ElementLaws& laws) {
  if (!laws) return;
  const Hdf5Object group = parent.add_group("laws");
  for (std::size_t k = 0; k < laws.list.size(); ++k) {
    const std::vector<double> packed = packed_law(laws.list[k]);
    group.add_dataset(fmt::format("formulas/{}", k), {std::ssize(packed)}, packed.data())
        .set_attribute("name", laws.list[k].name());
  }
  add_list(group, "fields", laws.fields);
  add_list(group, "of_element", laws.of_element);
}

ElementLaws read_stored_laws(const Hdf5Object& group) {
  ElementLaws laws{.fields = list_in(group, "fields")};
  const Hdf5Object formulas = group.member("formulas");
  for (std::size_t k = 0, count = formulas.member_names().size(); k < count; ++k) {
    const Hdf5Object formula = formulas.member(std::to_string(k));
    laws.list.push_back(unpacked_law(formula.numbers(), formula.place()));
  }
  for (const double place : list_in(group, "of_element")) {
    laws.of_element.push_back(static_cast<std::int32_t>(whole_below(place, std::ssize(laws.list), group)));
  }
  return laws;
}

void write_stored_constraints(const Hdf5Object& parent, std::span<const Constraint> constraints) {
  std::vector<double> terms, values;
  std::vector<std::int64_t> ends;
  std::vector<std::uint8_t> names;
  for (const Constraint& constraint : constraints) {
    for (const Equation& equation : constraint.equations) {
      for (const auto& [dof, coefficient] : equation.terms) {
        terms.insert(terms.end(), {static_cast<double>(values.size()), static_cast<double>(dof - dof % 3) / 3,
                                   static_cast<double>(dof % 3), coefficient});
      }
      values.push_back(equation.value);
    }
    ends.push_back(std::ssize(values));
    names.insert(names.end(), constraint.name.begin(), constraint.name.end());
    names.push_back(0);
  }
  if (values.empty()) return;
  const Hdf5Object group = parent.add_group("constraints");
  group.add_dataset("terms", {std::ssize(terms) / 4, 4}, terms.data());
  add_list(group, "values", values);
  add_list(group, "ends", ends);
  add_list(group, "names", names);
}

std::vector<Constraint> read_stored_constraints(const Hdf5Object& group, const Mesh& mesh) {
  const Hdf5Object dataset = group.member("terms");
  if (dataset.shape().rank() != 2 || dataset.shape()[1] != 4) {
    refuse("{} must be [T, 4]: an equation, a node, an axis and a coefficient in each row", dataset.place());
  }
  const std::vector<double> terms = dataset.numbers(), values = list_in(group, "values"),
                            names = list_in(group, "names");
  std::vector<Equation> equations;
  for (std::size_t k = 0; k < terms.size(); k += 4) {
    const Index row = whole_below(terms[k], dataset.shape()[0], dataset);
    if (row >= std::ssize(equations)) equations.resize(row + 1);
    equations[row].terms.push_back(
        {3 * whole_below(terms[k + 1], mesh.node_count(), dataset) + whole_below(terms[k + 2], 3, dataset),
         terms[k + 3]});
  }
  if (!values.empty() && values.size() != equations.size()) {
    refuse("{}/values has {} values, for {} equations", group.place(), values.size(), equations.size());
  }
  for (std::size_t k = 0; k < values.size(); ++k) equations[k].value = values[k];

  std::vector<Constraint> constraints;
  Index first = 0;
  auto letter = names.begin();
  for (const double stored : list_in(group, "ends")) {
    const Index end = std::max(first, whole_below(stored, std::ssize(equations) + 1, group));
    Constraint& constraint =
        constraints.emplace_back(Constraint{"", {equations.begin() + first, equations.begin() + end}});
    for (; letter != names.end() && *letter != 0; ++letter)
      constraint.name += static_cast<char>(whole_below(*letter, 256, group));
    if (letter != names.end()) ++letter;
    first = end;
  }
  for (; first < std::ssize(equations); ++first)
    constraints.push_back({fmt::format("equation {}", first), {equations[first]}});
  return constraints;
}

Plane plane_named(std::string_view name, const std::string& place) {
  for (const Plane plane : {Plane::strain, Plane::stress}) {
    if (canonical_name(name) == name_of_plane(plane)) return plane;
  }
  refuse("{}: the plane must be \"stress\" or \"strain\"", place);
}

}  // namespace fempinn::detail
