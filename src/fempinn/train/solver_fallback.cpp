#include <fempinn/train/solver_fallback.hpp>

#include <fmt/core.h>

#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/samples/case_solve.hpp>

namespace fempinn::detail {

SolveReport solve_for_model(const Case& problem, const Model& model, SampleRange samples,
                            const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                            const Observer& observer) {
  Case with_element = problem;
  with_element.settings.element = model.settings.element;
  const std::optional<double> tolerance = problem.settings.tolerance;
  const Goal goal = model.settings.stages ? Goal::of_prediction(tolerance) : Goal::of_solve(tolerance);
  return solve_samples(with_element, samples, goal, backend, budget, results, observer);
}

void solve_the_rest(const Case& problem, const Model& model, SampleRange samples,
                    const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                    const Observer& observer, SolveReport& report) {
  const Index done = report.samples + std::ssize(report.failed_samples);
  const SampleRange rest{samples.first + done, samples.end};
  if (rest.size() == 0) return;
  observer.warn(fmt::format("the model is too far from sample {} to be worth iterating on, so the solver takes over",
                            problem.numbers[rest.first]));
  Observer counting_on = observer;
  if (observer.sample_done) {
    counting_on.sample_done = [&](Index more, Index) { observer.sample_done(done + more, samples.size()); };
  }
  try {
    const SolveReport solved = solve_for_model(problem, model, rest, backend, budget, results, counting_on);
    merge(report, solved);
    report.seconds += solved.seconds;
  } catch (const Error& error) {
    if (error.failure() != Failure::memory) throw;
    for (Index sample = rest.first; sample < rest.end; ++sample) {
      const Index number = problem.numbers[sample];
      report.failed_samples.push_back(
          {number, fmt::format("sample {} needs the solver, but {}", number, error.what())});
    }
  }
}

}  // namespace fempinn::detail
