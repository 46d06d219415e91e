#include <fempinn/parametric/point_solver.hpp>

#include <algorithm>
#include <set>

#include <fempinn/api/commands.hpp>
#include <fempinn/case/problem/instances.hpp>
#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/outputs.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {
namespace {

/// Takes the samples of one case, which are some rows of a job.
class AnswerSink final : public ResultSink {
 public:
  AnswerSink(const SolverJob& job, std::span<const Index> rows, const Mesh& shaped, Answers& answers)
      : job_(job), rows_(rows), shaped_(shaped), answers_(answers), outputs_(job.problem), scope_(job.points[rows[0]]) {
    outputs_.follow_shape(scope_);
  }

  void add_sample(const SampleResult& result) override {
    if (result.step > 0) return;
    const Index row = rows_[result.sample];
    const std::size_t count = job_.problem.outputs.size();
    const std::span values = std::span(answers_.outputs).subspan(row * count, count);
    scope_.set_point(job_.points[row]);
    outputs_.evaluate(result, scope_, values);
    const double error = result.error_bound.value_or(result.error_estimate.value_or(0));
    answers_.errors[row] = job_.has_bounds && answers_.solved[row] == 0 ? std::min(error, answers_.errors[row]) : error;
    if (job_.fields) write(result, row, values);
  }

 private:
  void write(SampleResult result, Index row, std::span<const double> values) {
    const Problem& problem = job_.problem;
    ResultsFile& file = *job_.fields;
    result.sample = row;
    if (result.error_bound) result.error_bound = answers_.errors[row];
    for (const ResultField& field : result_fields) {
      if (!is_wanted(problem.base.settings, field.name)) result.*field.view = {};
    }
    if (result.stress.empty() && result.von_mises.empty()) result.corner_sides = {};
    file.add_sample(result);
    const auto append = [&](const std::string& path, double value) { file.append({}, path, {}, {&value, 1}); };
    for (Index k = 0; k < job_.points.width; ++k)
      append("parameters/" + problem.parameters[k].name, job_.points[row][k]);
    for (std::size_t k = 0; k < values.size(); ++k) append("outputs/" + problem.outputs[k].name, values[k]);
    append("solved", answers_.solved[row]);
    if (problem.shape) file.append({}, "nodes", {shaped_.node_count(), 3}, shaped_.nodes);
  }

  const SolverJob& job_;
  std::span<const Index> rows_;
  const Mesh& shaped_;
  Answers& answers_;
  Outputs outputs_;
  PointScope scope_;
};

/// After the solver has refused some points as one case: refuses the first that it would not take alone, by name.
void name_refused_point(const SolverJob& job, std::span<const Index> rows) {
  for (const Index row : rows) {
    try {
      const Case alone = case_of(job.problem, {Instance::of(job.problem, job.points[row])});
      validate(alone);
      SolvedCase(alone, Formulation::energy).check_loads();
    } catch (const Error& error) {
      fail(error.failure(), "point {} ({}): {}", job.points.first + row + 1, job.problem.text_of(job.points[row]),
           error.what());
    }
  }
}

FailedSample failure_at(const SolverJob& job, Index row, const std::string& cause) {
  return {job.points.first + row,
          fmt::format("at point {} ({}), {}", job.points.first + row + 1, job.problem.text_of(job.points[row]), cause)};
}

void solve_as_one_case(const SolverJob& job, std::span<const Index> rows, Answers& answers, const Observer& observer) {
  const Problem& problem = job.problem;
  std::vector<Instance> instances;
  for (const Index row : rows) instances.push_back(Instance::of(problem, job.points[row]));
  Case points = case_of(problem, std::move(instances));
  if (points.samples() < std::ssize(rows)) {
    // Only the outputs depend on the parameters, but each point is a sample all the same.
    points.young = {std::ssize(rows), points.young.size(),
                    [young = points.young](Index, std::span<double> values) { young.read(0, values); }};
  }
  if (const SampleField& known = job.known_displacement) {
    points.known_displacement = {std::ssize(rows), known.size(),
                                 [&](Index sample, std::span<double> values) { known.read(rows[sample], values); }};
  }
  points.tolerance_is_of_error = job.tolerance.value_or(1) < 1;
  Settings& settings = points.settings;
  settings.formulation.reset();
  settings.tolerance = job.tolerance;
  if (!job.fields) settings.fields.clear();
  if (!job.fields || !settings.fields.empty())
    std::ranges::copy(Outputs::fields_of(problem), std::back_inserter(settings.fields));

  AnswerSink sink(job, rows, points.mesh, answers);
  const SolveReport report = despite_failed_samples([&] { return fempinn::solve(points, sink, observer); });
  for (const FailedSample& failed : report.failed_samples)
    answers.failed_samples.push_back(failure_at(job, rows[failed.sample], failed.cause));
}

}  // namespace

void solve_points(const SolverJob& job, Answers& answers, const Observer& observer) {
  const std::size_t outputs = job.problem.outputs.size();
  for (const Index row : job.rows) {
    if (answers.solved[row] == 0) continue;
    case_at(job.problem, job.points[row], fmt::format("point {}", job.points.first + row + 1));
    answers.errors[row] = std::nan("");
    std::ranges::fill(std::span(answers.outputs).subspan(row * outputs, outputs), std::nan(""));
  }

  std::set<std::string> said;
  Index done = 0;
  Observer watcher = observer;
  watcher.warning = [&](const std::string& line) {
    if (said.insert(line).second) observer.warn(line);
  };
  watcher.note = [&](const std::string& line) {
    if (done == 0 && said.insert(line).second) observer.tell(line);  // The other points would say much the same.
  };
  watcher.sample_done = [&](Index more, Index) {
    if (observer.sample_done) observer.sample_done(done + more, std::ssize(job.rows));
  };
  for (const Index step = job.problem.has_one_body() ? std::ssize(job.rows) : 1; done < std::ssize(job.rows);
       done += step) {
    try {
      solve_as_one_case(job, job.rows.subspan(done, step), answers, watcher);
    } catch (const Error& error) {
      if (error.failure() == Failure::input && job.points.width > 0)
        name_refused_point(job, job.rows.subspan(done, step));
      if (error.failure() != Failure::computation || step > 1 || job.points.width == 0) throw;
      const Index row = job.rows[done];
      answers.failed_samples.push_back(failure_at(job, row, error.what()));
    }
  }
}

}  // namespace fempinn::detail
