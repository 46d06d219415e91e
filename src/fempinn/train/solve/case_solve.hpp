#pragma once

#include <memory>

#include <fempinn/train/budget.hpp>
#include <fempinn/train/formulation.hpp>
#include <fempinn/train/solve/sample_solver.hpp>

namespace fempinn::detail {

/// Solves some samples of a case by ordinary finite elements, in the budget. It chooses the preconditioner, and takes
/// a stronger one where that stalls.
SolveReport solve_samples(const Case& problem, SampleRange samples, const Goal& goal,
                          const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                          const Observer& observer);

/// Completes the `report` of a prediction that has stopped short of the end of `samples`, by solving the rest.
void solve_the_rest(const Case& problem, const Model& model, SampleRange samples,
                    const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                    const Observer& observer, SolveReport& report);

}  // namespace fempinn::detail
