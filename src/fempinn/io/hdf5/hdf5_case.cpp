#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fempinn/case/mirrored_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/case_file.hpp>
#include <fempinn/io/case_reading.hpp>
#include <fempinn/io/hdf5/case_group.hpp>
#include <fempinn/io/hdf5/stored_mesh.hpp>
#include <fempinn/io/hdf5/stored_physics.hpp>
#include <fempinn/io/hdf5/stored_settings.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/physics/laws/anisotropic_elasticity.hpp>
#include <fempinn/physics/laws/conduction.hpp>

namespace fempinn::detail {
namespace {

/// The root, or the one struct that holds the case where MATLAB saved it without '-struct'.
Hdf5Object case_root(const Hdf5Object& file) {
  std::vector<CaseEntry> entries = case_entries(file);
  std::erase_if(entries, [](const CaseEntry& entry) { return entry.is_attribute; });
  const bool wrapped = entries.size() == 1 && entries[0].object.is_group() && entries[0].object.has_member("mesh");
  return wrapped ? entries[0].object : file;
}

class Hdf5CaseReader {
 public:
  Hdf5CaseReader(const Hdf5Object& root, int format_version) : habits_{.format_version = format_version} {
    const CaseGroup top(
        root,
        {{"mesh", "material", "supports", "loads", "inputs", "observations", "settings", "laws", "constraints"},
         {"index_base", "plane"}},
        problem_.notes);
    if (!top.find("mesh")) refuse("{}: /mesh/nodes and /mesh/elements are missing", root.place());
    problem_.mesh = read_stored_mesh(top.require("mesh"), top.find("index_base"), habits_, problem_.notes);
    if (const auto plane = top.find("plane")) problem_.plane = plane_named(plane->text(), plane->place());
    if (const auto group = top.find("laws")) problem_.laws = read_stored_laws(*group);
    if (const auto group = top.find("constraints"))
      problem_.constraints = read_stored_constraints(*group, problem_.mesh);
    if (const auto group = top.find("material")) read_material(*group);
    if (const auto group = top.find("supports")) read_supports(*group);
    if (const auto group = top.find("loads")) read_loads(*group);
    if (const auto group = top.find("observations")) read_observations(*group);
    if (const auto dataset = top.find("inputs")) read_inputs(*dataset);
    for (const StoredArray& array : unwritten_) {
      if (!stored_samples_.contains(array.extent(0))) array.dataset().require_stored();
    }
    // A case with several kinds of load may give some samples only one of them.
    const std::array loads{bool(problem_.forces), bool(problem_.pressure), bool(problem_.prescribed)};
    const bool may_skip_samples = std::count(loads.begin(), loads.end(), true) > 1;
    for (const StoredArray& array : fields_) array.check_written(may_skip_samples, problem_.notes);
    // This reads every sample, which is of no use if `validate` is going to refuse their numbers.
    if (problem_.prescribed && stored_samples_.size() <= 1) {
      problem_.prescribed = at_fixed_only(problem_.prescribed, problem_.fixed, problem_.notes);
    }
    if (const auto group = top.find("settings")) problem_.settings = read_stored_settings(*group);
    for (const SettingDescription& setting : describe_settings()) {
      if (!root.attribute(setting.name)) continue;
      problem_.notes.push_back(
          fmt::format("the root's attribute {} is not used: settings belong to /settings", setting.name));
    }
  }

  Case take() { return std::move(problem_); }

 private:
  StoredArray array(const Hdf5Object& dataset, const ArrayForm& form) {
    return {dataset, form, habits_, problem_.notes};
  }

  /// A dataset may leave any number of values at its fill value if it stores 8 bytes for each sample. Except for
  /// /inputs, it may also have as many samples as another dataset really holds.
  SampleField field(const StoredArray& array) {
    const Index samples = array.extent(0);
    check_sample_count(samples, array.extent(1) * array.extent(2), array.dataset().place());
    if (samples > 1 && array.dataset().is_stored(samples)) {
      stored_samples_.insert(samples);
    } else if (samples > 1) {
      unwritten_.push_back(array);
    }
    fields_.push_back(array);
    return array.field();
  }

  SampleField nodal_field(const Hdf5Object& dataset, Index components) {
    const Index nodes = problem_.mesh.node_count();
    const std::string description = fmt::format("[N, {0}] or [S, N, {0}], with N = {1} nodes", components, nodes);
    return field(array(dataset, {{ArrayForm::any, nodes, components}, description}));
  }

  SampleField element_field(const Hdf5Object& dataset, Index samples, const char* shapes) {
    const Index elements = problem_.mesh.element_count();
    if (dataset.shape().size() == 1) return SampleField(std::vector<double>(elements, dataset.numbers()[0]));
    return field(array(dataset, {{samples, elements, 1}, fmt::format("{}, with E = {} elements", shapes, elements)}));
  }

  bool is_scalar() const { return problem_.unknown == Unknown::scalar; }
  Index axes() const { return is_scalar() ? 1 : 3; }

  /// One row for all elements, or one for each.
  std::vector<double> element_rows(const Hdf5Object& dataset, Index width, const char* shapes) const {
    std::vector<double> values = dataset.numbers();
    const bool has_rows = std::ssize(values) == width * problem_.mesh.element_count() &&
                          dataset.shape()[0] == problem_.mesh.element_count();
    if (std::ssize(values) != width && !has_rows) {
      refuse("{} has the shape {}; expected {}, with E = {} elements", dataset.place(), dataset.shape().text(), shapes,
             problem_.mesh.element_count());
    }
    return values;
  }

  void read_elasticity(const Hdf5Object& dataset) {
    const std::vector<double> values = element_rows(dataset, 36, "[6, 6] or [E, 6, 6]");
    problem_.laws = {{laws::AnisotropicElasticity{}}};
    for (std::size_t k = 0; k < values.size(); ++k) {
      const double* matrix = &values[k - k % 36];
      const std::size_t i = k % 36 / 6, j = k % 6;
      if (j >= i) problem_.laws.fields.push_back(values[k]);
      if (std::abs(values[k] - matrix[6 * j + i]) > 1e-6 * std::abs(matrix[0]))
        refuse("{} is not symmetric", dataset.place());
    }
  }

  void read_material(const Hdf5Object& group) {
    const CaseGroup material(
        group, {{"young", "poisson", "elasticity", "conductivity", "conductivity_tensor"}, {"model"}}, problem_.notes);
    if (const auto model = material.find("model")) problem_.material = Material::named(model->text(), model->place());
    // A solid's conductivity has no use without a temperature.
    const bool is_solid = material.find("young") || material.find("poisson") || material.find("elasticity");
    if (!is_solid && (material.find("conductivity") || material.find("conductivity_tensor")))
      problem_.unknown = Unknown::scalar;
    if (const auto tensor = material.find(is_scalar() ? "conductivity_tensor" : "elasticity")) {
      if (problem_.laws || problem_.material || material.find("poisson"))
        refuse("{} takes the place of laws, a model and Poisson's ratio", tensor->place());
      is_scalar() ? void(problem_.laws = {{laws::Conduction{}}, element_rows(*tensor, 6, "[6] or [E, 6]")})
                  : read_elasticity(*tensor);
    }
    const char* modulus = is_scalar() ? "conductivity" : "young";
    if (problem_.laws && !material.find(modulus)) return;
    problem_.young = element_field(material.require(modulus), ArrayForm::any, "one value, [E] or [S, E]");
    if (problem_.laws || is_scalar()) return;
    problem_.poisson.resize(problem_.mesh.element_count());
    element_field(material.require("poisson"), 1, "one value or [E]").read(0, problem_.poisson);
  }

  void read_supports(const Hdf5Object& group) {
    const char* values = is_scalar() ? "temperature" : "displacement";
    const CaseGroup supports(group, {.members = {"fixed", values}, .closed = true}, problem_.notes);
    if (!supports.find("fixed") && !supports.find(values)) return;
    const Hdf5Object fixed = supports.require("fixed");
    const Index nodes = problem_.mesh.node_count();
    for (const double flag :
         array(fixed, {{1, nodes, axes()}, fmt::format("[N, {}], with N = {} nodes", axes(), nodes)}).values()) {
      if (std::isnan(flag)) {
        refuse("{} is NaN at node {}", fixed.place(), problem_.mesh.node_name(std::ssize(problem_.fixed) / axes()));
      }
      problem_.fixed.push_back(flag != 0 ? 1 : 0);
    }
    if (const auto given = supports.find(values)) problem_.prescribed = nodal_field(*given, axes());
  }

  void read_loads(const Hdf5Object& group) {
    std::vector<std::string> members{"forces", "quadratic_forces", "pressure", "temperature", "initial_temperature"};
    if (is_scalar()) members = {"heat", "film", "initial_temperature"};
    const CaseGroup loads(group, {.members = members, .closed = true}, problem_.notes);
    if (const auto heat = loads.find("heat")) problem_.forces = nodal_field(*heat, 1);
    if (const auto film = loads.find("film")) {
      problem_.film = array(*film, {{1, problem_.mesh.element_count(), element_sides}, "[E, 6]"}).values();
    }
    if (const auto temperature = loads.find("temperature")) problem_.temperature = nodal_field(*temperature, 1);
    if (const auto initial = loads.find("initial_temperature")) problem_.initial_temperature = initial->numbers();
    if (const auto forces = loads.find("forces")) problem_.forces = nodal_field(*forces, 3);
    if (const auto forces = loads.find("quadratic_forces")) {
      const Index samples = forces->shape().rank() > 2 ? ArrayForm::any : 1;
      problem_.quadratic_forces = field(array(*forces, {{samples, ArrayForm::any, 3}, "[Q, 3] or [S, Q, 3]"}));
    }
    if (const auto pressure = loads.find("pressure")) {
      const Index elements = problem_.mesh.element_count();
      const std::string description = fmt::format("[E, 6] or [S, E, 6], with E = {} elements", elements);
      problem_.pressure = field(array(*pressure, {{ArrayForm::any, elements, element_sides}, description}));
    }
  }

  void read_observations(const Hdf5Object& group) {
    std::vector<std::string> members{"displacement", "stress"};
    if (is_scalar()) members = {"temperature"};
    const CaseGroup observations(group, {.members = members, .closed = true}, problem_.notes);
    if (const auto dataset = observations.find("temperature"))
      problem_.observed_displacement = nodal_field(*dataset, 1);
    if (const auto dataset = observations.find("displacement"))
      problem_.observed_displacement = nodal_field(*dataset, 3);
    if (const auto dataset = observations.find("stress")) problem_.observed_stress = nodal_field(*dataset, 6);
  }

  void read_inputs(const Hdf5Object& dataset) {
    const Index nodes = problem_.mesh.node_count();
    const std::string description = fmt::format("[S, C, N] or [S, C, 1, N], with N = {} nodes", nodes);
    const StoredArray inputs = array(dataset, {{ArrayForm::any, ArrayForm::any, nodes}, description});
    if (inputs.extent(1) > limits::input_channels) {
      refuse("{} has {} channels, and the limit is {}", dataset.place(), inputs.extent(1), limits::input_channels);
    }
    if (!dataset.is_stored(inputs.extent(0))) dataset.require_stored();
    problem_.inputs = field(inputs);
  }

  Case problem_;
  AxisHabits habits_;
  std::set<Index> stored_samples_;
  std::vector<StoredArray> fields_;
  std::vector<StoredArray> unwritten_;
};

}  // namespace

SampleField at_fixed_only(const SampleField& given, const std::vector<std::uint8_t>& fixed,
                          std::vector<std::string>& notes) {
  bool any_fixed = false, any_free = false;
  std::vector<double> values(given.size());
  for (Index sample = 0; sample < given.samples(); ++sample) {
    given.read(sample, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] != 0 && !std::isnan(values[i])) (fixed[i] ? any_fixed : any_free) = true;
    }
  }
  if (any_fixed && any_free) notes.emplace_back("/supports/displacement is used only where /supports/fixed is set");
  return {given.samples(), given.size(), [given, fixed, any_fixed](Index sample, std::span<double> out) {
            given.read(sample, out);
            for (std::size_t i = 0; i < out.size(); ++i) {
              if (!fixed[i] && (any_fixed || std::isnan(out[i]))) out[i] = 0;
            }
          }};
}

Case read_hdf5_case(const std::filesystem::path& path, const ReadOptions& options) {
  const Hdf5Object file = Hdf5Object::open(
      path, options,
      path.extension() == ".mat" ? "; in MATLAB, save it with the option -v7.3"
                                 : ", and its name is not that of a deck (.inp) or a problem file (.toml)");
  const int format_version = check_format_version(file);
  if (file.has_member("samples") && file.has_member("internal_force") && !file.has_member("loads")) {
    refuse("{} is a results file, but a case is needed here", path.string());
  }
  Case problem = Hdf5CaseReader(case_root(file), format_version).take();
  reorder_mirrored(problem);
  problem.name = path.string();
  problem.sources = file.external_files();
  if (problem.samples() > 1) problem.reading_bytes = file.expansion_bytes();  // One sample is in memory by now.
  return problem;
}

}  // namespace fempinn::detail
