#pragma once

#include <fempinn/nn/lbfgs.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/train/formulation.hpp>
#include <fempinn/train/step_log.hpp>

namespace fempinn::detail {

/// The network, the optimiser and the recorded step, on an engine of their own.
class Trainer final : public Training {
 public:
  /// Records every variant of the step. Nothing is allocated before `train`.
  Trainer(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend, const StepLayout& layout);

  Engine& engine() override { return engine_; }
  const Parameters& parameters() const override { return parameters_; }
  StepLayout layout() const override { return layout_; }
  bool has_objective() const override { return objective_ != nullptr; }
  void train(ResultSink& results, const Observer& observer, RunReport& report) override;
  void save(Model& model) const override { save_weights(parameters_, model); }

 private:
  void record_step(Tape& tape, int variant) const;
  void descend_by_batches(StepLog& log);
  void descend_by_lbfgs(StepLog& log);

  const Case& problem_;
  const Settings& settings_;
  StepLayout layout_;
  Engine engine_;
  Parameters parameters_;
  SampleTable samples_;
  std::unique_ptr<Objective> objective_;
  std::unique_ptr<Optimizer> optimizer_;
  std::optional<Lbfgs> lbfgs_;
  Variable learning_rate_;
  Variable loss_;  ///< And then the residual, or -1.
  std::vector<Program> steps_;
};

}  // namespace fempinn::detail
