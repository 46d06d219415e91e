#pragma once

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/parametric/points.hpp>
#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/parametric/sampled/domain.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn::detail {

/// The most snapshots that training takes, if it may make so many modes.
constexpr Index most_snapshots_for(Index most_modes) { return 2 * most_modes + 52; }

/// Finds the most modes that fit, with their snapshots, beside the solver.
ReductionPlan plan_sampling(const Domain& domain, const std::shared_ptr<Backend>& backend, const MemoryBudget& budget);

/// What all stages of a sampled model's training share.
struct TrainingContext : ReductionContext {
  const Domain& domain;
  Stopwatch clock;
  std::shared_ptr<Backend> backend;
  MemoryBudget budget{*backend, settings().memory};
  ReductionPlan plan = plan_sampling(domain, backend, budget);
  Random random{settings().seed};

  const Settings& settings() const { return domain.problem.base.settings; }
  double time_limit() const { return settings().time_limit.value_or(INFINITY); }
  std::vector<double> random_point() { return detail::random_point(domain.problem, random); }

  /// The values in float64 that the dense matrices of one stage may hold.
  Index scratch_values() const { return static_cast<Index>(plan.scratch_bytes / sizeof(double)); }

  /// Binds an engine, or refuses it for want of memory.
  void bind(Engine& engine) const {
    const MemoryPlan& own = engine.fit();
    if (!budget.fits(own)) budget.reject(domain.problem.base.name, own);
    engine.bind();
  }
};

}  // namespace fempinn::detail
