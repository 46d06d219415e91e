#include <fempinn/train/mapping/stages.hpp>

#include <set>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/solve/increments/load_history.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/results/scalar_fields.hpp>
#include <fempinn/train/shared_samples.hpp>

namespace fempinn::detail {
namespace {

/// Takes a field a share of the way from `start`, which is empty for zeros.
SampleField partway(const SampleField& field, double share, std::vector<double> start = {}) {
  if (!field) return {};
  return {field.samples(), field.size(),
          [field, share, start = std::move(start)](Index sample, std::span<double> values) {
            field.read(sample, values);
            for (std::size_t k = 0; k < values.size(); ++k)
              values[k] = std::lerp(start.empty() ? 0 : start[k], values[k], share);
          }};
}

void apply_load_factor(double factor, Case& step) {
  for (SampleField* field : {&step.forces, &step.quadratic_forces, &step.pressure, &step.prescribed})
    *field = partway(*field, factor);
  step.temperature = partway(step.temperature, factor, step.initial_temperature);
  for (Constraint& constraint : step.constraints) {
    for (Equation& equation : constraint.equations) equation.value *= factor;
  }
}

Case with_settings_of(const Case& problem, const Case& other) {
  Case step = other;
  step.name = problem.name;
  step.settings = problem.settings;
  step.settings.load_factors.clear();
  step.earlier_steps.clear();
  step.heat.reset();
  return step;
}

ScalarFields solved_heat(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer) {
  struct Sink final : ResultSink {
    ScalarFields fields;
    void add_sample(const SampleResult& result) override { fields.take(result); }
  } sink;
  Case heat = with_settings_of(problem, *problem.heat);
  heat.settings = settings_for_heat(heat.settings);
  const SolveReport report = solve(heat, backend, sink, observer);
  if (report.samples == 0) fail(Failure::computation, "the heat has no solution: {}", report.failed_samples[0].cause);
  observer.tell(
      report.newton
          ? fmt::format("the heat is solved first, to an error estimate of {:.2g}", report.newton->error_estimate)
          : fmt::format("the heat is solved first, to an error bound of {:.2g}", report.error_bound.value_or(0)));
  return std::move(sink.fields);
}

class StagedSolve final : public ResultSink {
 public:
  StagedSolve(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
              const Observer& observer)
      : problem_(problem), backend_(backend), results_(results), observer_(observer), quiet_(observer) {
    quiet_.sample_done = {};
    quiet_.warning = [this](const std::string& line) {
      if (said_.insert(line).second) observer_.warn(line);
    };
    quiet_.note = [this](const std::string& line) {
      if (said_.insert(line).second) observer_.tell(line);
    };
  }

  SolveReport run() {
    if (problem_.heat) heat_ = solved_heat(problem_, backend_, quiet_);
    // A law's state belongs to one sample, which then takes all its steps before the next.
    const Index count = has_state(problem_) ? 1 : problem_.samples();
    for (first_sample_ = 0; first_sample_ < problem_.samples(); first_sample_ += count) {
      take_steps(count);
      if (observer_.sample_done) observer_.sample_done(first_sample_ + count, problem_.samples());
    }
    return total_;
  }

  void add_sample(const SampleResult& result) override {
    SampleResult own = result;
    own.sample += first_sample_;
    if (failed_.contains(problem_.numbers[own.sample])) return;
    own.step = step_ + 1 < step_count() ? step_ + 1 : 0;
    if (problem_.heat) heat_.add_to(own);
    results_.add_sample(own);
  }

  bool will_keep(Index /*samples*/) override { return results_.will_keep(problem_.samples()); }

 private:
  int factor_count() const { return std::max(static_cast<int>(problem_.settings.load_factors.size()), 1); }
  int step_count() const { return static_cast<int>(problem_.earlier_steps.size()) + factor_count(); }

  Case step_case(Index count) const {
    const Index earlier = std::ssize(problem_.earlier_steps);
    Case step = with_settings_of(problem_, step_ < earlier ? *problem_.earlier_steps[step_] : problem_);
    if (problem_.heat) step.temperature = SampleField::view(heat_.temperature());
    if (step_ >= earlier && !problem_.settings.load_factors.empty())
      apply_load_factor(problem_.settings.load_factors[step_ - earlier], step);
    if (count < problem_.samples()) keep_samples(step, {first_sample_, 1}, count);
    return step;
  }

  void take_steps(Index count) {
    const auto history = has_state(problem_) ? std::make_shared<LoadHistory>() : nullptr;
    const std::size_t failed_before = failed_.size();
    NewtonReport sums;
    int iterations = 0;
    SolveReport report;
    for (step_ = 0; step_ < step_count() && std::ssize(failed_) < static_cast<Index>(failed_before) + count; ++step_) {
      Case step = step_case(count);
      step.history = history;
      report = solve(step, backend_, *this, quiet_);
      for (FailedSample& failed : std::exchange(report.failed_samples, {})) {
        if (!failed_.insert(failed.sample).second) continue;
        if (step_count() > 1) failed.cause = fmt::format("in step {} of {}, {}", step_ + 1, step_count(), failed.cause);
        merge(total_, {.failed_samples = {failed}});
      }
      if (!report.newton) continue;
      iterations += report.iterations;
      report.iterations = iterations;
      report.newton->load_steps = sums.load_steps += report.newton->load_steps;
      report.newton->mean_iterations = sums.mean_iterations += report.newton->mean_iterations;
      report.newton->mean_linear_iterations = sums.mean_linear_iterations += report.newton->mean_linear_iterations;
    }
    report.samples = count - static_cast<Index>(failed_.size() - failed_before);
    total_.device = report.device;
    merge(total_, report);
  }

  const Case& problem_;
  const std::shared_ptr<Backend>& backend_;
  ResultSink& results_;
  const Observer& observer_;
  Observer quiet_;  ///< It says each line once.
  std::set<std::string> said_;
  std::set<Index> failed_;
  ScalarFields heat_;
  int step_ = 0;
  Index first_sample_ = 0;
  SolveReport total_;
};

}  // namespace

Settings settings_for_heat(Settings settings) {
  settings.fields.clear();
  if (settings.element == ElementKind::enhanced) settings.element.reset();
  return settings;
}

void solve_heat_first(Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer) {
  const std::optional<double> asked = std::exchange(problem.settings.tolerance, std::nullopt);
  problem.temperature = SampleField(solved_heat(problem, backend, observer).temperature());
  problem.settings.tolerance = asked;
  problem.heat.reset();
}

SolveReport solve_in_stages(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                            const Observer& observer) {
  const Stopwatch clock;
  SolveReport report = StagedSolve(problem, backend, results, observer).run();
  report.seconds = clock.seconds();
  return report;
}

}  // namespace fempinn::detail
