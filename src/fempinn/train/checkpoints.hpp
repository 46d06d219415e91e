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
  std::size_t arena_budget = 0;   ///< The budget that activations were recomputed to meet, or 0.
  bool uses_less_memory = false;  ///< Whether FormulationParts::use_less_memory was called.
};

/// How far a run has come.
struct Milestone {
  Index steps = 0;
  double seconds = 0;
  double loss = 0;
  double step_seconds = 0;  ///< The median time of a step.
};

struct Resumption {
  RunRecord record;
  Milestone milestone;
  bool has_diverged = false;  ///< Whether the run diverged after this milestone.
};

class Checkpoints {
 public:
  using State = FunctionRef<void(StateArchive&)>;

  virtual ~Checkpoints() = default;
  /// The name that messages give the checkpoint.
  virtual std::string name() const = 0;
  /// The run that is resumed, or null in one that starts afresh.
  virtual const Resumption* resumption() const = 0;
  /// Loads that run's state, and hands its history to the results.
  virtual void load(State state) = 0;

  /// Only rank 0 makes these calls. A checkpoint includes all the history that the results have been given.
  virtual void set_record(const RunRecord& record) = 0;
  /// Writes a trial checkpoint, so that a disk too small for it shows at once, and the first real one takes no new
  /// memory. From here on, a kill leaves no other run's checkpoint to be resumed in the place of this one's.
  virtual void start(State state) = 0;
  virtual void save(const Milestone& milestone, State state) = 0;
  virtual void note_divergence() = 0;
};

/// What a run needs apart from its case.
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
