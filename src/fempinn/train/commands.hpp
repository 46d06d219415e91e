// The commands, on a back end that is already open. Each expects a case that has passed the checks of api/.
#pragma once

#include <memory>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {

PlanReport plan(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer);

/// Of several ranks, only rank 0 gives the results a model and fields.
RunReport run(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
              const Observer& observer, const RunContext& context = {});

SolveReport solve(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                  const Observer& observer);

SolveReport predict(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                    ResultSink& results, const Observer& observer);

/// For a case that `is_on_other_mesh`.
SolveReport predict_on_other_mesh(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                                  ResultSink& results, const Observer& observer);

/// The commands call these once they have mapped the case, which then has no voids and nothing that is free to move.
PlanReport plan_solid(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer);
RunReport run_solid(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                    const Observer& observer, const RunContext& context);
SolveReport predict_solid(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                          ResultSink& results, const Observer& observer);

/// Refuses a case whose mesh is not the one that a model was trained on.
void check_same_mesh(const Case& problem, const Mesh& trained);

}  // namespace fempinn::detail
