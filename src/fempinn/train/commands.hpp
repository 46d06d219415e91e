// The commands, on a back end that is already open. Each expects a case that has passed the checks of api/.
#pragma once

#include <memory>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/train/case.hpp>
#include <fempinn/train/report.hpp>
#include <fempinn/train/results.hpp>

namespace fempinn::detail {

PlanReport plan(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer);

RunReport run(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
              const Observer& observer);

SolveReport solve(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                  const Observer& observer);

SolveReport predict(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                    ResultSink& results, const Observer& observer);

}  // namespace fempinn::detail
