#include "results.hpp"

#include <utility>

#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::python {
namespace {

/// Adds the array [rows], unless the rows lack this figure.
template <class Row, class Member>
void add_column(NamedArrays& arrays, const char* path, const std::vector<Row>& rows, Member Row::*member) {
  std::vector<double> column;
  for (const Row& row : rows) {
    const std::optional<double> value = row.*member;
    if (!value) return;
    column.push_back(*value);
  }
  if (rows.empty() && std::is_same_v<Member, std::optional<double>>) return;
  arrays[path] = to_array(std::move(column), {std::ssize(rows)});
}

void add_datasets(NamedArrays& arrays, const detail::Hdf5Object& group, const std::string& prefix) {
  for (const std::string& name : group.member_names()) {
    const detail::Hdf5Object member = group.member(name);
    if (!member.is_group()) arrays[prefix + name] = to_array(member.numbers(), member.shape());
  }
}

}  // namespace

bool ArrayResults::will_keep(Index samples) {
  samples_ = samples;
  return true;
}

void ArrayResults::add_sample(const SampleResult& result) {
  SampleResult figures = result;
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const std::span<const double> values = std::exchange(figures.*detail::result_fields[k].view, {});
    fields_[k].reserve(samples_ * values.size());
    fields_[k].insert(fields_[k].end(), values.begin(), values.end());
  }
  rest_.add_sample(figures);
}

Outcome ArrayResults::take(const Mesh& mesh) {
  Results results = std::move(rest_);
  NamedArrays arrays;
  const Index elements = mesh.element_count();
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    if (fields_[k].empty()) continue;
    const detail::ResultField& field = detail::result_fields[k];
    Shape shape{std::ssize(results.samples)};
    for (const Index extent : field.shape(mesh.node_count(), elements)) shape.append(extent);
    arrays[field.name] = to_array(std::move(fields_[k]), shape);
  }
  add_column(arrays, "samples", results.samples, &Results::Sample::sample);
  for (const detail::ResultFigure& figure : detail::result_figures) {
    add_column(arrays, figure.name, results.samples, figure.owned);
  }

  if (results.model) {
    add_column(arrays, "history/loss", results.history, &HistoryRow::loss);
    add_column(arrays, "history/residual", results.history, &HistoryRow::residual);
    add_column(arrays, "history/resident_bytes", results.history, &HistoryRow::resident_bytes);
    add_column(arrays, "history/device_bytes", results.history, &HistoryRow::device_bytes);
    for (const char* name : detail::inverse_results) {
      const auto found = results.model->arrays.find(name);
      if (found != results.model->arrays.end()) arrays[name] = to_array(found->second.values, found->second.shape);
    }
  }
  return {mesh, std::move(arrays), std::move(results.model)};
}

Outcome read_outcome(const std::filesystem::path& path, bool allow_external_files) {
  const detail::Hdf5Object root = detail::open_results(path, {allow_external_files});
  NamedArrays arrays;
  add_datasets(arrays, root, "");
  for (const std::string group : {"history", "parameters", "outputs"}) {
    if (root.has_member(group)) add_datasets(arrays, root.member(group), group + "/");
  }
  std::optional<Model> model;
  if (root.has_member("model") && !root.member("model").has_member("problem"))
    model = read_model(path, {allow_external_files});
  return {detail::read_results_mesh(root), std::move(arrays), std::move(model)};
}

}  // namespace fempinn::python
