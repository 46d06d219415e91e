#include <fempinn/parametric/reduced_model.hpp>

#include <fempinn/api/checks.hpp>
#include <fempinn/api/planner.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/affine/affine_model.hpp>
#include <fempinn/parametric/affine/greedy.hpp>
#include <fempinn/parametric/sampled/sampled_model.hpp>
#include <fempinn/parametric/sampled/training/context.hpp>
#include <fempinn/parametric/sampled/training/training.hpp>

namespace fempinn::detail {
namespace {

/// Checks the problem, and gives its terms if it can have a model with a bound.
std::optional<AffineTerms> checked_terms(const Problem& problem, const Observer& observer) {
  // Two supports may agree at the centre of the ranges, and nowhere else.
  Random random(problem.base.settings.seed);
  const Case some = case_within_ranges(problem, uniform_point(problem, random));
  check_for_solving(some, observer);
  if (has_state(some) || !some.settings.load_factors.empty())
    refuse_to_reduce(some.name + " has load steps, plasticity or another law with a state");
  if (is_incremental(some) || has_thermal_strain(some)) return std::nullopt;
  std::optional<AffineTerms> terms = affine_terms(problem);
  if (terms && !has_positive_stiffness(problem, *terms)) terms.reset();
  return terms;
}

}  // namespace

void refuse_to_reduce(const std::string& cause) {
  refuse(
      "{}, so no reduced model can be made of this problem. `fempinn solve PROBLEM --points POINTS.csv` solves it at "
      "any points",
      cause);
}

void refuse_free_body(const Problem& problem) {
  refuse_to_reduce(problem.base.name + (problem.base.unknown == Unknown::scalar
                                            ? ": neither a support nor a film holds the temperature of some part"
                                            : ": the supports leave a motion free"));
}

PlanReport plan_reduced_model(const Problem& problem, const Observer& observer) {
  const std::optional<AffineTerms> terms = checked_terms(problem, observer);
  const std::shared_ptr<Backend> backend = open_planner(problem.base.settings, observer);
  const MemoryBudget budget(*backend, problem.base.settings.memory);
  const ReductionPlan plan =
      terms ? plan_basis(problem, *terms, backend, budget) : plan_sampling(Domain(problem), backend, budget);
  PlanReport report{.device = backend->name(),
                    .device_description = backend->description(),
                    .settings = problem.base.settings,
                    .memory = plan.memory,
                    .largest_arena_bytes = plan.memory.arena_bytes,
                    .budget_bytes = budget.limit(),
                    .predicted_peak_bytes = budget.peak(plan.memory),
                    .predicted_host_bytes = budget.host_peak(plan.memory),
                    .notes = budget.notes()};
  report.settings.formulation = Formulation::reduced;
  report.notes.push_back(fmt::format(
      "the problem is {}, and there is room for {} modes, of which most problems need far fewer",
      terms ? "affine, so its errors are bounded" : "not affine, so its errors are estimated", plan.most_modes));
  if (!terms) report.notes.emplace_back("the arena is the solver's; what the later stages take is an estimate");
  return report;
}

/// The solves of an affine problem depend on each other, so the other ranks have no part in them.
std::unique_ptr<ReducedModel> train_reduced_model(const Problem& problem, const ReductionContext& context,
                                                  ReductionReport& report) {
  std::optional<AffineTerms> terms = context.ranks.leads() ? checked_terms(problem, context.observer) : std::nullopt;
  if (!context.ranks.any(terms.has_value())) return train_sampled_model(problem, context, report);
  return terms ? train_affine_model(problem, std::move(*terms), context, report) : nullptr;
}

std::unique_ptr<ReducedModel> read_reduced_model(const Problem& problem, const Hdf5Object& parent) {
  return parent.has_member(sampled_group) ? read_sampled_model(problem, parent) : read_affine_model(problem, parent);
}

}  // namespace fempinn::detail
