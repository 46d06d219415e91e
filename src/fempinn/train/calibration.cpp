#include <fempinn/train/calibration.hpp>

#include <fempinn/train/defaults.hpp>

namespace fempinn::detail {
namespace {

void share_calibration(Model& model, Ranks& ranks) {
  std::vector<std::pair<std::string, Model::Array>> arrays(model.arrays.begin(), model.arrays.end());
  // Calibration takes the stages away where there is nothing to learn, and the steps where learning never pays.
  struct {
    std::size_t arrays;
    std::optional<int> stages;
    std::optional<Index> steps;
  } header{arrays.size(), model.settings.stages, model.settings.steps};
  ranks.broadcast(std::as_writable_bytes(std::span(&header, 1)));
  model.settings.stages = header.stages;
  model.settings.steps = header.steps;
  arrays.resize(header.arrays);
  for (auto& [name, array] : arrays) {
    ranks.share(name);
    ranks.broadcast(std::as_writable_bytes(std::span(&array.shape, 1)));
    ranks.share(array.values);
    model.arrays[name] = std::move(array);
  }
}

}  // namespace

Model untrained_model(const Case& problem, const Backend& backend, const Observer& observer,
                      const RunContext& context) {
  Ranks& ranks = *context.ranks;
  Model model{with_defaults(problem, observer), problem.mesh};
  if (context.resumption()) {
    check_resumable(*context.checkpoints, {model.settings, backend.name(), ranks.count()}, observer);
  }
  if (ranks.leads()) formulation_of(model).calibrate(problem, model, observer);
  if (ranks.count() > 1) share_calibration(model, ranks);
  stop_if_requested(observer);
  return model;
}

}  // namespace fempinn::detail
