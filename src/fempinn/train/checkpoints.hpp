// What a run needs of the place that keeps its state, and the rules for going on from there.
#pragma once

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/ranks.hpp>
#include <fempinn/nn/state_archive.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// How a run was set up.
struct RunRecord {
  Settings settings;  ///< With the defaults filled in.
  std::string device;
  int ranks = 1;
  StepLayout layout;
  std::size_t arena_budget = 0;   ///< That activations were recomputed to meet; 0 if none were.
  bool uses_less_memory = false;  ///< By FormulationParts::use_less_memory.
};

/// How far a run has come.
struct Milestone {
  Index steps = 0;
  double seconds = 0;
  double loss = 0;
  double step_seconds = 0;  ///< The median.
};

struct Resumption {
  RunRecord record;
  Milestone milestone;
  bool has_diverged = false;  ///< At a later step.
};

class Checkpoints {
 public:
  using State = FunctionRef<void(StateArchive&)>;

  virtual ~Checkpoints() = default;
  /// For messages.
  virtual std::string name() const = 0;
  /// Null in a run that starts afresh.
  virtual const Resumption* resumption() const = 0;
  /// Loads that run's state, and hands its history to the results.
  virtual void load(State state) = 0;

  /// Only rank 0 makes these calls. A checkpoint includes all the history that the results have been given.
  virtual void set_record(const RunRecord& record) = 0;
  /// Writes one that is not kept, so that a disk too small for it shows at once, and the first takes no new memory.
  /// From here on, a kill leaves no other run's checkpoint to be resumed in the place of this one's.
  virtual void start(State state) = 0;
  virtual void save(const Milestone& milestone, State state) = 0;
  virtual void note_divergence() = 0;
};

/// What a run has beside its case.
struct RunContext {
  Checkpoints* checkpoints = nullptr;
  Ranks* ranks = &Ranks::alone();

  const Resumption* resumption() const { return checkpoints ? checkpoints->resumption() : nullptr; }
};

inline bool have_same_limits(const Settings& a, const Settings& b) {
  return a.steps == b.steps && a.time_limit == b.time_limit;
}

/// Gives the settings that were left out the values of the run that is resumed.
void adopt_settings(const Resumption& earlier, Settings& settings);

/// Refuses a run that would not be the earlier one going on, and warns of a change that only costs the same bits.
void check_resumable(const Checkpoints& checkpoints, const RunRecord& record, const Observer& observer);

/// Fails with Failure::stopped if the observer asks for that.
void stop_if_requested(const Observer& observer);

}  // namespace fempinn::detail
