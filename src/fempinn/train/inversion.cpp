// Minimises, over m = log E,
//
//     |measured - u(m)|^2 / |measured|^2 + regularization TV(m),    where K(exp m) u = f.
//
// It goes in stages. Before each, the noise is taken to be what the moduli so far leave unexplained, and the
// regularisation is set to hold back the pull that such noise has on an element. So it starts high, falls as the fit
// improves, and settles when only noise is left.
#include <fempinn/train/inversion.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/solver/stiffness_rows.hpp>
#include <fempinn/nn/schedule.hpp>

namespace fempinn::detail {
namespace {

constexpr int inversion_stages = 12;
/// The regularisation over the root-mean-square pull of the noise, for a unit of an element's side.
constexpr double pull_margin = 0.25;
/// The jump in log E under which the total variation is rounded off, in the first stage and in the last.
constexpr double first_smoothing = 0.1;
constexpr double last_smoothing = 0.003;
constexpr double inversion_tolerance = 1e-5;
/// Noise above this share of the signal is more likely a fault in the case.
constexpr double suspect_noise = 0.3;

void set_scalar(const Variable& variable, double value) { variable.write(std::span(&value, 1)); }

}  // namespace

bool fixes_level(const Case& problem) {
  if (!problem.forces) return false;
  const std::vector<std::uint8_t> free = free_unknowns(problem.mesh, problem.fixed);
  std::vector<double> values(free.size());
  const auto has_free_value = [&](const SampleField& field, Index sample) {
    field.read(sample, values);
    for (std::size_t k = 0; k < free.size(); ++k) {
      if (free[k] != 0 && std::abs(values[k]) > 0) return true;
    }
    return false;
  };
  for (Index sample = 0; sample < problem.samples(); ++sample) {
    if (has_free_value(problem.forces, sample) && has_free_value(problem.observed_displacement, sample)) return true;
  }
  return false;
}

Inversion::Inversion(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
                     std::size_t factor_bytes)
    : problem_(problem),
      settings_(model.settings),
      fixes_level_(fixes_level(problem)),
      engine_(backend, {.workspace_cap = settings_.workspace.value_or(unlimited)}),
      parameters_(engine_, settings_.precision, settings_.seed),
      scaled_(problem),
      body_(engine_, scaled_.mesh(), element_rule(settings_), problem.poisson),
      solve_(body_, problem.fixed, problem.samples(), {inversion_tolerance, factor_bytes, settings_.threads}),
      measurements_(engine_, scaled_),
      field_({problem, model, engine_, parameters_}, scaled_.mesh()),
      variation_(body_) {
  const auto variable = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::data, shape, DType::float64);
  };
  guess_ = variable("first guess", {1, body_.element_count()});
  young_ = variable("moduli found", guess_.shape());
  unexplained_ = variable("displacement due to forces", solve_.displacement().shape());
  squared_residuals_ = variable("squared residuals", {problem.samples()});
  regularization_ = variable("regularization", {});
  smoothing_ = variable("smoothing", {});
  rate_ = variable("learning rate", {});
  figure_ = variable("figure", {});
  std::vector<double> guess = scaled_.mean_young(1);
  for (double& young : guess) young = std::log(young);
  guess_.write(guess);

  record_level();
  record_survey();
  record_fit();
}

Tensor Inversion::log_young(Tape& tape) const {
  const Tensor change = field_(tape);
  return tape.read(guess_) + (fixes_level_ ? change : change - mean(change));
}

Tensor Inversion::displacement(Tape& tape) {
  return solve_(exp(log_young(tape)), measurements_.forces(tape), measurements_.prescribed(tape));
}

/// With all moduli c times as large, u = u_supports + u_forces / c, so least squares gives c in one step.
void Inversion::record_level() {
  const auto response = [&](const Tensor& young, const Tensor& forces, const Tensor& prescribed) {
    return 0 * sum(solve_(young, forces, prescribed));
  };
  supports_alone_ = solve_.record(
      "supports alone", {},
      [&](Tape& tape) { return response(exp(tape.read(guess_)), {}, measurements_.prescribed(tape)); },
      [&](const Tensor& loss, std::span<const Tensor>) {
        loss.tape().assign(unexplained_, measurements_.residual(loss.tape().read(solve_.displacement())));
      });
  forces_alone_ = solve_.record(
      "forces alone", {}, [&](Tape& tape) { return response(exp(tape.read(guess_)), measurements_.forces(tape), {}); },
      [&](const Tensor& loss, std::span<const Tensor>) {
        Tape& tape = loss.tape();
        const Tensor u = tape.read(solve_.displacement());
        const Tensor level = measurements_.dot(u, u) / measurements_.dot(u, tape.read(unexplained_));
        tape.assign(figure_, level);
        tape.assign(guess_, tape.read(guess_) + where(less(0, level), log(level), 0));
      });
}

void Inversion::record_survey() {
  residuals_ = solve_.record(
      "residuals", {}, [&](Tape& tape) { return 0 * sum(displacement(tape)); },
      [&](const Tensor& loss, std::span<const Tensor>) {
        Tape& tape = loss.tape();
        tape.assign(squared_residuals_, sum(square(measurements_.residual(tape.read(solve_.displacement()))), {1, 2}));
        tape.assign(young_, scaled_.units().modulus * exp(log_young(tape)));
      });
  // What noise adds to the misfit's gradient, beside the side of each element, through which the variation resists.
  noise_pull_ = solve_.record(
      "pull of the noise", std::array{guess_},
      [&](Tape& tape) { return 2 * measurements_.dot(measurements_.noise_sample(tape), displacement(tape)); },
      [&](const Tensor& loss, std::span<const Tensor> gradients) {
        const Tensor volumes = body_.volumes(loss.tape(), DType::float64);
        loss.tape().assign(figure_, sqrt(mean(square(gradients[0] / pow(volumes / sum(volumes), 2.0 / 3)))));
      });
}

void Inversion::record_fit() {
  const auto objective = [&](Tape& tape) {
    const Tensor m = log_young(tape);
    const Tensor r = measurements_.residual(solve_(exp(m), measurements_.forces(tape), measurements_.prescribed(tape)));
    return measurements_.dot(r, r) + tape.read(regularization_) * variation_(m, tape.read(smoothing_));
  };
  const std::span<const Variable> weights = parameters_.all();
  if (settings_.optimizer == OptimizerKind::lbfgs) {
    lbfgs_.emplace(engine_, weights);
    fits_.push_back(
        solve_.record("fit", weights, objective,
                      [&](const Tensor& loss, std::span<const Tensor> gradients) { lbfgs_->add(loss, gradients); }));
    return;
  }
  optimizer_ = settings_.optimizer == OptimizerKind::soap ? make_soap(engine_, weights) : make_adam(engine_, weights);
  for (int variant = 0; variant < optimizer_->variant_count(); ++variant) {
    const auto update = [&](const Tensor& loss, std::span<const Tensor> gradients) {
      loss.tape().assign(figure_, loss);
      optimizer_->update(gradients, loss.tape().read(rate_), variant);
    };
    fits_.push_back(solve_.record(fmt::format("fit, variant {}", variant), weights, objective, update));
  }
}

void Inversion::require(bool solved) const {
  if (solved) return;
  fail(Failure::computation, "{}: the inversion diverged: the moduli differ too widely to be solved for; try a {}",
       problem_.name, optimizer_ ? "lower learning rate" : "higher regularization");
}

void Inversion::find_level(const Observer& observer) {
  require(solve_.run(supports_alone_) && solve_.run(forces_alone_));
  if (figure_.item() > 0) return;
  observer.warn(
      "the measured displacements run against the forces, so they do not fix the level of the moduli: check the signs "
      "of both, and that the forces are large enough to show");
}

/// Estimates the noise at the present moduli, and returns the regularisation that suits it.
double Inversion::survey() {
  require(solve_.run(residuals_));
  solve_.precondition();
  measurements_.estimate_noise(squared_residuals_);
  require(solve_.run(noise_pull_));
  return pull_margin * figure_.item();
}

/// False if L-BFGS can go no further.
bool Inversion::step(StepLog& log) {
  if (lbfgs_) {
    if (!lbfgs_->step([&] { return solve_.run(fits_[0]); })) return false;
    log.add(lbfgs_->loss(), lbfgs_->step_length());
    return true;
  }
  const double rate = *settings_.learning_rate * warmup_decay(log.midway());
  set_scalar(rate_, rate);
  require(solve_.run(fits_[optimizer_->variant_of(log.steps())]));
  log.add(figure_.item(), rate);
  return true;
}

void Inversion::train(ResultSink& results, const Observer& observer, RunReport& report) {
  engine_.bind();
  StepLog log(settings_, results, engine_.backend(), observer);
  if (fixes_level_) find_level(observer);

  double regularization = settings_.regularization.value_or(0);
  bool has_stalled = false;
  for (int stage = 1; stage <= inversion_stages; ++stage) {
    // The moduli, and with them the noise and the preconditioner, change fastest at first.
    const double share = static_cast<double>(stage) / inversion_stages;
    const double end = share * share;
    if (log.fraction() >= end) continue;
    regularization = survey();
    if (const std::optional<double> chosen = settings_.regularization) {
      regularization = share > 0.5 ? *chosen : std::max(*chosen, regularization);
    }
    set_scalar(regularization_, regularization);
    set_scalar(smoothing_, first_smoothing * std::pow(last_smoothing / first_smoothing, share));
    if (lbfgs_) lbfgs_->refresh();
    for (has_stalled = false; !has_stalled && log.fraction() < end;) has_stalled = !step(log);
  }
  if (has_stalled) log.warn_of_stall();
  log.finish(report);
  report.inverse = conclude(regularization, observer);
}

InverseFigures Inversion::conclude(double regularization, const Observer& observer) {
  require(solve_.run(residuals_));
  measurements_.estimate_noise(squared_residuals_);
  const std::vector<double> noise = measurements_.relative_noise();
  const auto suspect = std::find_if(noise.begin(), noise.end(), [](double share) { return share > suspect_noise; });
  if (suspect != noise.end()) {
    observer.warn(fmt::format(
        "the moduli found leave {:.0f}% of the measurements of sample {} unexplained: unless that is their noise, "
        "check the loads, the supports and the order of the nodes",
        100 * *suspect, suspect - noise.begin()));
  }
  const std::vector<double> young = young_.values();
  const auto ends = std::minmax_element(young.begin(), young.end());
  return {noise, regularization, *ends.first, *ends.second};
}

}  // namespace fempinn::detail
