// The solver in the place of a model, where that is faster or the model is too poor.
#pragma once

#include <memory>

#include <fempinn/case/report.hpp>
#include <fempinn/case/sample_range.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn::detail {

/// Solves samples in the place of a model: with its elements, and to the goal of its predictions.
SolveReport solve_for_model(const Case& problem, const Model& model, SampleRange samples,
                            const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                            const Observer& observer);

/// Completes the `report` of a prediction that has stopped short of the end of `samples`, by solving the rest.
void solve_the_rest(const Case& problem, const Model& model, SampleRange samples,
                    const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                    const Observer& observer, SolveReport& report);

}  // namespace fempinn::detail
