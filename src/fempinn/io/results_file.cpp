#include <fempinn/io/results_file.hpp>

#include <algorithm>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/io/case_file.hpp>
#include <fempinn/io/case_reading.hpp>
#include <fempinn/io/hdf5/stored_history.hpp>
#include <fempinn/io/hdf5/stored_mesh.hpp>
#include <fempinn/io/hdf5/stored_settings.hpp>
#include <fempinn/io/hdf5/stored_sides.hpp>
#include <fempinn/io/results_reading.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/mesh/mirrored.hpp>

namespace fempinn {

using detail::Hdf5Object;
using detail::Hdf5Values;

struct ResultsFile::State {
  State(const std::filesystem::path& path, const Mesh& mesh)
      : staged(path),
        root(Hdf5Object::create(staged.path(), path.string())),
        nodes(mesh.node_count()),
        elements(mesh.element_count()) {}

  /// The first rows make the dataset.
  void append(std::string_view path, const Shape& row, Index rows, Hdf5Values values) {
    auto found = series.find(path);
    if (found == series.end()) found = series.emplace(path, root.add_series(std::string(path), row, values.type)).first;
    if (rows > 0) found->second.append(rows, values);
  }

  void append_field(const char* path, const Shape& shape, std::span<const double> values) {
    if (values.empty()) return;
    if (std::ssize(values) != shape.size()) {
      detail::fail(Failure::computation, "/{} has {} values, but its shape is {}", path, values.size(), shape.text());
    }
    append(path, shape, 1, values.data());
  }

  detail::StagedFile staged;
  Hdf5Object root;
  std::map<std::string, Hdf5Object, std::less<>> series;
  std::optional<detail::StoredHistory> history;
  Index nodes;
  Index elements;
  detail::SideWriter sides;
  std::string path;
};

ResultsFile::ResultsFile(const std::filesystem::path& path, const Mesh& mesh, bool compresses) {
  detail::check_hdf5_name(path);
  state_ = std::make_unique<State>(path, mesh);
  state_->root.set_compression(compresses);
  std::optional<Mesh> solved;  // The commands reorder a mirrored one, and their results and models are for that.
  std::vector<std::string> notes;
  if (!detail::mirrored_elements(mesh).empty()) detail::reorder_mirrored(solved.emplace(mesh), notes);
  detail::write_stored_mesh(state_->root, solved ? *solved : mesh);
  state_->append("samples", {}, 0, static_cast<const std::int64_t*>(nullptr));
  state_->root.flush();
}

ResultsFile::~ResultsFile() = default;

ResultsFile::State& ResultsFile::state() const {
  if (!state_) detail::refuse("a results file takes nothing more once it is committed");
  return *state_;
}

void ResultsFile::add_sample(const SampleResult& result) {
  State& file = state();
  const std::string folder = result.step == 0 ? "" : fmt::format("steps/{}/", result.step);
  const auto path = [&](const char* name) -> const char* {
    return result.step == 0 ? name : (file.path = folder + name).c_str();
  };
  file.append(path("samples"), {}, 1, &result.sample);
  for (const detail::ResultField& field : detail::result_fields) {
    file.append_field(path(field.name), field.shape(file.nodes, file.elements), result.*field.view);
  }
  for (const detail::ResultFigure& figure : detail::result_figures) {
    if (const std::optional<double>& value = result.*figure.view) file.append(path(figure.name), {}, 1, &*value);
  }
  if (result.step == 0) file.sides.append(file.root, result);
}

void ResultsFile::add_history(std::span<const HistoryRow> rows) {
  if (!state().history) state().history.emplace(state().root);
  state().history->append(rows);
}

const Hdf5Object& ResultsFile::root(detail::Internal) const { return state().root; }

void ResultsFile::append(detail::Internal, const std::string& path, const Shape& shape, std::span<const double> row) {
  state().append_field(path.c_str(), shape, row);
}

void ResultsFile::set_model(const Model& model) {
  add_history({});  // A run of no steps has a history too.
  detail::write_stored_settings(state().root.add_group("model/settings"), model.settings);
  state().root.member("model").set_attribute("material", model.material);
  if (model.arrays.contains(detail::further_physics_array) || model.settings.network == NetworkKind::custom)
    state().root.set_attribute("format_version", &detail::second_format_version);
  const Hdf5Object arrays = state().root.add_group("model/arrays");
  for (const auto& [name, array] : model.arrays) arrays.add_dataset(name, array.shape, array.values.data());
  for (const char* name : detail::inverse_results) {
    const auto found = model.arrays.find(name);
    if (found != model.arrays.end()) state().root.add_dataset(name, found->second.shape, found->second.values.data());
  }
}

void ResultsFile::commit(const Observer& observer) { close()->commit(observer); }

std::shared_ptr<detail::StagedFile> ResultsFile::close() {
  state().root.flush();
  const std::shared_ptr<State> file = std::move(state_);
  file->series.clear();
  file->history.reset();
  file->sides.close();
  file->root = {};
  return {file, &file->staged};
}

namespace {

/// Those at any depth in the group, each with its path after `prefix`.
void visit_datasets(const Hdf5Object& group, const std::string& prefix,
                    FunctionRef<void(const std::string& path, const Hdf5Object& dataset)> visit) {
  constexpr int deepest = 16;  // HDF5 groups can be linked in a ring.
  if (std::count(prefix.begin(), prefix.end(), '/') > deepest) detail::refuse("{} is nested too deeply", group.place());
  for (const std::string& name : group.member_names()) {
    const Hdf5Object member = group.member(name);
    member.is_group() ? visit_datasets(member, prefix + name + "/", visit) : visit(prefix + name, member);
  }
}

}  // namespace

Hdf5Object detail::open_results(const std::filesystem::path& path, const ReadOptions& options) {
  Hdf5Object root = Hdf5Object::open(path, options);
  check_format_version(root);
  if (root.has_member("gap"))
    refuse("{} is from homogenize, and has no mesh; export its fields as .vti", path.string());
  if (!root.has_member("samples")) {
    refuse("{} is not a results file: it has no /samples. Results are what run, solve and predict write",
           path.string());
  }
  // A link counts once it is followed, and the fields that this reader does not need must not be overwritten either.
  if (options.allow_external_files) visit_datasets(root, "", [](const std::string&, const Hdf5Object&) {});
  return root;
}

Mesh detail::read_results_mesh(const Hdf5Object& root) {
  AxisHabits habits{.format_version = check_format_version(root)};
  std::vector<std::string> notes;
  return read_stored_mesh(root.member("mesh"), std::nullopt, habits, notes);
}

Model read_model(const std::filesystem::path& path, const ReadOptions& options) {
  const Hdf5Object root = detail::open_results(path, options);
  if (!root.has_member("model")) detail::refuse("{} has no /model: only run writes one", path.string());
  const Hdf5Object group = root.member("model");
  if (group.has_member("problem")) {
    detail::refuse(
        "{} holds a reduced model, which predicts from a table of points and not from a case; in a program, open it as "
        "a ParametricModel",
        path.string());
  }
  Model model{detail::read_stored_settings(group.member("settings")), detail::read_results_mesh(root)};
  if (const auto material = group.attribute("material")) model.material = material->text();
  visit_datasets(group.member("arrays"), "", [&](const std::string& name, const Hdf5Object& array) {
    model.arrays[name] = {array.shape(), array.numbers()};
  });
  model.sources = root.external_files();
  model.sources.push_back(path.string());
  return model;
}

}  // namespace fempinn
