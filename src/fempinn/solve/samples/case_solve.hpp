#pragma once

#include <memory>

#include <fempinn/case/sample_range.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/solve/samples/sample_solver.hpp>

namespace fempinn::detail {

/// Solves some samples of a case by ordinary finite elements, in the budget. It chooses the preconditioner, and takes
/// a stronger one where that stalls.
SolveReport solve_samples(const Case& problem, SampleRange samples, const Goal& goal,
                          const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                          const Observer& observer);

/// All the samples of a case that is solid throughout, and in which nothing is free to move.
SolveReport solve_solid(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                        const Observer& observer);

/// Completes the `report` of a prediction that has stopped short of the end of `samples`, by solving the rest.
void solve_the_rest(const Case& problem, const Model& model, SampleRange samples,
                    const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                    const Observer& observer, SolveReport& report);

}  // namespace fempinn::detail
