#include <fempinn/parametric/affine/greedy.hpp>

#include <algorithm>

#include <fempinn/api/device.hpp>
#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/parametric/affine/growing_basis.hpp>
#include <fempinn/parametric/affine/projection.hpp>
#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// Training aims at this share of the tolerance, so that few points miss it and a stress at one node is good too.
constexpr double aimed_share = 0.25;
/// A mode is the worst of at least so many fresh points. Training ends when the larger number all pass.
constexpr int least_candidates = 64, passing_candidates = 2000;
/// Training has stalled when so many modes have not halved the worst bound.
constexpr Index stalling_modes = 60;

struct WorstPoint {
  std::vector<double> point;
  double bound = -1;
  double missing_share = 0;  ///< The share of the points whose bound is over the tolerance.
};

WorstPoint find_worst(const Problem& problem, Projection& projection, Random& random, int least, double tolerance) {
  WorstPoint worst;
  int count = 0, misses = 0;
  for (; count < passing_candidates && (count < least || worst.bound <= aimed_share * tolerance); ++count) {
    std::vector<double> point = random_point(problem, random);
    const double bound = projection.solve(point);
    misses += bound <= tolerance ? 0 : 1;
    if (!(bound <= worst.bound)) worst = {std::move(point), bound};
  }
  worst.missing_share = misses / static_cast<double>(count);
  return worst;
}

/// The basis may take half of what the budget has free.
Index most_modes_for(const Problem& problem, const FullOrder& full, const MemoryBudget& budget) {
  const Index lifts = full.lifts().cols();
  Index modes = std::min({problem.base.settings.steps.value_or(usual_most_modes), full.size(), Index{10'000}});
  const auto room = static_cast<double>(budget.room_for_arena({}));
  while (modes > 16 && GrowingBasis::bytes(full, lifts + modes) > room / 2) modes -= modes / 8;
  return lifts + modes;
}

ReductionPlan plan_with(const Problem& problem, FullOrder& full, const std::shared_ptr<Backend>& backend,
                        const MemoryBudget& budget) {
  const Index most_modes = most_modes_for(problem, full, budget);
  return {full.plan(backend, budget, static_cast<std::size_t>(GrowingBasis::bytes(full, most_modes))), most_modes};
}

}  // namespace

ReductionPlan plan_basis(const Problem& problem, const AffineTerms& terms, const std::shared_ptr<Backend>& backend,
                         const MemoryBudget& budget) {
  FullOrder full(problem, terms);
  return plan_with(problem, full, backend, budget);
}

ReducedBasis build_basis(const Problem& problem, const AffineTerms& terms, const ReductionContext& context,
                         ReductionReport& report) {
  const Stopwatch clock;
  const Settings& settings = problem.base.settings;
  const Observer& observer = context.observer;
  const double tolerance = context.tolerance;
  Random random(settings.seed);
  const std::shared_ptr<Backend> backend = open_backend(settings, observer);
  backend->stop_requested = observer.stop_requested;
  const MemoryBudget budget(*backend, settings.memory);
  FullOrder full(problem, terms);
  warn_of_locking(full.solved().get(), observer);
  const Outputs outputs(problem);
  const ReductionPlan plan = plan_with(problem, full, backend, budget);
  const Index most_modes = plan.most_modes;
  report.predicted_peak_bytes = budget.peak(plan.memory);
  full.prepare();
  full.keep_solves_in(context.journal);
  report.device = backend->name();
  report.unknowns = full.unknowns();

  // The residual is a small difference of large terms, so the solves for those must be far more accurate than it.
  GrowingBasis growing(problem, full, outputs, most_modes, std::max(1e-4 * tolerance, 1e-10));
  Projection projection(problem, terms, growing.basis());
  const char* limit = nullptr;
  double halved_bound = INFINITY;
  Index halved_at = 0;
  WorstPoint worst = find_worst(problem, projection, random, least_candidates, tolerance);
  while (!(worst.bound <= aimed_share * tolerance) && !limit) {
    stop_if_requested(observer);
    if (worst.bound < halved_bound / 2) std::tie(halved_bound, halved_at) = std::pair(worst.bound, growing.size());
    projection.solve(worst.point);
    if (growing.size() == most_modes) {
      limit = "the most modes that --steps and the memory allow";
    } else if (clock.seconds() > settings.time_limit.value_or(INFINITY)) {
      limit = "its time limit";
    } else if (growing.size() > halved_at + stalling_modes + full.loads().cols() * full.reference().size() ||
               !growing.add(full.solve_at(worst.point, 0.1 * aimed_share * tolerance).displacement,
                            projection.coordinates())) {
      limit = "the accuracy that rounding allows";
    }
    worst = find_worst(problem, projection, random, limit ? passing_candidates / 10 : least_candidates, tolerance);
  }
  if (worst.missing_share > 0) {
    observer.warn(fmt::format(
        "training ended at {}, with {}. About {:.0f}% of the points miss the tolerance, and will go to the solver",
        limit, counted(growing.size(), "mode"), std::max(1.0, 100 * worst.missing_share)));
  }
  report.modes = growing.size();
  report.error = worst.bound;
  report.solved_share = worst.missing_share;

  constexpr int timed_solves = 3;
  SolveJournal none;
  full.keep_solves_in(none);
  const Stopwatch solving;
  for (int k = 0; k < timed_solves; ++k) full.solve_at(random_point(problem, random), tolerance);
  report.solve_seconds = solving.seconds() / timed_solves;
  ReducedBasis basis = std::move(growing).finish();
  report.training_seconds = clock.seconds();
  return basis;
}

}  // namespace fempinn::detail
