#include <fempinn/parametric/point_table.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/io/table/table.hpp>

namespace fempinn::detail {
namespace {

std::vector<std::string> column_names(const Problem& problem, std::initializer_list<const char*> more) {
  std::vector<std::string> names;
  names.reserve(problem.parameters.size() + problem.outputs.size() + more.size());
  for (const Parameter& parameter : problem.parameters) names.push_back(parameter.name);
  for (const OutputRule& output : problem.outputs) names.push_back(output.name);
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

}  // namespace

Experiments read_experiments(const Problem& problem, const std::filesystem::path& path) {
  const std::vector<std::string> names = column_names(problem, {"error_bound", "error_estimate", "solved"});
  const Table table = read_table(path, names);
  const Index parameters = std::ssize(problem.parameters), outputs = std::ssize(problem.outputs);
  Experiments experiments{{table.has_column.begin(), table.has_column.begin() + parameters}};
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    for (Index k = 0; k < parameters + outputs; ++k) {
      const double value = table.values[row * names.size() + k];
      if (std::isinf(value) || (std::isnan(value) && k < parameters && table.has_column[k])) {
        refuse("{}, line {}: '{}' needs a finite number", path.string(), table.lines[row], names[k]);
      }
      (k < parameters ? experiments.points : experiments.outputs).push_back(value);
    }
  }
  return experiments;
}

std::vector<double> read_points(const Problem& problem, const std::filesystem::path& path) {
  Experiments experiments = read_experiments(problem, path);
  std::vector<std::string> missing;
  for (std::size_t k = 0; k < problem.parameters.size(); ++k) {
    if (!experiments.has_parameter[k]) missing.push_back("'" + problem.parameters[k].name + "'");
  }
  if (!missing.empty())
    refuse("{}: the header has no column for {}; every parameter needs one", path.string(), join(missing));
  return std::move(experiments.points);
}

void write_answers(std::ostream& stream, const Problem& problem, PointRows points, const Answers& answers,
                   bool errors_are_estimates) {
  write_header(stream, column_names(problem, {errors_are_estimates ? "error_estimate" : "error_bound", "solved"}));
  const Index outputs = std::ssize(problem.outputs);
  std::vector<double> cells;
  for (Index row = 0; row < points.size(); ++row) {
    cells.assign(points[row].begin(), points[row].end());
    cells.insert(cells.end(), answers.outputs.begin() + row * outputs, answers.outputs.begin() + (row + 1) * outputs);
    cells.push_back(answers.errors[row]);
    cells.push_back(answers.solved[row]);
    write_row(stream, cells);
  }
}

}  // namespace fempinn::detail
