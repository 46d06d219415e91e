#include "binding.hpp"

namespace fempinn::python {
namespace {

/// [samples, rows, columns] in float32 or float64, with any strides.
using SampleArray = nb::ndarray<nb::ro, nb::ndim<3>, nb::device::cpu>;

/// The fields that vary by sample, under their names in fempinn.Case.
constexpr std::array<std::pair<const char*, SampleField Case::*>, 9> sample_fields{
    {{"young", &Case::young},
     {"displacement", &Case::prescribed},
     {"forces", &Case::forces},
     {"quadratic_forces", &Case::quadratic_forces},
     {"pressure", &Case::pressure},
     {"temperature", &Case::temperature},
     {"inputs", &Case::inputs},
     {"observed_displacement", &Case::observed_displacement},
     {"observed_stress", &Case::observed_stress}}};

template <class T>
std::vector<T> to_vector(const std::optional<Dense<T>>& array) {
  return array ? std::vector<T>(array->data(), array->data() + array->size()) : std::vector<T>();
}

template <class T>
SampleField field_viewing(const SampleArray& array) {
  const auto extent = [&](int axis) { return static_cast<Index>(array.shape(axis)); };
  return {extent(0), extent(1) * extent(2),
          [array, rows = extent(1), columns = extent(2)](Index sample, std::span<double> values) {
            const T* first = static_cast<const T*>(array.data()) + sample * array.stride(0);
            for (Index row = 0; row < rows; ++row) {
              for (Index column = 0; column < columns; ++column) {
                values[row * columns + column] = first[row * array.stride(1) + column * array.stride(2)];
              }
            }
          }};
}

/// Returns the mesh, and the notes on how its table was understood.
std::pair<Mesh, std::vector<std::string>> mesh_of_arrays(const Dense<double>& nodes, const Dense<double>& table,
                                                         std::optional<int> index_base,
                                                         const std::optional<Dense<std::int64_t>>& node_ids,
                                                         const std::optional<Dense<std::int64_t>>& element_ids,
                                                         const std::vector<std::string>& element_kinds,
                                                         bool is_from_meshio) {
  Mesh mesh{.nodes = to_vector<double>(nodes), .node_ids = to_vector(node_ids), .element_ids = to_vector(element_ids)};
  for (const std::string& kind : element_kinds) {
    Settings parsed;
    parsed.set("element", kind);
    mesh.element_kinds.push_back(*parsed.element);
  }
  std::vector<std::string> notes;
  host::set_elements(
      mesh, {{table.data(), table.size()}, static_cast<Index>(table.shape(1)), index_base, is_from_meshio}, notes);
  return {std::move(mesh), std::move(notes)};
}

NamedArrays arrays_of_mesh(const Mesh& mesh) {
  NamedArrays arrays{{"nodes", to_array(mesh.nodes, {mesh.node_count(), 3})},
                     {"elements", to_array(mesh.elements, {mesh.element_count(), mesh.width})}};
  if (!mesh.node_ids.empty()) arrays["node_ids"] = to_array(mesh.node_ids, {mesh.node_count()});
  if (!mesh.element_ids.empty()) arrays["element_ids"] = to_array(mesh.element_ids, {mesh.element_count()});
  return arrays;
}

std::vector<std::string> kinds_of_mesh(const Mesh& mesh) {
  std::vector<std::string> names;
  names.reserve(mesh.element_kinds.size());
  for (const ElementKind kind : mesh.element_kinds) names.emplace_back(name_of(kind));
  return names;
}

Mesh slab_of_arrays(const Dense<double>& nodes, const Dense<double>& table, int index_base, double thickness,
                    const std::optional<Dense<std::int64_t>>& node_ids,
                    const std::optional<Dense<std::int64_t>>& element_ids) {
  return host::slab_of_table(
      {.nodes = to_vector<double>(nodes), .node_ids = to_vector(node_ids), .element_ids = to_vector(element_ids)},
      {table.data(), table.size()}, static_cast<Index>(table.shape(1)), index_base, thickness);
}

/// The laws and the constraints of a case that has any, which Python has no arrays for.
std::optional<Case> physics_of(const Case& problem) {
  if (problem.heat || !problem.earlier_steps.empty() || problem.increments > 1) {
    throw Error(Failure::input, problem.name +
                                    " has several steps or increments, or heat to solve first, which a fempinn.Case "
                                    "cannot hold; give its path to fempinn.solve");
  }
  if (!problem.laws && problem.constraints.empty()) return std::nullopt;
  Case physics{.mesh = problem.mesh,
               .fixed = problem.fixed,
               .unknown = problem.unknown,
               .laws = problem.laws,
               .constraints = problem.constraints,
               .initial_temperature = problem.initial_temperature,
               .plane = problem.plane,
               .anisotropy = problem.anisotropy};
  if (!problem.laws) return physics;
  physics.young = SampleField(problem.laws.moduli);
  physics.poisson = problem.poisson;
  physics.material = problem.material;
  return physics;
}

/// The samples stay in their arrays. `constants` may have "poisson", "film", and the fields of the law "elasticity" or
/// "conductivity_tensor".
Case case_of_arrays(const Mesh& mesh, const std::map<std::string, SampleArray>& fields,
                    const std::map<std::string, Dense<double>>& constants,
                    const std::optional<Dense<std::uint8_t>>& fixed, const std::string& material, bool is_scalar,
                    int plane, const Case* physics, const SettingTexts& settings) {
  Case problem = physics ? *physics : Case();
  problem.mesh = mesh;
  problem.fixed = to_vector(fixed);
  problem.unknown = is_scalar ? Unknown::scalar : Unknown::displacement;
  problem.plane = static_cast<Plane>(plane);
  if (!problem.laws) problem.material = Material::named(material);
  for (const auto& [name, array] : constants) {
    if (name == "poisson") problem.poisson = to_vector<double>(array);
    if (name == "film") problem.film = to_vector<double>(array);
    if (name == "elasticity") problem.laws = {{laws::AnisotropicElasticity{}}, to_vector<double>(array)};
    if (name == "conductivity_tensor") problem.laws = {{laws::Conduction{}}, to_vector<double>(array)};
  }
  for (const auto& [name, member] : sample_fields) {
    const auto field = fields.find(name);
    if (field == fields.end()) continue;
    const bool is_single = field->second.dtype() == nb::dtype<float>();
    problem.*member = is_single ? field_viewing<float>(field->second) : field_viewing<double>(field->second);
  }
  if (problem.prescribed && fixed) host::keep_prescribed_at_supports(problem);
  for (const auto& [name, text] : settings) problem.settings.set(name, text);
  return problem;
}

/// Fields come as [samples, values].
NamedArrays arrays_of_case(const Case& problem) {
  NamedArrays arrays;
  for (const auto& [name, member] : sample_fields) {
    const SampleField& field = problem.*member;
    if (!field) continue;
    host::require_memory(8.0 * field.samples() * field.size(), problem.name + ": " + name);
    std::vector<double> values(field.samples() * field.size());
    for (Index sample = 0; sample < field.samples(); ++sample) {
      field.read(sample, std::span(values).subspan(sample * field.size(), field.size()));
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    arrays[name] = to_array(std::move(values), {field.samples(), field.size()});
  }
  if (!problem.film.empty()) arrays["film"] = to_array(problem.film, {problem.mesh.element_count(), 6});
  if (problem.young && !problem.laws && problem.unknown != Unknown::scalar)
    arrays["poisson"] = to_array(problem.poisson, {std::ssize(problem.poisson)});
  if (!problem.fixed.empty()) arrays["fixed"] = to_array(problem.fixed, {problem.mesh.node_count(), 3});
  return arrays;
}

Case example_with(const std::string& name, std::optional<std::array<Index, 3>> cells, std::optional<Index> samples,
                  std::optional<double> contrast, std::uint64_t seed) {
  const ExampleOptions usual = usual_example_options(name);
  return example_case(
      name, {cells.value_or(usual.cells), samples.value_or(usual.samples), contrast.value_or(usual.contrast), seed});
}

std::vector<nb::str> notes_of(const Case& problem) {
  std::vector<nb::str> notes(problem.notes.size());
  std::transform(problem.notes.begin(), problem.notes.end(), notes.begin(), to_text);
  return notes;
}

}  // namespace

void bind_cases(nb::module_& module) {
  using Released = nb::call_guard<ReleasedGil>;
  nb::class_<Mesh>(module, "Mesh")
      .def_ro("index_base", &Mesh::index_base)
      .def("arrays", arrays_of_mesh)
      .def("element_kinds", kinds_of_mesh);
  module.def("make_mesh", mesh_of_arrays, "nodes"_a, "elements"_a, "index_base"_a.none(), "node_ids"_a.none(),
             "element_ids"_a.none(), "element_kinds"_a, "is_from_meshio"_a, Released());
  module.def("make_slab", slab_of_arrays, "nodes"_a, "elements"_a, "index_base"_a, "thickness"_a, "node_ids"_a.none(),
             "element_ids"_a.none(), Released());
  module.def("meshio_cells", host::meshio_cells);
  module.def("most_selections", host::most_selections);

  nb::class_<Case>(module, "Case")
      .def_ro("mesh", &Case::mesh, nb::rv_policy::copy)
      .def("material",
           [](const Case& problem) { return problem.material && !problem.laws ? problem.material->name() : "linear"; })
      .def("is_scalar", [](const Case& problem) { return problem.unknown == Unknown::scalar; })
      .def("has_laws", [](const Case& problem) { return static_cast<bool>(problem.laws); })
      .def("has_constraints", [](const Case& problem) { return !problem.constraints.empty(); })
      .def("has_large_deformation", [](const Case& problem) { return problem.material.has_value(); })
      .def("plane", [](const Case& problem) { return static_cast<int>(problem.plane); })
      .def("has_thermal_strain", host::has_thermal_strain)
      .def("has_host_laws", host::has_host_laws)
      .def("physics", physics_of)
      .def("settings", [](const Case& problem) { return problem.settings.chosen(); })
      .def("notes", notes_of)
      .def(
          "validate", [](const Case& problem) { validate(problem); }, Released())
      .def("arrays", arrays_of_case);
  module.def("make_case", case_of_arrays, "mesh"_a, "fields"_a, "constants"_a, "fixed"_a.none(), "material"_a,
             "is_scalar"_a, "plane"_a, "physics"_a.none(), "settings"_a);
  using Sets = std::map<std::string, std::vector<std::int32_t>>;
  nb::class_<ProblemText>(module, "ProblemText")
      .def(nb::init<std::string, std::optional<Mesh>, Sets, Sets, bool, std::vector<std::string>, std::vector<Image>>(),
           "text"_a, "mesh"_a.none(), "node_sets"_a, "element_sets"_a, "is_slab"_a, "surfaces"_a, "images"_a);
  module.def("case_of_text", make_case, Released());
  module.def("example_case", example_with, "name"_a, "cells"_a.none(), "samples"_a.none(), "contrast"_a.none(),
             "seed"_a, Released());
  module.def(
      "read_case", [](const std::filesystem::path& path, bool external) { return read_case(path, {external}); },
      Released());
  module.def("write_case", [](const Case& problem, const std::filesystem::path& path) {
    return notes_of_writing([&](const Observer& observer) { write_case(problem, path, observer); });
  });
}

}  // namespace fempinn::python
