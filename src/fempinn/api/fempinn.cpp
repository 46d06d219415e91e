#include <fempinn/api/fempinn.hpp>

#include <algorithm>

#include <fempinn/check/table.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/scaled_case.hpp>

namespace fempinn {
namespace {

using detail::refuse;

void require_loading(const Case& problem) {
  if (!problem.forces && !problem.prescribed) {
    refuse(
        "{}: nothing loads the body: there are no forces (/loads/forces is missing), and no displacement is prescribed",
        problem.name);
  }
}

/// What a displacement needs, whether it is solved for or learned.
void require_elastic_problem(const Case& problem, const char* user) {
  if (!problem.young) refuse("{}: /material/young is missing, and {} needs a material", problem.name, user);
  if (problem.fixed.empty()) refuse("{}: /supports/fixed is missing, so the body is free to move", problem.name);
  require_loading(problem);
  if (problem.settings.gauss_order == 1) {
    refuse("gauss_order 1 leaves the elements free to hourglass, so {} needs 2 or 3", user);
  }
}

void validate_for_training(const Case& problem) {
  validate(problem);
  const Formulation usual = problem.young ? Formulation::energy : Formulation::equilibrium;
  if (problem.settings.formulation.value_or(usual) == Formulation::energy) {
    require_elastic_problem(problem, "the energy formulation");
  } else if (problem.settings.formulation == Formulation::inverse) {
    require_elastic_problem(problem, "the inverse formulation");
  } else if (!problem.forces) {
    refuse("{}: /loads/forces is missing, and the equilibrium formulation balances them", problem.name);
  }
}

void warn_if_at_rest(const Case& problem, const Observer& observer) {
  if (!problem.young || !detail::is_at_rest(problem)) return;
  observer.warn("nothing strains the body: every force is zero or acts on a support, and no support moves");
}

void warn_if_training_harmed(const RunReport& report, const Observer& observer) {
  constexpr double negligible = 1e-4;  // Rounding in float32 reaches this.
  if (report.methods.size() < 2) return;
  if (report.methods[0].error_bound <= 1.05 * report.methods[1].error_bound + negligible) return;
  observer.warn(
      "the trained network does worse than none. More samples, more steps or a lower learning rate may help, and "
      "0 steps leave it off");
}

void adopt_model_settings(const Settings& trained, Case& problem, const Observer& observer) {
  Settings& settings = problem.settings;
  const ElementKind element = trained.element.value_or(ElementKind::full);
  if (settings.element.value_or(element) != element) {
    observer.warn(
        fmt::format("{} asks for {} elements, but the model was trained with {} elements and predicts for those",
                    problem.name, name_of(settings.element.value_or(element)), name_of(element)));
  }
  settings.formulation = trained.formulation;
  settings.network = trained.network;
  settings.channels = trained.channels;
  settings.depth = trained.depth;
  settings.stages = trained.stages;
  settings.element = trained.element;
  settings.gauss_order = trained.gauss_order;
}

}  // namespace

const char* version() { return FEMPINN_VERSION; }

PlanReport plan(const Case& problem, const Observer& observer) {
  validate_for_training(problem);
  warn_if_at_rest(problem, observer);
  return detail::plan(problem, open_backend(problem.settings, Purpose::planning, observer), observer);
}

RunReport run(const Case& problem, ResultSink& results, const Observer& observer) {
  validate_for_training(problem);
  warn_if_at_rest(problem, observer);
  RunReport report =
      detail::run(problem, open_backend(problem.settings, Purpose::running, observer), results, observer);
  warn_if_training_harmed(report, observer);
  return report;
}

SolveReport solve(const Case& problem, ResultSink& results, const Observer& observer) {
  validate(problem);
  require_elastic_problem(problem, "solve");
  warn_if_at_rest(problem, observer);
  return detail::solve(problem, open_backend(problem.settings, Purpose::running, observer), results, observer);
}

SolveReport predict(const Model& model, Case problem, ResultSink& results, const Observer& observer) {
  adopt_model_settings(model.settings, problem, observer);
  validate(problem);
  if (model.settings.formulation == Formulation::energy) {
    require_elastic_problem(problem, "a model of the energy formulation");
  } else if (model.settings.formulation == Formulation::inverse) {
    require_elastic_problem(problem, "a model of the inverse formulation");
  } else if (!problem.inputs) {
    require_loading(problem);
  }
  warn_if_at_rest(problem, observer);
  return detail::predict(model, problem, open_backend(problem.settings, Purpose::running, observer), results, observer);
}

Index SelftestReport::failures() const {
  return std::count_if(checks.begin(), checks.end(), [](const OperationCheck& check) { return !check.fault.empty(); });
}

SelftestReport selftest(const Settings& settings, const Observer& observer) {
  Settings exact = settings;
  exact.tf32 = false;  // The table's tolerances are those of float32.
  const std::shared_ptr<Backend> backend = open_backend(exact, Purpose::running, observer);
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
