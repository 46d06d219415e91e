#include <fempinn/parametric/sampled/training/context.hpp>

#include <algorithm>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/parametric/dense.hpp>
#include <fempinn/solve/samples/mesh_samples.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t least_scratch_bytes = 8 << 20, most_scratch_bytes = 192 << 20;

MemoryPlan plan_of_solver(const Domain& domain, const std::shared_ptr<Backend>& backend, std::size_t factor_bytes) {
  const Case centre = case_within_ranges(domain.problem, domain.problem.centre());
  const SolvedCase solved(centre, Formulation::energy);
  const ScaledCase scaled(solved.get());
  Engine engine(backend);
  ReferenceSolve reference(scaled.body(engine, domain.rule), scaled.elimination(),
                           {.factor_bytes = factor_bytes,
                            .applications = 50,
                            .refactorises = true,
                            .takes_matrices = is_incremental(centre)});
  const auto solver =
      make_sample_solver(scaled, reference, domain.is_linear() && domain.problem.has_one_body() ? 4 : 1);
  MemoryPlan plan = engine.fit();
  plan.setup_bytes += SampleSolver::host_bytes(solved.get());
  return plan;
}

/// The snapshots and their products, the modes with their copies on a tape, and the terms of the stiffness. At large
/// deformation a batch also holds some dozens of values at each Gauss point.
std::size_t bytes_for_modes(const Domain& domain, Index modes) {
  const Index snapshots = most_snapshots_for(modes), dofs = 3 * domain.mesh.node_count();
  const Index at_points = (domain.is_large() ? 400 : domain.has_host_laws ? 40 : 0) * std::ssize(domain.mesh.elements);
  return sizeof(double) *
         (dofs * (snapshots + 3 * modes + 40) + 10 * snapshots * snapshots + 200 * packed_size(modes) + at_points);
}

}  // namespace

ReductionPlan plan_sampling(const Domain& domain, const std::shared_ptr<Backend>& backend, const MemoryBudget& budget) {
  const Settings& settings = domain.problem.base.settings;
  const Index asked = domain.is_large() ? usual_most_modes : settings.steps.value_or(usual_most_modes);
  const std::size_t room = budget.room_for_arena({});
  ReductionPlan plan{.most_modes = std::clamp<Index>(asked, 1, 2000),
                     .scratch_bytes = std::clamp(room / 8, least_scratch_bytes, most_scratch_bytes)};
  while (plan.most_modes > 16 && bytes_for_modes(domain, plan.most_modes) > room / 2)
    plan.most_modes -= plan.most_modes / 8;
  const auto plan_with = [&](std::size_t factor_bytes) {
    MemoryPlan memory = plan_of_solver(domain, backend, factor_bytes);
    memory.setup_bytes += bytes_for_modes(domain, plan.most_modes) + plan.scratch_bytes;
    return memory;
  };
  plan.memory = budget.fit_factor(domain.problem.base.name, plan_with(budget.limit() / 2), plan_with);
  return plan;
}

}  // namespace fempinn::detail
