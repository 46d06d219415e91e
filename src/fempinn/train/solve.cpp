// Ordinary finite elements. The samples either share one preconditioner and go in batches, or each gets its own.
#include <algorithm>
#include <cmath>

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/budget.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/large_deformation.hpp>
#include <fempinn/train/solver_batch.hpp>

namespace fempinn::detail {
namespace {

/// The most, over the samples, of the largest modulus over the smallest.
struct Contrasts {
  double absolute = 1;
  double relative = 1;  ///< With each modulus over the element's mean: the condition number under a shared factor.
};

Contrasts contrasts_of(const SampleField& field, std::span<const double> mean) {
  const auto spread = [](const std::vector<double>& values) {
    const auto ends = std::minmax_element(values.begin(), values.end());
    return *ends.second / *ends.first;
  };
  Contrasts contrasts;
  std::vector<double> young(mean.size());
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, young);
    contrasts.absolute = std::max(contrasts.absolute, spread(young));
    for (std::size_t k = 0; k < young.size(); ++k) young[k] /= mean[k];
    contrasts.relative = std::max(contrasts.relative, spread(young));
  }
  return contrasts;
}

/// Everything that solves a case, planned but with no memory yet.
class Machinery {
 public:
  Machinery(const ScaledCase& problem, const std::shared_ptr<Backend>& backend, const ReferenceOptions& options)
      : problem_(problem),
        engine_(backend, {.workspace_cap = problem.source().settings.workspace.value_or(unlimited)}),
        reference_(Body(engine_, problem.mesh(), element_rule(problem.source()), problem.source().poisson),
                   problem.source().fixed, options) {}

  const ReferenceSolve& reference() const { return reference_; }

  MemoryPlan plan(Index batch) {
    solver_.emplace(reference_, batch);
    MemoryPlan plan = engine_.fit();
    // The buffers of results come after a first factorisation, but are there during later ones.
    const std::size_t buffers = SolverBatch::host_bytes(problem_.mesh());
    plan.setup_bytes =
        problem_.source().young.varies() ? plan.setup_bytes + buffers : std::max(plan.setup_bytes, buffers);
    return plan;
  }

  /// With no `shared_young`, each sample is preconditioned by its own moduli.
  SolveReport run(std::span<const double> shared_young, double tolerance, ResultSink& results,
                  const Observer& observer) {
    engine_.bind();
    if (!shared_young.empty()) reference_.factorise(shared_young);
    SolverBatch batch(problem_, *solver_);
    const Index samples = problem_.source().samples();
    for (Index first = 0; first < samples; first += solver_->batch()) {
      const Index count = std::min(solver_->batch(), samples - first);
      batch.load(first, count);
      if (shared_young.empty()) reference_.factorise(batch.latest().young);
      solver_->solve(tolerance, problem_.source().numbers.from(first));
      batch.write(results);
      if (observer.sample_done) observer.sample_done(first + count, samples);
    }
    return batch.report();
  }

 private:
  const ScaledCase& problem_;
  Engine engine_;
  ReferenceSolve reference_;
  std::optional<Solver> solver_;
};

}  // namespace

SolveReport solve_solid(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                        const Observer& observer) {
  const Stopwatch stopwatch;
  const Settings& settings = problem.settings;
  const MemoryBudget budget(*backend, problem, results);
  backend->stop_requested = observer.stop_requested;
  warn_of_locking(problem, observer);
  if (problem.material) return solve_large_deformation(problem, backend, results, observer);
  const ScaledCase scaled(problem);
  const Index samples = problem.samples();
  const double tolerance = settings.tolerance.value_or(usual_tolerance);
  const std::vector<double> mean = scaled.mean_young(samples);
  const Contrasts contrasts = contrasts_of(problem.young, mean);

  // Sharing multiplies the iterations by the root of the relative contrast.
  const double slowdown = std::sqrt(contrasts.relative);
  const double digits = std::max(1.0, -std::log10(tolerance));
  const double applications = 2 + digits / 2;
  ReferenceOptions options{.factor_bytes = budget.limit() / 2,
                           .applications = applications * slowdown * static_cast<double>(samples),
                           .contrast = contrasts.absolute,
                           .refactorises = problem.young.varies(),
                           .threads = settings.threads,
                           .followed_young = problem.young.varies() ? std::span<const double>() : mean};
  std::optional<Machinery> machinery(std::in_place, scaled, backend, options);
  const bool is_direct = machinery->reference().method() == SolveMethod::direct;
  const double extra_iterations = (is_direct ? 1.2 : 2.5) * digits * (slowdown - 1);
  const bool shares = !problem.young.varies() || extra_iterations <= machinery->reference().factorisation_cost();
  if (!shares && is_direct) {
    options.applications = applications;
    machinery.emplace(scaled, backend, options);
  }

  // A batch reads the factor once for all its samples.
  const Index batch = shares ? std::min<Index>(samples, problem.mesh.node_count() < 100'000 ? 4 : 1) : 1;
  const MemoryPlan plan = budget.fit_factor(problem.name, machinery->plan(batch), [&](std::size_t factor_bytes) {
    options.factor_bytes = factor_bytes;
    return machinery.emplace(scaled, backend, options).plan(1);
  });

  SolveReport report =
      machinery->run(shares ? std::span(mean) : std::span<const double>(), tolerance, results, observer);
  report.device = backend->name();
  report.arena_bytes = plan.arena_bytes;
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace fempinn::detail
