#include <utility>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/host/arrays.hpp>
#include <fempinn/io/results_reading.hpp>

namespace fempinn::host {
namespace {

using Arrays = std::map<std::string, Model::Array>;

/// Adds the array [rows], unless the rows lack this figure.
template <class Row, class Member>
void add_column(Arrays& arrays, const char* path, const std::vector<Row>& rows, Member Row::*member) {
  std::vector<double> column;
  for (const Row& row : rows) {
    const std::optional<double> value = row.*member;
    if (!value) return;
    column.push_back(*value);
  }
  if (rows.empty() && std::is_same_v<Member, std::optional<double>>) return;
  arrays[path] = {{std::ssize(rows)}, std::move(column)};
}

void add_datasets(Arrays& arrays, const detail::Hdf5Object& group, const std::string& prefix) {
  for (const std::string& name : group.member_names()) {
    const detail::Hdf5Object member = group.member(name);
    if (!member.is_group()) arrays[prefix + name] = {member.shape(), member.numbers()};
  }
}

}  // namespace

void visit_fields(const SampleResult& result, const Mesh& mesh,
                  FunctionRef<void(const char*, const Shape&, std::span<const double>)> visit) {
  for (const detail::ResultField& field : detail::result_fields) {
    const std::span<const double> values = result.*field.view;
    if (!values.empty()) visit(field.name, field.shape(mesh.node_count(), mesh.element_count()), values);
  }
  for (const detail::ResultFigure& figure : detail::result_figures) {
    if (const std::optional<double>& value = result.*figure.view) visit(figure.name, {}, {&*value, 1});
  }
}

bool ArraySink::will_keep(Index samples) {
  samples_ = samples;
  return true;
}

void ArraySink::add_sample(const SampleResult& result) {
  if (result.step > 0) {
    SampleResult own = result;
    own.step = 0;
    steps_.resize(std::max<std::size_t>(steps_.size(), result.step));
    return steps_[result.step - 1].add_sample(own);
  }
  SampleResult figures = result;
  for (const detail::ResultField& field : detail::result_fields) {
    const std::span<const double> values = std::exchange(figures.*field.view, {});
    std::vector<double>& all = fields_[field.name];
    all.reserve(samples_ * values.size());
    all.insert(all.end(), values.begin(), values.end());
  }
  rest_.add_sample(figures);
}

ResultArrays ArraySink::take(const Mesh& mesh) {
  Results results = std::move(rest_);
  Arrays arrays;
  for (const detail::ResultField& field : detail::result_fields) {
    if (fields_[field.name].empty()) continue;
    Shape shape{std::ssize(results.samples)};
    for (const Index extent : field.shape(mesh.node_count(), mesh.element_count())) shape.append(extent);
    arrays[field.name] = {shape, std::move(fields_[field.name])};
  }
  add_column(arrays, "samples", results.samples, &Results::Sample::sample);
  for (const detail::ResultFigure& figure : detail::result_figures)
    add_column(arrays, figure.name, results.samples, figure.owned);

  for (std::size_t step = 0; step < steps_.size(); ++step) {
    ResultArrays earlier = steps_[step].take(mesh);
    for (auto& [name, array] : earlier.arrays)
      arrays["steps/" + std::to_string(step + 1) + "/" + name] = std::move(array);
  }
  if (results.model) {
    add_column(arrays, "history/loss", results.history, &HistoryRow::loss);
    add_column(arrays, "history/residual", results.history, &HistoryRow::residual);
    add_column(arrays, "history/resident_bytes", results.history, &HistoryRow::resident_bytes);
    add_column(arrays, "history/device_bytes", results.history, &HistoryRow::device_bytes);
    for (const char* name : detail::inverse_results) {
      const auto found = results.model->arrays.find(name);
      if (found != results.model->arrays.end()) arrays.insert(*found);
    }
  }
  return {mesh, std::move(arrays), std::move(results.model)};
}

ResultArrays read_result_arrays(const std::filesystem::path& path, const ReadOptions& options) {
  const detail::Hdf5Object root = detail::open_results(path, options);
  Arrays arrays;
  add_datasets(arrays, root, "");
  for (const std::string group : {"history", "parameters", "outputs"}) {
    if (root.has_member(group)) add_datasets(arrays, root.member(group), group + "/");
  }
  for (const std::string& step :
       root.has_member("steps") ? root.member("steps").member_names() : std::vector<std::string>()) {
    add_datasets(arrays, root.member("steps").member(step), "steps/" + step + "/");
  }
  std::optional<Model> model;
  if (root.has_member("model") && !root.member("model").has_member("problem")) model = read_model(path, options);
  return {detail::read_results_mesh(root), std::move(arrays), std::move(model)};
}

}  // namespace fempinn::host
