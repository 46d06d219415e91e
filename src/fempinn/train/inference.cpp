#include <fempinn/train/inference.hpp>

#include <fempinn/core/stopwatch.hpp>

namespace fempinn::detail {

Inference::Inference(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
                     std::optional<double> tolerance, SampleSource source)
    : engine_(backend, {.workspace_cap = problem.settings.workspace.value_or(unlimited)}),
      parameters_(engine_, model.settings.precision, 0),
      prediction_(formulation_of(model).prediction({problem, model, engine_, parameters_, source})),
      plan_(&engine_.fit()),
      tolerance_(tolerance) {
  engine_.defer([this, &model] { load_weights(model, parameters_); });
}

SolveReport Inference::predict(SampleRange samples, ResultSink& results, const Observer& observer) {
  const Stopwatch clock;
  bind();
  SolveReport report = prediction_->predict(samples, tolerance_, results, observer);
  report.device = engine_.backend().name();
  report.seconds = clock.seconds();
  report.arena_bytes = plan_->arena_bytes;
  return report;
}

}  // namespace fempinn::detail
