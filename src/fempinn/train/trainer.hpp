#pragma once

#include <fempinn/nn/optimizer.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// How a step is arranged to fit in memory.
struct StepLayout {
  int batch_parts = 1;  ///< Gradients are accumulated over so many parts of the batch.
  bool streams_samples = false;
};

/// The network, the optimiser and the recorded step, on an engine of their own.
class Trainer {
 public:
  /// Records every variant of the step. Nothing is allocated before `train`.
  Trainer(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend, const StepLayout& layout);

  Engine& engine() { return engine_; }
  const Parameters& parameters() const { return parameters_; }
  const StepLayout& layout() const { return layout_; }
  /// False where the formulation has nothing to learn from this case.
  bool has_objective() const { return objective_ != nullptr; }

  /// Runs to the end of the schedule, and fills in the report's steps, times and loss.
  void train(ResultSink& results, const Observer& observer, RunReport& report);

 private:
  void record_step(Tape& tape, int variant) const;

  const Case& problem_;
  const Settings& settings_;
  StepLayout layout_;
  Engine engine_;
  Parameters parameters_;
  SampleTable samples_;
  std::unique_ptr<Objective> objective_;
  std::unique_ptr<Optimizer> optimizer_;
  Variable learning_rate_;
  Variable loss_;
  std::vector<Program> steps_;
};

}  // namespace fempinn::detail
