#include <fempinn/api/c_fields.hpp>

#include <algorithm>

#include <fempinn/api/c_status.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

CFields::CFields(const Mesh& mesh, const Kind& kind)
    : mesh_(&mesh),
      noun_(kind.is_solver ? "case" : "model"),
      no_result_(kind.is_solver ? "nothing was solved, or the solve failed"
                                : "nothing was predicted, or the prediction failed"),
      centroids_(centroids(mesh)) {
  const Index nodes = mesh.node_count(), elements = mesh.element_count(), unknowns = kind.is_scalar ? nodes : 3 * nodes;
  const bool is_solid = !kind.is_scalar, has_displacement = kind.is_elastic && is_solid;
  const auto only_if = [](bool condition, Index count) { return condition ? count : 0; };
  const auto found = [&](int id, const char* name, bool is_given) {
    const auto is_named = [&](const auto& row) {
      return std::ranges::equal(std::string_view(row.name), std::string_view(name), [](char lower, char upper) {
        return lower == (upper == '_' ? '_' : upper - 'A' + 'a');
      });
    };
    const auto* field = std::find_if(result_fields.begin(), result_fields.end(), is_named);
    if (field != result_fields.end())
      return Field{id, name, only_if(is_given, field->shape(nodes, elements).size()), field};
    return Field{id, name, only_if(is_given, 1), nullptr,
                 std::find_if(result_figures.begin(), result_figures.end(), is_named)};
  };
  fields_ = {{FEMPINN_YOUNG, "YOUNG", only_if(kind.takes_moduli, elements)},
             {FEMPINN_FORCES, "FORCES", unknowns},
             {FEMPINN_PRESCRIBED, "PRESCRIBED", only_if(kind.is_elastic, unknowns)},
             {FEMPINN_INPUTS, "INPUTS", kind.input_channels * nodes},
             {FEMPINN_GUESS, "GUESS", only_if(kind.is_solver, unknowns)},
             found(FEMPINN_DISPLACEMENT, "DISPLACEMENT", has_displacement),
             found(FEMPINN_REACTION, "REACTION", has_displacement),
             found(FEMPINN_INTERNAL_FORCE, "INTERNAL_FORCE", is_solid),
             found(FEMPINN_STRESS, "STRESS", is_solid),
             found(FEMPINN_VON_MISES, "VON_MISES", is_solid),
             found(FEMPINN_ERROR_DENSITY, "ERROR_DENSITY", kind.is_elastic),
             found(FEMPINN_ERROR_BOUND, "ERROR_BOUND", kind.is_elastic && kind.is_linear),
             found(FEMPINN_ERROR_ESTIMATE, "ERROR_ESTIMATE", kind.is_elastic && !kind.is_linear),
             found(FEMPINN_ELEMENT_STRESS, "ELEMENT_STRESS", has_displacement),
             found(FEMPINN_ELEMENT_ENERGY, "ELEMENT_ENERGY", has_displacement),
             found(FEMPINN_DISCRETIZATION_ESTIMATE, "DISCRETIZATION_ESTIMATE", has_displacement),
             found(FEMPINN_TEMPERATURE, "TEMPERATURE", kind.is_scalar),
             found(FEMPINN_HEAT_FLUX, "HEAT_FLUX", kind.is_scalar),
             found(FEMPINN_HEAT_REACTION, "HEAT_REACTION", kind.is_scalar),
             {FEMPINN_NODES, "NODES", 3 * nodes},
             {FEMPINN_CENTROIDS, "CENTROIDS", 3 * elements}};
  for (int id = FEMPINN_YOUNG; id <= FEMPINN_GUESS; ++id) given_[id - FEMPINN_YOUNG].reserve(count(id));
}

const CFields::Field& CFields::find(int id) const {
  const auto found = std::ranges::find(fields_, id, &Field::id);
  if (found == fields_.end()) refuse("{} is not a field", id);
  return *found;
}

void CFields::check(const Field& field, const double* values, Index count) const {
  if (field.count == 0) refuse("this {} has no FEMPINN_{}", noun_, field.name);
  if (count != field.count)
    refuse("FEMPINN_{} has {} values in this {}, not {}", field.name, field.count, noun_, count);
  not_null(values, "the array");
}

void CFields::set(int id, const double* values, Index count) {
  const Field& field = find(id);
  if (id > FEMPINN_GUESS) refuse("FEMPINN_{} is a field to get, and not to set", field.name);
  if (count != 0) check(field, values, count);
  given_[id - FEMPINN_YOUNG].assign(values, values + count);
}

void CFields::get(int id, double* values, Index count) const {
  const Field& field = find(id);
  check(field, values, count);
  if (id <= FEMPINN_GUESS) refuse("FEMPINN_{} is a field to set, and not to get", field.name);
  std::span<const double> own = id == FEMPINN_NODES ? mesh_->nodes : centroids_;
  if (id < FEMPINN_NODES) {
    if (!result) refuse("there is no FEMPINN_{}: {}", field.name, no_result_);
    const std::optional<double>* figure = field.field ? nullptr : &(result->*field.figure->view);
    own = field.field ? result->*field.field->view : *figure ? std::span(&**figure, 1) : std::span<const double>();
  }
  if (own.empty())
    refuse("there is no FEMPINN_{}: the {}'s law or its setting 'fields' leaves it out", field.name, noun_);
  std::ranges::copy(own, values);
}

SampleData CFields::sample() const {
  const auto& [young, forces, prescribed, inputs, guess] = given_;
  return {.young = young, .forces = forces, .prescribed = prescribed, .inputs = inputs, .guess = guess};
}

}  // namespace fempinn::detail
