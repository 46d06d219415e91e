#pragma once

#include <functional>

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/checkpoints.hpp>
#include <fempinn/train/history.hpp>

namespace fempinn::detail {

/// Holds a run to its steps and its time limit, tells the history and the observer of each step, and saves checkpoints.
/// All ranks go by the clock of rank 0.
class StepLog {
 public:
  /// `name` is the case's. All is borrowed.
  StepLog(const std::string& name, const Settings& settings, ResultSink& results, const Backend& backend,
          const Observer& observer, const RunContext& context = {});

  /// Starts the clock. In a run that resumes, it first loads the state, and then returns true.
  bool start(std::function<void(StateArchive&)> state);
  /// Whether the run that is resumed was for other steps or seconds.
  bool has_new_limits() const;

  const Observer& observer() const { return observer_; }
  Index steps() const { return progress_.step; }
  bool has_advanced() const { return progress_.step > first_.steps; }
  /// How much of the run is over, by whichever of its limits comes first; 1 once the observer has ended it.
  double fraction() const { return is_ended_ ? 1 : fraction_after(0); }
  /// That fraction at the middle of the next step.
  double midway() const { return fraction_after(0.5); }

  void add(double loss, double learning_rate, std::optional<double> residual = {});
  /// Says that the state after the latest step is sound. It is saved if that is due, or if the run is asked to stop.
  void approve();
  /// Ends a run whose state is not sound.
  [[noreturn]] void diverge(const std::string& cause);
  /// Saves the last state, and fills in the report's steps, times and loss.
  void finish(RunReport& report);

  /// Says that L-BFGS ends the run here.
  void warn_of_stall() const;

 private:
  double fraction_after(double steps) const;
  bool is_checkpoint_due(double seconds) const;
  Milestone milestone();
  void save();

  const std::string& name_;
  const Settings& settings_;
  const Observer& observer_;
  RunContext context_;
  History history_;
  std::function<void(StateArchive&)> state_;
  Stopwatch clock_;
  double clock_offset_ = 0;  ///< The seconds of earlier launches, less those spent on checkpoints.
  Progress progress_{};
  double step_seconds_ = 0;
  Milestone first_, saved_;
  double saving_seconds_ = 0;
  bool is_due_ = false;
  bool is_ended_ = false;
  bool must_stop_ = false;
};

}  // namespace fempinn::detail
