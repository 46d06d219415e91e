#include <fempinn/train/defaults.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/solver/difficulty.hpp>

namespace fempinn::detail {
namespace {

template <class T>
void fill_in(std::optional<T>& setting, const std::type_identity_t<T>& value) {
  if (!setting) setting = value;
}

template <class T>
void drop_unused(std::optional<T>& setting, const char* name, const char* reason, const Observer& observer) {
  if (setting) observer.warn(fmt::format("the setting '{}' is not used: {}", name, reason));
  setting.reset();
}

/// The displacement of a slender part is so large beside its strain that rounding it can outweigh every other error.
void raise_precision_if_slender(const Case& problem, Settings& settings, const Observer& observer) {
  if (settings.precision == DType::float64) return;
  const double poisson = *std::max_element(problem.poisson.begin(), problem.poisson.end());
  const double error = difficulty_of(problem.mesh, poisson).float32_error();
  if (error < 2e-3) return;
  settings.precision = DType::float64;
  observer.warn(
      fmt::format("using float64: on a part this slender, float32 alone would cost an error of about {:.1g}", error));
}

void energy_defaults(const Case& problem, Settings& settings, const Observer& observer) {
  if (!problem.young) refuse("{}: the energy formulation needs /material/young and /material/poisson", problem.name);
  if (settings.gauss_order == 1) {
    refuse("{}: gauss_order 1 hourglasses in the energy formulation; use 2 or 3", problem.name);
  }
  drop_unused(settings.huber_delta, "huber_delta", "it belongs to the equilibrium formulation", observer);
  fill_in(settings.element, ElementKind::full);
  raise_precision_if_slender(problem, settings, observer);
  fill_in(settings.stages, 2);
  fill_in(settings.optimizer, OptimizerKind::soap);
}

void equilibrium_defaults(Settings& settings, const Observer& observer) {
  drop_unused(settings.stages, "stages", "it belongs to the energy formulation", observer);
  drop_unused(settings.element, "element", "the equilibrium formulation has no material to lock", observer);
  fill_in(settings.huber_delta, 1);
  fill_in(settings.optimizer, OptimizerKind::adam);
}

}  // namespace

Settings with_defaults(const Case& problem, const Observer& observer) {
  Settings settings = problem.settings;
  fill_in(settings.formulation, problem.young ? Formulation::energy : Formulation::equilibrium);
  if (settings.formulation == Formulation::energy) {
    energy_defaults(problem, settings, observer);
  } else {
    equilibrium_defaults(settings, observer);
  }
  drop_unused(settings.tolerance, "tolerance", "it belongs to solve and predict", observer);
  fill_in(settings.gauss_order, 2);
  fill_in(settings.network, NetworkKind::unet);
  fill_in(settings.channels, 16);
  fill_in(settings.depth, settings.network == NetworkKind::cnn ? 4 : 2);
  fill_in(settings.learning_rate, settings.optimizer == OptimizerKind::soap ? 1e-2 : 5e-3);
  if (!settings.time_limit) fill_in(settings.steps, 2000);

  fill_in(settings.held_out, std::min<Index>(16, problem.samples() / 4));
  const Index trained = training_samples(problem, settings);
  if (trained < 1) {
    refuse("{}: held_out is {}, which leaves none of its {} samples to train on", problem.name, *settings.held_out,
           problem.samples());
  }
  if (settings.batch > trained) {
    observer.warn(
        fmt::format("the batch is cut from {} to the {} samples that are trained on", *settings.batch, trained));
  }
  settings.batch = static_cast<int>(std::min<Index>(settings.batch.value_or(4), trained));
  return settings;
}

}  // namespace fempinn::detail
