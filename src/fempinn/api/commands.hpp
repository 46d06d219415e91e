// The commands, on a case in memory. An exception from an observer or a sink ends one, and reaches the caller. A
// sample that fails does not: the others go to the sink, and then the command throws SamplesFailed.
#pragma once

#include <fempinn/api/resources.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/case/results.hpp>

namespace fempinn {

/// The library's version, such as "0.1.0".
const char* version();

/// What `run` would need, without allocating it.
PlanReport plan(const Case& problem, const Observer& observer = {});

/// Trains a model, and hands it to `results` with the history and the fields of the held-out samples.
RunReport run(const Case& problem, ResultSink& results, const Observer& observer = {}, const Resources& resources = {});

/// Solves every sample by ordinary finite elements, in float64.
SolveReport solve(const Case& problem, ResultSink& results, const Observer& observer = {},
                  const Resources& resources = {});

/// Applies a model to every sample. The model's network and elements take the place of those that the case names.
SolveReport predict(const Model& model, Case problem, ResultSink& results, const Observer& observer = {},
                    const Resources& resources = {});

/// The size of Resources::arena that `solve`, and `predict`, need. For `run` it is PlanReport::largest_arena_bytes.
std::size_t solve_arena_bytes(const Case& problem);
std::size_t predict_arena_bytes(const Model& model, const Case& problem);

/// One operation, checked against the float64 reference. The errors are relative, and it runs in float32.
struct OperationCheck {
  std::string name;
  double value_error;
  double gradient_error;
  double finite_difference_error;  ///< The error of the reference's own gradient.
  std::string fault;               ///< Empty if it passed.
};

struct SelftestReport {
  std::string device;
  std::string device_description;
  std::vector<OperationCheck> checks;

  Index failures() const;
};

/// Checks every operation and its gradient on settings.device. Observer::sample_done counts the checks.
SelftestReport selftest(const Settings& settings = {}, const Observer& observer = {});

}  // namespace fempinn
