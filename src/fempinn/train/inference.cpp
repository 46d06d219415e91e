#include <fempinn/train/inference.hpp>

#include <fempinn/core/stopwatch.hpp>

namespace fempinn::detail {

Inference::Inference(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
                     std::optional<double> tolerance)
    : engine_(backend, {.workspace_cap = problem.settings.workspace.value_or(unlimited)}),
      parameters_(engine_, model.settings.precision, 0),
      predictor_(formulation_of(model).predictor({problem, model, engine_, parameters_}, tolerance)),
      plan_(&engine_.fit()) {
  engine_.defer([this, &model] { load_weights(model, parameters_); });
}

SolveReport Inference::predict(SampleRange samples, ResultSink& results, const Observer& observer) {
  const Stopwatch clock;
  engine_.bind();
  SolveReport report = predictor_->predict(samples, results, observer);
  report.device = engine_.backend().name();
  report.samples = samples.size();
  report.seconds = clock.seconds();
  report.arena_bytes = plan_->arena_bytes;
  return report;
}

}  // namespace fempinn::detail
