#include "results.hpp"

#include <fempinn/io/hdf5.hpp>
#include <fempinn/train/results/fields.hpp>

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

Outcome outcome_of(const Mesh& mesh, Results results) {
  NamedArrays arrays;
  const Index elements = mesh.element_count();
  for (const detail::ResultField& field : detail::result_fields) {
    if (results.samples.empty() || (results.samples.front().*field.owned).empty()) continue;
    Shape shape{std::ssize(results.samples)};
    for (const Index extent : field.shape(mesh.node_count(), elements)) shape.append(extent);
    std::vector<double> values;
    values.reserve(shape.size());
    for (Results::Sample& sample : results.samples) {
      const std::vector<double> taken = std::move(sample.*field.owned);
      values.insert(values.end(), taken.begin(), taken.end());
    }
    arrays[field.name] = to_array(std::move(values), shape);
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
    if (results.model->settings.formulation == Formulation::inverse) {
      arrays["young"] = to_array(results.model->arrays.at("young").values, {elements});
    }
  }
  return {mesh, std::move(arrays), std::move(results.model)};
}

Outcome read_outcome(const std::filesystem::path& path, bool allow_external_files) {
  const detail::Hdf5Object root = detail::open_results(path, {allow_external_files});
  NamedArrays arrays;
  add_datasets(arrays, root, "");
  if (root.has_member("history")) add_datasets(arrays, root.member("history"), "history/");
  std::optional<Model> model;
  if (root.has_member("model")) model = read_model(path, {allow_external_files});
  return {detail::read_results_mesh(root), std::move(arrays), std::move(model)};
}

}  // namespace fempinn::python
