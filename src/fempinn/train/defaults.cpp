#include <fempinn/train/defaults.hpp>

#include <algorithm>

#include <fempinn/case/own_network.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/solve/reference/difficulty.hpp>
#include <fempinn/train/other_meshes.hpp>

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

void energy_defaults(const Case& problem, Settings& settings, const Observer& observer) {
  if (settings.optimizer == OptimizerKind::lbfgs) {
    refuse(
        "{}: lbfgs does not suit the energy formulation: its line search needs one fixed loss, and this one draws "
        "new pairs of moduli and loads and weighs them anew at every step; use soap or adam",
        problem.name);
  }
  drop_unused(settings.huber_delta, "huber_delta", "it belongs to the equilibrium formulation", observer);
  fill_in(settings.element, default_element(problem));
  raise_precision_if_slender(problem, settings, observer);
  for (const auto& other : problem.further_cases) raise_precision_if_slender(*other, settings, observer);
  fill_in(settings.stages, 2);
  fill_in(settings.optimizer, OptimizerKind::soap);
}

void equilibrium_defaults(Settings& settings, const Observer& observer) {
  drop_unused(settings.stages, "stages", "it belongs to the energy formulation", observer);
  drop_unused(settings.element, "element", "the equilibrium formulation has no material to lock", observer);
  fill_in(settings.huber_delta, 1);
  fill_in(settings.optimizer, OptimizerKind::adam);
}

void choose_own_network(const Case& problem, Settings& settings, const Observer& observer) {
  if (settings.network == NetworkKind::off) refuse("{}: run needs a network; solve uses none", problem.name);
  if (problem.own_network && settings.formulation == Formulation::inverse)
    refuse("{}: the inverse formulation takes no network or loss of one's own", problem.name);
  if (!problem.own_network || !problem.own_network->network) {
    if (settings.network == NetworkKind::custom)
      refuse("{}: a custom network is given from Python or C++, and this run has none", problem.name);
    return;
  }
  settings.network = NetworkKind::custom;
  drop_unused(settings.channels, "channels", "the network is given", observer);
  drop_unused(settings.depth, "depth", "the network is given", observer);
}

void network_defaults(Settings& settings) {
  if (settings.network == NetworkKind::custom) return;
  fill_in(settings.network, NetworkKind::unet);
  fill_in(settings.channels, settings.formulation == Formulation::inverse ? 8 : 16);
  fill_in(settings.depth, settings.network == NetworkKind::cnn ? 4 : 2);
}

void optimizer_defaults(Settings& settings, const Observer& observer) {
  const bool is_lbfgs = settings.optimizer == OptimizerKind::lbfgs;
  if (is_lbfgs) {
    drop_unused(settings.learning_rate, "learning_rate", "lbfgs finds each step's length by a line search", observer);
  } else {
    fill_in(settings.learning_rate, settings.optimizer == OptimizerKind::soap ? 1e-2 : 5e-3);
  }
  const bool is_full_batch = is_lbfgs || settings.formulation == Formulation::inverse;
  if (!settings.time_limit) fill_in(settings.steps, is_full_batch ? 600 : 2000);
}

void inverse_defaults(const Case& problem, Settings& settings, const Observer& observer) {
  drop_unused(settings.stages, "stages", "it belongs to the energy formulation", observer);
  drop_unused(settings.huber_delta, "huber_delta", "it belongs to the equilibrium formulation", observer);
  drop_unused(settings.batch, "batch", "the inverse formulation fits all samples at once", observer);
  if (settings.held_out == 0) settings.held_out.reset();
  drop_unused(settings.held_out, "held_out", "the inverse formulation fits all samples at once", observer);
  fill_in(settings.element, default_element(problem));
  fill_in(settings.optimizer, settings.network ? OptimizerKind::soap : OptimizerKind::lbfgs);
  if (settings.network) return network_defaults(settings);
  drop_unused(settings.channels, "channels", "without 'network' the moduli are element values", observer);
  drop_unused(settings.depth, "depth", "without 'network' the moduli are element values", observer);
}

}  // namespace

void raise_precision_if_slender(const Case& problem, Settings& settings, const Observer& observer) {
  if (settings.precision == DType::float64) return;
  const double poisson = *std::max_element(problem.poisson.begin(), problem.poisson.end());
  const double error = difficulty_of(problem.mesh, poisson).float32_error();
  if (error < 2e-3) return;
  settings.precision = DType::float64;
  observer.warn(
      fmt::format("using float64: on a part this slender, float32 alone would cost an error of about {:.1g}", error));
}

Settings with_defaults(const Case& problem, const Observer& observer) {
  Settings settings = problem.settings;
  fill_in(settings.formulation, problem.young ? Formulation::energy : Formulation::equilibrium);
  choose_own_network(problem, settings, observer);
  choose_shared_network(problem, settings);
  if (settings.formulation == Formulation::energy) {
    energy_defaults(problem, settings, observer);
  } else if (settings.formulation == Formulation::equilibrium) {
    equilibrium_defaults(settings, observer);
  } else {
    inverse_defaults(problem, settings, observer);
  }
  // These bear on the fields that the run writes, and are no part of the model.
  settings.tolerance.reset();
  settings.compress = false;
  fill_in(settings.gauss_order, 2);
  optimizer_defaults(settings, observer);
  if (settings.formulation == Formulation::inverse) return settings;
  drop_unused(settings.regularization, "regularization", "it belongs to the inverse formulation", observer);
  network_defaults(settings);

  fill_in(settings.held_out, std::min<Index>(16, problem.samples() / 4));
  Index trained = training_samples(problem, settings);
  if (trained < 1) {
    refuse("{}: held_out is {}, which leaves none of its {} samples to train on", problem.name, *settings.held_out,
           problem.samples());
  }
  for (const auto& other : problem.further_cases) trained = std::min(trained, other->samples());
  if (settings.batch > trained) {
    observer.warn(
        fmt::format("the batch is cut from {} to the {} samples that are trained on", *settings.batch, trained));
  }
  settings.batch = static_cast<int>(std::min<Index>(settings.batch.value_or(4), trained));
  // L-BFGS takes every sample at every step, in batches of one size.
  while (settings.optimizer == OptimizerKind::lbfgs && trained % *settings.batch != 0) --*settings.batch;
  return settings;
}

}  // namespace fempinn::detail
