#include <fempinn/api/commands.hpp>

#include <algorithm>

#include <fempinn/api/checks.hpp>
#include <fempinn/api/device.hpp>
#include <fempinn/api/planner.hpp>
#include <fempinn/check/table.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/results/survey.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/other_meshes.hpp>

namespace fempinn {
namespace {

struct NoResults final : ResultSink {
  void add_sample(const SampleResult& /*result*/) override {}
};

}  // namespace

const char* version() { return FEMPINN_VERSION; }

PlanReport plan(const Case& problem, const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  if (const auto prepared = detail::prepared_copy(problem, observer)) return plan(*prepared, observer);
  detail::check_for_training(problem, observer);
  return detail::plan(problem, detail::open_planner(problem.settings, observer), observer);
}

RunReport run(const Case& problem, ResultSink& results, const Observer& observer, const Resources& resources) {
  const detail::DefaultFloatEnvironment environment;
  if (const auto prepared = detail::prepared_copy(problem, observer)) {
    return run(*prepared, results, observer, resources);
  }
  detail::check_for_training(problem, observer);
  detail::Survey survey(problem, results);
  RunReport report = detail::run(problem, open_backend(problem.settings, observer, resources), survey,
                                 detail::guard_arena(observer, resources));
  survey.conclude(report, observer);
  detail::check_trained(problem, report, observer);
  return detail::require_all_samples(std::move(report));
}

SolveReport solve(const Case& problem, ResultSink& results, const Observer& observer, const Resources& resources) {
  const detail::DefaultFloatEnvironment environment;
  if (const auto prepared = detail::prepared_copy(problem, observer)) {
    return solve(*prepared, results, observer, resources);
  }
  detail::check_for_solving(problem, observer);
  detail::Survey survey(problem, results);
  SolveReport report = detail::solve(problem, open_backend(problem.settings, observer, resources), survey, observer);
  survey.conclude(report, observer);
  return detail::require_all_samples(std::move(report));
}

SolveReport predict(const Model& model, Case problem, ResultSink& results, const Observer& observer,
                    const Resources& resources) {
  const detail::DefaultFloatEnvironment environment;
  if (auto prepared = detail::prepared_copy(problem, observer)) problem = std::move(*prepared);
  const bool is_elsewhere = detail::is_on_other_mesh(model, problem);
  if (is_elsewhere) {
    detail::check_other_mesh(problem, "predict", observer);
  } else {
    detail::check_for_predicting(model, problem, observer);
  }
  detail::Survey survey(problem, results);
  SolveReport report = (is_elsewhere ? detail::predict_on_other_mesh : detail::predict)(
      model, problem, open_backend(problem.settings, observer, resources), survey, observer);
  survey.conclude(report, observer);
  detail::check_predicted(report, observer);
  return detail::require_all_samples(std::move(report));
}

std::size_t solve_arena_bytes(const Case& problem) {
  NoResults none;
  return detail::arena_asked_for([&](const Resources& resources) { solve(problem, none, {}, resources); });
}

std::size_t predict_arena_bytes(const Model& model, const Case& problem) {
  NoResults none;
  return detail::arena_asked_for([&](const Resources& resources) { predict(model, problem, none, {}, resources); });
}

Index SelftestReport::failures() const {
  return std::count_if(checks.begin(), checks.end(), [](const OperationCheck& check) { return !check.fault.empty(); });
}

SelftestReport selftest(const Settings& settings, const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  Settings exact = settings;
  exact.tf32 = false;  // The table's tolerances are those of float32.
  const std::shared_ptr<Backend> backend = open_backend(exact, observer);
  SelftestReport report{backend->name(), backend->description()};
  const std::vector<detail::Row> rows = detail::all_rows();
  for (const detail::Row& row : rows) {
    const detail::RowResult result = detail::check_row(row, backend);
    report.checks.push_back(
        {result.name, result.value_error, result.gradient_error, result.finite_difference_error, result.fault});
    if (observer.sample_done) observer.sample_done(std::ssize(report.checks), std::ssize(rows));
  }
  return report;
}

}  // namespace fempinn
