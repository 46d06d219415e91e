#pragma once

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/parametric/points.hpp>
#include <fempinn/parametric/sampled/domain.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn::detail {

/// What all stages of a sampled model's training share.
struct TrainingContext {
  const Domain& domain;
  const Observer& observer;
  double tolerance;
  Stopwatch clock;
  std::shared_ptr<Backend> backend;
  MemoryBudget budget{*backend, settings().memory};
  Random random{settings().seed};

  const Settings& settings() const { return domain.problem.base.settings; }
  double time_limit() const { return settings().time_limit.value_or(INFINITY); }
  std::vector<double> random_point() { return detail::random_point(domain.problem, random); }

  /// Binds an engine, or refuses it for want of memory.
  void bind(Engine& engine) const {
    const MemoryPlan& plan = engine.fit();
    if (!budget.fits(plan)) budget.reject(domain.problem.base.name, plan);
    engine.bind();
  }
};

}  // namespace fempinn::detail
