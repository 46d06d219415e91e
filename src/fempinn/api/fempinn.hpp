// The public interface: a case goes in and results come out. Every failure is a fempinn::Error, and nothing is printed.
#pragma once

#include <fempinn/api/device.hpp>
#include <fempinn/api/example_cases.hpp>
#include <fempinn/core/error.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/io/case_file.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/io/vtu_export.hpp>
#include <fempinn/train/budget.hpp>
#include <fempinn/train/case.hpp>
#include <fempinn/train/report.hpp>
#include <fempinn/train/results.hpp>

namespace fempinn {

/// As "0.1.0".
const char* version();

/// What `run` would need, without allocating it.
PlanReport plan(const Case& problem, const Observer& observer = {});

/// Trains a model, and hands it to `results` with the history and the fields of the held-out samples.
RunReport run(const Case& problem, ResultSink& results, const Observer& observer = {});

/// Solves every sample by ordinary finite elements, in float64.
SolveReport solve(const Case& problem, ResultSink& results, const Observer& observer = {});

/// Applies a model to every sample. The model's network and elements take the place of those that the case names.
SolveReport predict(const Model& model, Case problem, ResultSink& results, const Observer& observer = {});

/// One operation, checked against the float64 reference. The errors are relative, and those of float32.
struct OperationCheck {
  std::string name;
  double value_error;
  double gradient_error;
  double finite_difference_error;  ///< Of the reference's own gradient.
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
