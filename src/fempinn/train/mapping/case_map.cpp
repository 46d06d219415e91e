#include <fempinn/train/mapping/case_map.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/train/formulation.hpp>
#include <fempinn/train/mapping/mapped_constraints.hpp>
#include <fempinn/train/mapping/raised_case.hpp>

namespace fempinn::detail {
namespace {

/// The arrays [E] that a stored model has for the user's elements. Its others are only ever read for the solved ones.
constexpr std::array users_element_arrays{"young", "young_uncertainty", "reference/poisson"};

/// The rows of a table that has `width` values in each.
template <class Value>
std::vector<Value> values_at(const std::vector<Value>& values, std::span<const std::int32_t> places, Index width = 1) {
  if (values.empty()) return {};
  std::vector<Value> picked(width * places.size());
  for (Index k = 0; k < std::ssize(places); ++k) std::copy_n(&values[places[k] * width], width, &picked[k * width]);
  return picked;
}

/// The field has `width` values for each element.
SampleField of_solved_elements(const SampleField& field, const std::vector<std::int32_t>& elements, Index width) {
  if (!field) return {};
  return {field.samples(), width * std::ssize(elements),
          [=, all = std::vector<double>(field.size())](Index sample, std::span<double> values) mutable {
            field.read(sample, all);
            for (Index k = 0; k < std::ssize(values); ++k) values[k] = all[elements[k / width] * width + k % width];
          }};
}

/// Calls merge(the value of the node that stands for it, its own) for each value of each node that is joined.
template <class Value, class Merge>
void merge_joined(std::span<const std::int32_t> nodes, std::span<Value> values, const Merge& merge) {
  const Index width = std::ssize(values) / std::ssize(nodes);
  for (Index k = 0; k < std::ssize(values); ++k) {
    if (nodes[k / width] != k / width) merge(values[nodes[k / width] * width + k % width], values[k]);
  }
}

template <class Merge>
SampleField of_joined_nodes(const SampleField& field, const std::vector<std::int32_t>& nodes, Merge merge) {
  if (!field) return {};
  return {field.samples(), field.size(), [field, nodes, merge](Index sample, std::span<double> values) {
            field.read(sample, values);
            merge_joined(nodes, values, merge);
          }};
}

template <class Number>
void store_list(Model& model, const char* name, const std::vector<Number>& list) {
  if (!list.empty()) model.arrays[name] = {{std::ssize(list)}, {list.begin(), list.end()}};
}

/// The list must hold whole numbers under `end`.
template <class Number>
std::vector<Number> stored_list(const Model& model, const char* name, Index end, Index size = -1) {
  if (!model.arrays.contains(name)) return {};
  std::vector<Number> list;
  for (const double value : model_array(model, name, size)) {
    if (!(value >= 0 && value < static_cast<double>(end))) {
      refuse("the model's array '{}' holds {}, which is not in its mesh", name, value);
    }
    list.push_back(static_cast<Number>(value));
  }
  return list;
}

/// The solved mesh, before it is raised.
Mesh kept_and_joined(const Mesh& mesh, const CaseMap& map) {
  Mesh solved = mesh;
  if (!map.elements.empty()) {
    solved.elements.clear();
    solved.element_ids.clear();
    for (const Index element : map.elements) {
      std::copy_n(&mesh.elements[element * mesh.width], mesh.width, std::back_inserter(solved.elements));
      solved.element_ids.push_back(mesh.element_id(element));
    }
    solved.elements.shrink_to_fit();
    solved.element_kinds = values_at(mesh.element_kinds, map.elements);
    for (Mesh::Part& part : solved.parts) {
      part.first_element = std::ranges::lower_bound(map.elements, part.first_element) - map.elements.begin();
    }
  }
  for (std::int32_t& node : solved.elements) {
    if (node != Mesh::no_node) node = static_cast<std::int32_t>(map.node_for(node));
  }
  return solved;
}

void join_nodal_fields(Case& solved, const std::vector<std::int32_t>& nodes) {
  merge_joined(nodes, std::span(solved.fixed), [](std::uint8_t& held, std::uint8_t other) { held |= other; });
  solved.forces = of_joined_nodes(solved.forces, nodes, [](double& sum, double& own) { sum += std::exchange(own, 0); });
  solved.prescribed = of_joined_nodes(solved.prescribed, nodes, [](double& value, double own) {
    if (value == 0) value = own;
  });
  for (SampleField* observed : {&solved.observed_displacement, &solved.observed_stress}) {
    *observed = of_joined_nodes(*observed, nodes, [](double& value, double& own) {
      const double moved = std::exchange(own, std::nan(""));
      if (std::isnan(value)) value = moved;
    });
  }
}

Index solved_node_count(const Mesh& mesh, const CaseMap& map) {
  return map.is_raised ? map.solved_mesh(mesh).node_count() : mesh.node_count();
}

}  // namespace

Mesh CaseMap::solved_mesh(const Mesh& mesh) const {
  return is_raised ? quadratic_mesh(kept_and_joined(mesh, *this)) : kept_and_joined(mesh, *this);
}

Case CaseMap::solved_case(const Case& problem) const {
  Case solved = problem;
  solved.mesh = kept_and_joined(problem.mesh, *this);
  if (!elements.empty()) {
    solved.elements_left_out = problem.mesh.element_count() - std::ssize(elements);
    solved.young = of_solved_elements(problem.young, elements, 1);
    solved.pressure = of_solved_elements(problem.pressure, elements, element_sides);
    solved.poisson = values_at(problem.poisson, elements);
    solved.anisotropy = values_at(problem.anisotropy, elements, tensor_entries);
    solved.film = values_at(problem.film, elements, element_sides);
    const ElementLaws& laws = problem.laws;
    solved.laws = {laws.list, values_at(laws.fields, elements, laws.field_count()),
                   values_at(laws.of_element, elements), values_at(laws.moduli, elements)};
  }
  if (!nodes.empty()) join_nodal_fields(solved, nodes);
  solved.constraints = kept_constraints(problem, solved.mesh, nodes);
  if (is_raised) return raised_case(std::move(solved), problem, *this);
  return solved;
}

void CaseMap::expand(std::span<const double> solved, std::span<double> values) const {
  const Index width = std::ssize(solved) / std::ssize(elements);
  std::ranges::fill(values, 0);
  for (Index k = 0; k < std::ssize(elements); ++k) {
    std::copy_n(&solved[k * width], width, &values[elements[k] * width]);
  }
}

Model CaseMap::users_model(Model solved, const Mesh& mesh) const {
  solved.mesh = mesh;
  store_list(solved, "map/elements", elements);
  store_list(solved, "map/nodes", nodes);
  store_list(solved, "map/pins", pins);
  if (is_raised) solved.arrays["map/raised"] = {{1}, {1}};
  for (const char* name : users_element_arrays) {
    if (elements.empty() || !solved.arrays.contains(name)) continue;
    Model::Array all{{mesh.element_count()}, std::vector<double>(mesh.element_count())};
    expand(solved.arrays[name].values, all.values);
    solved.arrays[name] = std::move(all);
  }
  return solved;
}

CaseMap CaseMap::of(const Model& model) {
  const Index node_count = model.mesh.node_count();
  CaseMap map{.elements = stored_list<std::int32_t>(model, "map/elements", model.mesh.element_count()),
              .nodes = stored_list<std::int32_t>(model, "map/nodes", node_count, node_count),
              .is_raised = model.arrays.contains("map/raised")};
  if (map.is_raised) validate(model.mesh, "the model");
  if (std::ranges::adjacent_find(map.elements, std::greater_equal()) != map.elements.end()) {
    refuse("the model's array 'map/elements' is not in ascending order");
  }
  if (model.arrays.contains("map/pins")) {
    map.pins = stored_list<Index>(model, "map/pins", 3 * solved_node_count(model.mesh, map));
  }
  return map;
}

Model CaseMap::solved_model(Model model) const {
  for (const char* name : users_element_arrays) {
    if (elements.empty() || !model.arrays.contains(name)) continue;
    const std::span all = model_array(model, name, model.mesh.element_count());
    model.arrays[name] = {{std::ssize(elements)}, values_at(std::vector(all.begin(), all.end()), elements)};
  }
  model.mesh = solved_mesh(model.mesh);
  return model;
}

std::vector<std::uint8_t> CaseMap::users_supports(const Model& model) const {
  std::vector<std::uint8_t> fixed;
  for (const double held : model_array(model, "reference/fixed", 3 * solved_node_count(model.mesh, *this))) {
    fixed.push_back(held != 0 ? 1 : 0);
  }
  for (const Index pin : pins) fixed[pin] = 0;
  fixed.resize(model.mesh.nodes.size());
  return fixed;
}

}  // namespace fempinn::detail
