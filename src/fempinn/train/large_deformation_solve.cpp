// `solve` for a hyperelastic material.
#include <algorithm>

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/budget.hpp>
#include <fempinn/train/large_deformation.hpp>
#include <fempinn/train/newton_samples.hpp>
#include <fempinn/train/solver_batch.hpp>

namespace fempinn::detail {
namespace {

/// Everything that solves a case, planned but with no memory yet. Each sample is preconditioned by its own moduli.
struct NewtonMachinery {
  NewtonMachinery(const ScaledCase& scaled, const std::shared_ptr<Backend>& backend, const ReferenceOptions& options)
      : problem(scaled.source()),
        engine(backend, {.workspace_cap = problem.settings.workspace.value_or(unlimited)}),
        solid(Body(engine, scaled.mesh(), element_rule(problem), problem.poisson), *problem.material),
        follower(solid.body(), scaled.pressed_faces()),
        reference(solid.body(), problem.fixed, options),
        newton(solid, follower, reference),
        plan(engine.fit()) {
    plan.setup_bytes += NewtonSamples::host_bytes(problem);
  }

  const Case& problem;
  Engine engine;
  Solid solid;
  FollowerPressure follower;
  ReferenceSolve reference;
  Newton newton;
  MemoryPlan plan;
};

double largest_contrast(const SampleField& field) {
  double contrast = 1;
  std::vector<double> young(field.size());
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, young);
    const auto ends = std::minmax_element(young.begin(), young.end());
    contrast = std::max(contrast, *ends.second / *ends.first);
  }
  return contrast;
}

}  // namespace

SolveReport solve_large_deformation(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                                    const Observer& observer) {
  const Stopwatch stopwatch;
  const MemoryBudget budget(*backend, problem, results);
  const ScaledCase scaled(problem);
  const Index count = problem.samples();
  constexpr double applications_a_sample = 50;
  ReferenceOptions options{
      .factor_bytes = budget.limit() / 2,
      .applications = applications_a_sample * (problem.young.varies() ? 1 : static_cast<double>(count)),
      .contrast = largest_contrast(problem.young),
      .refactorises = problem.young.varies(),
      .threads = problem.settings.threads};
  std::optional<NewtonMachinery> machinery(std::in_place, scaled, backend, options);
  budget.fit_factor(problem.name, machinery->plan, [&](std::size_t factor_bytes) {
    options.factor_bytes = factor_bytes;
    return machinery.emplace(scaled, backend, options).plan;
  });

  machinery->engine.bind();
  NewtonSamples samples(scaled, machinery->newton);
  for (Index sample = 0; sample < count; ++sample) {
    const ScaledSample& values = samples.load(sample);
    if (sample == 0 || problem.young.varies()) machinery->reference.factorise(values.young);
    machinery->newton.solve({problem.settings.tolerance.value_or(usual_tolerance)}, problem.numbers[sample]);
    samples.warn_if_buckled(observer);
    samples.write(results);
    if (observer.sample_done) observer.sample_done(sample + 1, count);
  }
  SolveReport report = samples.report();
  report.device = backend->name();
  report.arena_bytes = machinery->plan.arena_bytes;
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace fempinn::detail
