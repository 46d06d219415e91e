#pragma once

#include <deque>

#include <fempinn/nn/lbfgs.hpp>
#include <fempinn/train/descent.hpp>
#include <fempinn/train/other_meshes.hpp>

namespace fempinn::detail {

/// The network, the optimiser and the recorded step, on an engine of their own.
class Trainer final : public Training {
 public:
  /// Records every program of a step, which takes a batch from the case and one from each further case. Nothing is
  /// allocated before `train`.
  Trainer(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend, const StepLayout& layout,
          Ranks& ranks = Ranks::alone(), const std::deque<OtherMesh>& further = {});

  /// The most samples that one of so many ranks takes at a time, and how many ranks get any.
  static int largest_share(const Settings& settings, int ranks);
  static Index busy_ranks(const Case& problem, const Settings& settings);

  Engine& engine() override { return engine_; }
  const Parameters& parameters() const override { return parameters_; }
  StepLayout layout() const override { return layout_; }
  bool has_objective() const override { return cases_.front().objective != nullptr; }
  void train(StepLog& log, RunReport& report) override;
  void save(Model& model) const override { save_weights(parameters_, model); }

 private:
  struct TrainedCase {
    TrainedCase(const ModelContext& context, const std::vector<Index>& part_sizes, bool streams);

    Index sample_count;
    SampleTable samples;
    std::unique_ptr<Objective> objective;
  };

  void record_step(Tape& tape);
  void archive(StateArchive& archive);
  void descend_by_batches(StepLog& log);
  void descend_by_lbfgs(StepLog& log);

  const Settings& settings_;
  StepLayout layout_;
  Ranks& ranks_;
  SampleRange share_;  ///< This rank's places in a batch.
  Engine engine_;
  Parameters parameters_;
  std::optional<Parameters> shared_parameters_;
  std::deque<TrainedCase> cases_;
  std::optional<Descent> descent_;
  std::optional<Lbfgs> lbfgs_;
  std::optional<RankSum> lbfgs_sum_;
  Program step_{};
};

}  // namespace fempinn::detail
