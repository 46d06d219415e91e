#include <fempinn/io/case_file.hpp>

#include <algorithm>

#include <fempinn/case/case_fields.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/io/abaqus/deck.hpp>
#include <fempinn/io/case_reading.hpp>
#include <fempinn/io/hdf5/stored_mesh.hpp>
#include <fempinn/io/hdf5/stored_physics.hpp>
#include <fempinn/io/hdf5/stored_settings.hpp>
#include <fempinn/io/problem/problem_file.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn {
namespace {

using detail::Hdf5Object;

enum class SampleAxis { where_needed, always };

void write_case_field(const Hdf5Object& root, const char* path, const SampleField& field, const Shape& shape,
                      SampleAxis axis) {
  if (!field) return;
  std::vector<double> values(field.size());
  if (!field.varies() && axis == SampleAxis::where_needed) {
    field.read(0, values);
    root.add_dataset(path, shape, values.data());
    return;
  }
  const Hdf5Object series = root.add_series(path, shape, detail::Hdf5Values::Type::float64);
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, values);
    series.append(1, values.data());
  }
}

/// A family or an example can be far larger than any disk, and checking its samples alone would take hours.
void check_room_for(const Case& problem, const std::filesystem::path& path) {
  double values = 0;
  for (const detail::CaseField& named : detail::case_fields) {
    const SampleField& field = problem.*named.member;
    values += static_cast<double>(field.samples()) * static_cast<double>(field.size());
  }
  if (values <= detail::limits::free_items) return;
  std::error_code unknown;  // The space is then the largest number.
  const std::uintmax_t free = std::filesystem::space(std::filesystem::absolute(path).parent_path(), unknown).available;
  if (sizeof(double) * values <= static_cast<double>(free)) return;
  detail::refuse("{} would take {}, but its disk has only {} free", path.string(),
                 detail::bytes_text(static_cast<std::size_t>(sizeof(double) * values)), detail::bytes_text(free));
}

void write_scalar_datasets(const Hdf5Object& root, const Case& problem) {
  using enum SampleAxis;
  const Index nodes = problem.mesh.node_count(), elements = problem.mesh.element_count();
  std::vector<std::uint8_t> fixed(nodes);
  for (Index node = 0; node < nodes; ++node) fixed[node] = problem.fixed[3 * node];
  root.add_dataset("supports/fixed", {nodes}, fixed.data());
  write_case_field(root, "material/conductivity", detail::given_young(problem), {elements}, where_needed);
  write_case_field(root, "supports/temperature", detail::first_axis_of(problem.prescribed), {nodes}, where_needed);
  write_case_field(root, "loads/heat", detail::first_axis_of(problem.forces), {nodes}, where_needed);
  write_case_field(root, "observations/temperature", detail::first_axis_of(problem.observed_displacement), {nodes},
                   always);
  if (!problem.film.empty()) root.add_dataset("loads/film", {elements, detail::element_sides}, problem.film.data());
}

void write_case_datasets(const Hdf5Object& root, const Case& problem) {
  using enum SampleAxis;
  const Index nodes = problem.mesh.node_count(), elements = problem.mesh.element_count();
  detail::write_stored_mesh(root, problem.mesh);
  detail::write_stored_settings(root.add_group("settings"), problem.settings);
  if (!detail::further_physics(problem).empty() || !problem.settings.load_factors.empty()) {
    root.set_attribute("format_version", &detail::second_format_version);
  }
  if (problem.plane != Plane::none) root.set_attribute("plane", detail::name_of_plane(problem.plane));
  detail::write_stored_laws(root, problem.laws);
  detail::write_stored_constraints(root, problem.constraints);
  if (!problem.initial_temperature.empty())
    root.add_dataset("loads/initial_temperature", {nodes}, problem.initial_temperature.data());
  if (problem.unknown == Unknown::scalar) return write_scalar_datasets(root, problem);

  if (problem.young && !problem.laws) {
    const std::vector<double>& poisson = problem.poisson;
    const bool uniform = std::count(poisson.begin(), poisson.end(), poisson[0]) == elements;
    root.add_dataset("material/poisson", uniform ? Shape{} : Shape{elements}, poisson.data());
    if (problem.material) root.member("material").set_attribute("model", problem.material->name());
  }
  if (!problem.fixed.empty()) root.add_dataset("supports/fixed", {nodes, 3}, problem.fixed.data());

  // Readers other than fempinn count on the forces, which only a prediction from /inputs can do without.
  const SampleField no_forces =
      problem.prescribed || problem.pressure ? SampleField(std::vector<double>(3 * nodes)) : SampleField();
  write_case_field(root, "material/young", detail::given_young(problem), {elements}, where_needed);
  write_case_field(root, "supports/displacement", problem.prescribed, {nodes, 3}, where_needed);
  write_case_field(root, "loads/forces", problem.forces ? problem.forces : no_forces, {nodes, 3}, where_needed);
  write_case_field(root, "loads/quadratic_forces", problem.quadratic_forces, {problem.quadratic_forces.size() / 3, 3},
                   where_needed);
  write_case_field(root, "loads/pressure", problem.pressure, {elements, detail::element_sides}, where_needed);
  write_case_field(root, "loads/temperature", problem.temperature, {nodes}, where_needed);
  write_case_field(root, "inputs", problem.inputs, {problem.inputs.size() / nodes, nodes}, always);
  write_case_field(root, "observations/displacement", problem.observed_displacement, {nodes, 3}, always);
  write_case_field(root, "observations/stress", problem.observed_stress, {nodes, 6}, always);
}

}  // namespace

void detail::check_hdf5_name(const std::filesystem::path& path) {
  const std::string extension = canonical_name(path.extension().string());
  for (const char* other : {".inp", ".toml", ".msh", ".vtu", ".pvd"}) {
    if (extension == other) refuse("{} would be an HDF5 file, so its name must not end in {}", path.string(), other);
  }
}

Case read_case(const std::filesystem::path& path, const ReadOptions& options) {
  const detail::DefaultFloatEnvironment environment;
  const std::string extension = detail::canonical_name(path.extension().string());
  if (extension == ".msh") {
    detail::refuse(
        "{} holds only a mesh. Give a problem file (.toml) that has mesh = \"{}\", a material, supports and loads",
        path.string(), path.filename().string());
  }
  Case problem = extension == ".inp"    ? detail::read_deck(path)
                 : extension == ".toml" ? detail::read_problem(path)
                                        : detail::read_hdf5_case(path, options);
  problem.sources.push_back(path.string());
  detail::prepare(problem);
  return problem;
}

Case make_case(ProblemText given) {
  const detail::DefaultFloatEnvironment environment;
  return detail::parse_problem(std::move(given));
}

void write_case(const Case& problem, const std::filesystem::path& path, const Observer& observer) {
  if (!detail::is_prepared(problem)) {
    Case prepared = problem;
    detail::prepare(prepared);
    return write_case(prepared, path, observer);
  }
  if (problem.heat || !problem.earlier_steps.empty() || problem.increments > 1) {
    detail::refuse(
        "{} has several steps or increments, or heat to solve first, which a case file cannot hold; solve it as it is",
        problem.name);
  }
  detail::check_hdf5_name(path);
  detail::StagedFile staged(path);
  check_room_for(problem, path);
  validate(problem);
  {
    Hdf5Object root = Hdf5Object::create(staged.path(), path.string());
    root.set_compression(problem.settings.compress);
    write_case_datasets(root, problem);
    root.flush();
  }
  staged.commit(observer);
}

}  // namespace fempinn
