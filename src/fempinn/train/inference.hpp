#pragma once

#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// A model's predictor for one case, on an engine of its own. It is planned at once, and needs neither memory nor the
/// model's weights before `predict`.
class Inference {
 public:
  Inference(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
            std::optional<double> tolerance);

  const MemoryPlan& plan() const { return *plan_; }
  SolveReport predict(SampleRange samples, ResultSink& results, const Observer& observer);
  /// After `predict`.
  std::vector<MethodFigures> compare(SampleRange samples) { return predictor_->compare(samples); }

 private:
  Engine engine_;
  Parameters parameters_;
  std::unique_ptr<Predictor> predictor_;
  const MemoryPlan* plan_;
};

}  // namespace fempinn::detail
