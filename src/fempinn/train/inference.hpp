#pragma once

#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// A model's prediction for one case, on an engine of its own. It is planned at once, and needs neither memory nor the
/// model's weights before `predict`.
class Inference {
 public:
  Inference(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
            std::optional<double> tolerance, SampleSource source = SampleSource::whole_case);

  const MemoryPlan& plan() const { return *plan_; }
  /// Allocates the arena, and loads the weights. `predict` does so if need be.
  void bind() { engine_.bind(); }
  void set_tolerance(std::optional<double> tolerance) { tolerance_ = tolerance; }
  SolveReport predict(SampleRange samples, ResultSink& results, const Observer& observer);
  /// Compares the network with the other methods. Call it after `predict`.
  std::vector<MethodFigures> compare(SampleRange samples) { return prediction_->compare(samples); }

 private:
  Engine engine_;
  Parameters parameters_;
  std::unique_ptr<Prediction> prediction_;
  const MemoryPlan* plan_;
  std::optional<double> tolerance_;
};

}  // namespace fempinn::detail
