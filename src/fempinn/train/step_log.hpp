#pragma once

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/history.hpp>
#include <fempinn/train/report.hpp>

namespace fempinn::detail {

/// Holds a run to its steps and its time limit, and tells the history and the observer of each step. Its clock starts
/// when it is made.
class StepLog {
 public:
  StepLog(const Settings& settings, ResultSink& results, const Backend& backend, const Observer& observer)
      : settings_(settings), observer_(observer), history_(results, backend) {}

  Index steps() const { return progress_.step; }
  /// How much of the run is over, by whichever of its limits comes first; 1 once the observer has ended it.
  double fraction() const { return is_stopped_ ? 1 : fraction_after(0); }
  /// The same at the middle of the next step.
  double midway() const { return fraction_after(0.5); }

  void add(double loss, double learning_rate, std::optional<double> residual = {});
  /// Fills in the report's steps, times and loss.
  void finish(RunReport& report);

  /// Says that L-BFGS ends the run here.
  void warn_of_stall() const;

 private:
  double fraction_after(double steps) const;

  const Settings& settings_;
  const Observer& observer_;
  History history_;
  Stopwatch clock_;
  Progress progress_{};
  double step_seconds_ = 0;
  bool is_stopped_ = false;
};

}  // namespace fempinn::detail
