#include <fempinn/homogenize/periodic_cell.hpp>

#include <set>

#include <fempinn/api/device.hpp>
#include <fempinn/api/planner.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/core/thread_pool.hpp>
#include <fempinn/homogenize/cell_file.hpp>
#include <fempinn/homogenize/mesh_cell.hpp>
#include <fempinn/io/case_file.hpp>
#include <fempinn/io/problem/image_cases.hpp>
#include <fempinn/io/problem/problem_file.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn {
namespace {

using namespace detail;

bool is_problem_file(const std::filesystem::path& path) { return canonical_name(path.extension().string()) == ".toml"; }

/// Gives every rank the tensor that one of them has.
void share_tensor(Ranks& ranks, bool is_own, EffectiveTensor& tensor) {
  const auto share = [&](std::vector<double>& values) {
    auto size = static_cast<double>(values.size());
    ranks.sum({&size, 1});
    values.resize(static_cast<std::size_t>(size));
    ranks.sum(values);
  };
  std::vector<double> figures;
  if (is_own) figures = {tensor.gap, static_cast<double>(tensor.size), static_cast<double>(tensor.iterations)};
  for (const EffectiveTensor::Phase& phase : tensor.phases) figures.push_back(phase.fraction);
  for (std::vector<double>* values :
       {&figures, &tensor.value, &tensor.lower, &tensor.upper, &tensor.young, &tensor.poisson, &tensor.shear})
    share(*values);
  tensor.gap = figures[0];
  tensor.size = static_cast<int>(figures[1]);
  tensor.iterations = static_cast<int>(figures[2]);
  tensor.phases.resize(figures.size() - 3);
  for (std::size_t k = 0; k < tensor.phases.size(); ++k) {
    tensor.phases[k].fraction = figures[3 + k];
    share(tensor.phases[k].strain);
    share(tensor.phases[k].stress);
  }
}

}  // namespace

struct PeriodicCell::State {
  /// Takes out of a problem file what a cell has no use for. Its own periodicity would contradict the loads'.
  void open_problem(ProblemText given) {
    if (const TomlValue* table = file.find("parameters")) refuse_at(table->place, "homogenize takes no [parameters]");
    for (TomlValue& item : file.items) {
      if (item.key == "constraint")
        std::erase_if(item.items, [](const TomlValue& table) { return table.find("periodic") != nullptr; });
    }
    if (std::erase_if(file.items, [](const TomlValue& item) {
          return item.key == "support" || item.key == "load" || item.key == "output";
        }) > 0) {
      notes.emplace_back("a periodic cell has no supports, loads or outputs, so the problem's are not used");
    }
    settings = settings_of_file(file);
    for (const TomlValue& table : file.at("material").each()) {
      const TomlValue* region = table.find("region");
      phase_names.push_back(region && region->kind == TomlValue::Kind::scalar
                                ? region->text()
                                : fmt::format("line {}", table.place.line));
      if (table.find("conductivity") && table.find("young") && phase_names.size() == 1)
        notes.emplace_back("the stiffness is found. For the conductivity, give the materials that alone");
    }
    if (!given.mesh && (file.find("image") || !given.images.empty())) {
      sources = images.emplace(file, name, std::move(given.images)).files();
      return;
    }
    const std::optional<GroupedMesh> source = mesh_of_one_sample(file, name, std::move(given));
    mesh.emplace(MeshCell{case_of_file(file, name, source)});
    set_phases(problem_of(file, name, source), *mesh);
    sources = mesh->problem.sources;
  }

  static void set_phases(const Problem& problem, MeshCell& cell) {
    cell.phases.resize(problem.base.mesh.element_count());
    for (const MaterialRule& rule : problem.materials) {
      for (const Index element : rule.elements) cell.phases[element] = cell.phase_count;
      ++cell.phase_count;
    }
  }

  Index samples() const { return images ? images->size() : mesh->problem.samples(); }
  double tolerance() const { return std::min(settings.tolerance.value_or(1e-4), 0.5); }
  int threads() const { return settings.threads > 0 ? settings.threads : usable_cores(); }

  /// A sample as voxels with their materials, or nothing if it has to be solved as a mesh.
  std::optional<VoxelCell> voxel_cell(Index sample) const {
    if (!images || settings.element.value_or(ElementKind::full) != ElementKind::full || settings.gauss_order == 1)
      return std::nullopt;
    if (const TomlValue* constraints = file.find("constraint"); constraints && !constraints->items.empty())
      return std::nullopt;
    Image image = images->read(sample);
    std::optional<VoxelMaterials> materials = materials_by_value(file, name, *images, image);
    if (!materials) return std::nullopt;
    if (std::ranges::max(materials->moduli) == 0) refuse("{}: every voxel has a modulus of 0", images->name(sample));
    return VoxelCell{std::move(image), std::move(*materials)};
  }

  MeshCell mesh_cell(Index sample) const {
    std::optional<MeshCell> cell = mesh;
    if (images) {
      std::vector<Image> read;
      const GroupedMesh source = images->mesh({&sample, 1}, read);
      cell.emplace(MeshCell{case_of_file(file, name, source)}).image_box = {read[0].shape, read[0].spacing};
      set_phases(problem_of(file, name, source), *cell);
    }
    const std::optional<ElementKind> element = cell->problem.settings.element;
    cell->problem.settings = settings;
    if (!settings.element) cell->problem.settings.element = element;
    return std::move(*cell);
  }

  /// The job refuses a memory plan that does not fit, and puts the peak of one that does in the report.
  VoxelJob job_on(const std::shared_ptr<Backend>& backend, Ranks& ranks, Homogenization& report) const {
    return {tolerance(), threads(), backend, ranks, [=, this, &report](const MemoryPlan& plan) {
              const MemoryBudget budget(*backend, settings.memory);
              if (!budget.fits(plan)) budget.reject(name, plan);
              report.predicted_peak_bytes = std::max(report.predicted_peak_bytes, budget.peak(plan));
            }};
  }

  EffectiveTensor solve(Index sample, const Observer& observer, Ranks& ranks, CellFile* fields,
                        Homogenization& report) const {
    const std::optional<VoxelCell> cell = voxel_cell(sample);
    if (!cell) {
      if (!settings.fields.empty())
        refuse(
            "{}: homogenize writes local fields for an image whose isotropic materials go by the voxel's value alone. "
            "For any other cell, give solve a periodic [[constraint]] with a mean strain",
            name);
      return homogenize_mesh(mesh_cell(sample), images ? 0 : sample, tolerance(), observer);
    }
    if (sample == 0) report.voxels = std::ssize(cell->image.labels);
    if (sample == 1 && cell->image.shape[2] == 1 && !images->files().empty())
      observer.warn(name +
                    ": each file is taken as a flat cell. If they are the layers of one image, name them as 'slices'");
    VoxelJob job = job_on(open_backend(settings, observer), ranks, report);
    job.backend->stop_requested = observer.stop_requested;
    if (fields) {
      fields->begin_fields(sample, *cell);
      job.take_plane = [&](const VoxelPlane& plane) { fields->add_plane(plane); };
    }
    return homogenize_voxels(*cell, job);
  }

  std::string name;  ///< The places of `file` point into it.
  TomlValue file;
  std::optional<ImageFamily> images;
  std::optional<MeshCell> mesh;
  Settings settings;
  std::vector<std::string> phase_names, notes, sources;
};

PeriodicCell::PeriodicCell(const std::filesystem::path& path, const ReadOptions& options)
    : state_(std::make_unique<State>()) {
  const DefaultFloatEnvironment environment;
  state_->name = path.string();
  if (is_problem_file(path)) {
    state_->file = read_toml(state_->name);
    state_->open_problem({});
  } else {
    const Case& problem = state_->mesh.emplace(MeshCell{read_case(path, options)}).problem;
    state_->settings = problem.settings;
    state_->settings.tolerance.reset();
    state_->sources = problem.sources;
    if (problem.forces || problem.prescribed)
      state_->notes.emplace_back("a periodic cell has no supports or loads, so the case's are not used");
  }
  state_->sources.push_back(state_->name);
}

PeriodicCell::PeriodicCell(ProblemText problem) : state_(std::make_unique<State>()) {
  const DefaultFloatEnvironment environment;
  state_->name = "the problem";
  state_->file = parse_toml(problem.text, state_->name);
  state_->open_problem(std::move(problem));
}

PeriodicCell::PeriodicCell(PeriodicCell&&) noexcept = default;
PeriodicCell& PeriodicCell::operator=(PeriodicCell&&) noexcept = default;
PeriodicCell::~PeriodicCell() = default;

Settings& PeriodicCell::settings() { return state_->settings; }

const std::string& PeriodicCell::name() const { return state_->name; }

const std::vector<std::string>& PeriodicCell::sources() const { return state_->sources; }

std::unique_ptr<MeshCell> PeriodicCell::first_mesh() const {
  if (state_->samples() > 1) refuse("{} has {} samples, but a material is one cell", state_->name, state_->samples());
  return state_->voxel_cell(0) ? nullptr : std::make_unique<MeshCell>(state_->mesh_cell(0));
}

Homogenization PeriodicCell::plan() const {
  const DefaultFloatEnvironment environment;
  Homogenization report{.phase_names = state_->phase_names};
  for (Index sample = 0; sample < state_->samples(); ++sample) {
    const std::optional<VoxelCell> cell = state_->voxel_cell(sample);
    if (!cell) refuse("{} is homogenised as a mesh, whose memory is planned as it is solved", state_->name);
    if (sample == 0) report.voxels = std::ssize(cell->image.labels);
    report.unknown = cell->materials.unknown;
    plan_homogenization(*cell, state_->job_on(open_planner(state_->settings, {}), Ranks::alone(), report));
  }
  return report;
}

/// Ranks share the samples if there are enough of them and no fields to write, and otherwise each sample's loads.
Homogenization PeriodicCell::homogenize(const std::filesystem::path& output, const Observer& observer,
                                        Ranks& ranks) const {
  const DefaultFloatEnvironment environment;
  const Stopwatch clock;
  const State& state = *state_;
  const bool has_fields = !state.settings.fields.empty(),
             shares_samples = state.samples() >= ranks.count() && !has_fields;
  if (has_fields && output.empty()) refuse("the local fields of a cell go to a file, so they need an output");
  std::optional<CellFile> file;
  if (!output.empty() && ranks.leads()) {
    check_distinct(output, state.sources);
    file.emplace(output, state.settings);
  }
  for (const std::string& note : state.notes) observer.tell(note);
  std::set<std::string> said;
  const Observer quiet{.warning =
                           [&](const std::string& line) {
                             if (said.insert(line).second) observer.warn(line);
                           },
                       .stop_requested = observer.stop_requested,
                       .note = [](const std::string&) {}};

  Homogenization report{.phase_names = state.phase_names, .samples = std::vector<EffectiveTensor>(state.samples())};
  const auto is_own = [&](Index sample) { return !shares_samples || sample % ranks.count() == ranks.rank(); };
  for (Index sample = 0; sample < state.samples(); ++sample) {
    if (!is_own(sample)) continue;
    report.samples[sample] = state.solve(sample, quiet, shares_samples ? Ranks::alone() : ranks,
                                         has_fields && file ? &*file : nullptr, report);
    if (observer.sample_done) observer.sample_done(sample + 1, state.samples());
  }
  for (Index sample = 0; sample < state.samples(); ++sample) {
    EffectiveTensor& tensor = report.samples[sample];
    if (shares_samples) share_tensor(ranks, is_own(sample), tensor);
    if (tensor.gap <= state.tolerance()) continue;
    report.failed_samples.push_back(
        {sample, fmt::format("the bounds of sample {} came no closer than {:.2g}, and the tolerance is {:.2g}", sample,
                             tensor.gap, state.tolerance())});
  }
  report.unknown = report.samples[0].size == 3 ? Unknown::scalar : Unknown::displacement;
  if (file) file->commit(report, observer);
  report.seconds = clock.seconds();
  report.peak_resident_bytes = peak_resident_bytes();
  return report;
}

bool is_bare_image(const std::filesystem::path& path) {
  return is_problem_file(path) && outline_of_problem(path).is_bare_image;
}

}  // namespace fempinn
