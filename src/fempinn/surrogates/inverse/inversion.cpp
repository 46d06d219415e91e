// Minimises, over m = log E,
//
//     |measured - u(m)|^2 / |measured|^2 + regularization TV(m),    where K(exp m) u = f.
//
// It first fits a uniform body, and keeps that if only noise is left. Otherwise it goes on in stages. Before each, the
// Poisson's ratio is fitted again, the noise is taken to be what the moduli so far leave unexplained, and the
// regularisation is set to hold back the pull that such noise has on an element. So it starts high, falls as the fit
// improves, and settles when only noise is left.
#include <fempinn/surrogates/inverse/inversion.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>
#include <fempinn/surrogates/inverse/noise_probes.hpp>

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
/// The change of the level's logarithm, and of the Poisson's ratio, from which their derivatives are taken.
constexpr double bulk_difference = 0.005;
constexpr int most_uniform_iterations = 12;
/// A step that lowers the sum of the squared residuals by less than this is a tenth of a standard error long.
constexpr double negligible_gain = 0.01;
/// A run of fewer steps is a trial, and is not expected to explain the measurements.
constexpr Index fewest_judged_steps = 100;

double stage_share(int stage) { return static_cast<double>(stage) / inversion_stages; }
/// Where a stage ends in the run. The moduli, and with them the noise and the preconditioner, change fastest at first.
double stage_end(int stage) { return stage_share(stage) * stage_share(stage); }

bool is_constant(std::span<const double> values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

void set_scalar(const Variable& variable, double value) { variable.write(std::span(&value, 1)); }

}  // namespace

bool fixes_level(const Case& problem) {
  if (!problem.forces) return false;
  const Elimination elimination(problem.mesh, problem.fixed, problem.unknown);
  const std::span<const std::uint8_t> free = elimination.free();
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
    : settings_(model.settings),
      fixes_level_(fixes_level(problem)),
      fits_poisson_(problem.unknown == Unknown::displacement && !problem.laws && is_constant(problem.poisson)),
      engine_(backend, {.workspace_cap = settings_.workspace.value_or(unlimited)}),
      parameters_(engine_, settings_.precision, settings_.seed),
      scaled_(problem),
      body_(scaled_.body(engine_, element_rule(settings_))),
      solve_(body_, problem.fixed, problem.samples(), {inversion_tolerance, factor_bytes, settings_.threads}),
      measurements_(engine_, scaled_),
      field_({problem, model, engine_, parameters_}, scaled_.mesh()),
      variation_(body_) {
  const auto variable = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::data, shape, DType::float64);
  };
  guess_ = variable("first guess", {1, body_.element_count()});
  young_ = variable("moduli found", guess_.shape());
  pull_ = variable("pull of the noise", guess_.shape());
  unexplained_ = variable("displacement due to forces", solve_.displacement().shape());
  squared_residuals_ = variable("squared residuals", {problem.samples()});
  regularization_ = variable("regularization", {});
  smoothing_ = variable("smoothing", {});
  figure_ = variable("figure", {});
  // Between stages the host holds at most a residual, its two derivatives and the displacement, beside a test's own.
  engine_.reserve_host(4 * unexplained_.type().bytes() + residual_pattern_bytes(problem.mesh) +
                       noise_probe_bytes(problem.mesh, problem.samples()));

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
        loss.tape().assign(pull_, gradients[0]);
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
  } else {
    descent_.emplace(engine_, weights, settings_);
  }
  fit_ = solve_.record("fit", weights, objective, [&](const Tensor& loss, std::span<const Tensor> gradients) {
    lbfgs_ ? lbfgs_->add(loss, gradients) : descent_->hand_over(loss, gradients);
  });
}

void Inversion::archive(StateArchive& archive) {
  for (const Variable& weight : parameters_.all()) archive.whole("weights/" + weight.name(), weight);
  lbfgs_ ? lbfgs_->archive(archive) : descent_->archive(archive);
  archive.number("inverse/stage", stage_);
  archive.number("inverse/has_stalled", has_stalled_);
  archive.number("inverse/has_gradient", has_gradient_);
  if (has_gradient_ && descent_) descent_->archive_gradient(archive);
  archive.whole("inverse/first_guess", guess_);
  archive.whole("inverse/regularization", regularization_);
  archive.whole("inverse/smoothing", smoothing_);
  const auto [solution, adjoint, moduli] = solve_.memory(Internal());
  archive.whole("inverse/displacement", solution);
  archive.whole("inverse/adjoint", adjoint);
  archive.whole("inverse/preconditioner_moduli", moduli);
  measurements_.archive(archive);
  // A run that did not fit the ratio goes on without fitting it.
  fits_poisson_ = fits_poisson_ && archive.has("poisson");
  if (!fits_poisson_) return;
  double poisson = body_.poisson(0);
  archive.number("poisson", poisson);
  if (!(poisson > -1 && poisson < 0.5)) refuse("the checkpoint's Poisson's ratio is {}", poisson);
  if (poisson != body_.poisson(0)) body_.set_poisson(Internal(), poisson);
}

void Inversion::solve(const DifferentiableSolve::Programs& programs, StepLog& log) {
  if (!solve_.run(programs)) log.diverge("the moduli differ too widely to be solved for");
}

void Inversion::measure_noise(StepLog& log) {
  solve(residuals_, log);
  measurements_.estimate_noise(squared_residuals_);
}

std::vector<double> Inversion::pull_of(std::span<const double> residual, StepLog& log) {
  stop_if_requested(log.observer());
  measurements_.set_noise_pattern(residual);
  solve(noise_pull_, log);
  measurements_.set_noise_pattern({});
  std::vector<double> pull = pull_.values();
  const double scale = measurements_.signal_to_noise() / 2;
  for (double& value : pull) value *= scale;
  return pull;
}

Verdict Inversion::verdict() const {
  return {scaled_.mesh(), residual(), measurements_.in_noise_units(solve_.displacement()),
          measurements_.relative_noise()};
}

/// Takes these scaled moduli for the first guess, at the level that suits the measurements.
void Inversion::start_from(std::vector<double> young, StepLog& log) {
  for (double& value : young) value = std::log(value);
  guess_.write(young);
  if (!fixes_level_) return;
  solve(supports_alone_, log);
  solve(forces_alone_, log);
  if (figure_.item() > 0) return;
  refuse(
      "{}: the measured displacements run against the forces, so they do not fix the level of the moduli: check the "
      "signs of both, and that the forces are large enough to show",
      scaled_.source().name);
}

void Inversion::set_bulk(std::vector<double> guess, double level, double poisson) {
  for (double& value : guess) value += level;
  guess_.write(guess);
  if (poisson != body_.poisson(0)) body_.set_poisson(Internal(), poisson);
}

/// It takes finite differences from the `present` residual: most elements' stiffness is not linear in Poisson's ratio.
BulkResponse Inversion::bulk_response(std::span<const double> present, StepLog& log) {
  const std::vector<double> guess = guess_.values();
  const double poisson = body_.poisson(0);
  const auto derivative = [&](double of_level, double of_poisson) {
    set_bulk(guess, of_level, poisson + of_poisson);
    solve(residuals_, log);
    std::vector<double> values = residual();
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = (present[k] - values[k]) / (of_level + of_poisson);
    return values;
  };
  std::vector<double> by_level, by_poisson;
  if (fixes_level_) by_level = derivative(bulk_difference, 0);
  if (fits_poisson_) by_poisson = derivative(0, -std::min({bulk_difference, (0.5 - poisson) / 4, (1 + poisson) / 4}));
  set_bulk(guess, 0, poisson);
  return {std::move(by_level), std::move(by_poisson)};
}

/// Takes one Gauss-Newton step in the level and the Poisson's ratio, and returns its gain.
double Inversion::improve_bulk(StepLog& log) {
  measure_noise(log);
  const std::vector<double> present = residual();
  const double poisson = body_.poisson(0);
  const BulkResponse::Step step = bulk_response(present, log).step(present, poisson, scaled_.source().poisson[0]);
  set_bulk(guess_.values(), step.level, poisson + step.poisson);
  return step.gain;
}

/// Whether the present, uniform body leaves something that moduli which vary could explain.
bool Inversion::needs_field(StepLog& log) {
  measure_noise(log);
  const Verdict left = verdict();
  if (left.is_exact()) return false;
  if (left.is_correlated()) return true;
  const std::vector<double> present = residual();
  const NoiseSource noise = value_noise(scaled_.mesh(), present, measurements_.in_noise_units(solve_.displacement()));
  const BulkResponse bulk = bulk_response(present, log);
  const auto pull = [&](std::span<const double> probe) { return pull_of(probe, log); };
  if (!shows_structure(present, bulk, noise, pull)) return false;
  if (!left.may_be_markers() || shows_structure(present, bulk, marker_noise(scaled_.mesh(), present), pull))
    return true;
  refuse(
      "{}: a uniform body leaves more than noise unexplained, but {} markers are too few to tell whether the moduli "
      "vary or the markers lie off their nodes. Measure more, or set a `regularization` to fit a field all the same",
      scaled_.source().name, left.markers());
}

void Inversion::start(StepLog& log) {
  // The unit of the moduli is the geometric mean of the first guess.
  start_from(std::vector<double>(body_.element_count(), 1), log);
  for (int iteration = 0; iteration < most_uniform_iterations; ++iteration) {
    stop_if_requested(log.observer());
    if (improve_bulk(log) < negligible_gain) break;
    solve_.precondition();
  }
  is_uniform_ = !settings_.regularization && !needs_field(log);
  if (std::vector<double> guess = scaled_.mean_young(1); !is_uniform_ && !is_constant(guess)) {
    start_from(std::move(guess), log);
  }
}

/// Estimates the noise at the present moduli, and returns the regularisation that suits it.
double Inversion::survey(StepLog& log) {
  measure_noise(log);
  solve_.precondition();
  solve(noise_pull_, log);
  return pull_margin * figure_.item();
}

void Inversion::begin_stage(int stage, StepLog& log) {
  const double share = stage_share(stage);
  if (fits_poisson_) improve_bulk(log);
  double regularization = survey(log);
  if (const std::optional<double> chosen = settings_.regularization) {
    regularization = share > 0.5 ? *chosen : std::max(*chosen, regularization);
  }
  set_scalar(regularization_, regularization);
  set_scalar(smoothing_, first_smoothing * std::pow(last_smoothing / first_smoothing, share));
  if (lbfgs_) lbfgs_->refresh();
  stage_ = stage;
  has_stalled_ = has_gradient_ = false;
}

void Inversion::step(StepLog& log) {
  if (lbfgs_) {
    has_stalled_ = !lbfgs_->step([&] { return solve_.run(fit_); });
    if (has_stalled_) return;
    log.add(lbfgs_->loss(), lbfgs_->step_length());
    return log.approve();
  }
  if (!has_gradient_) solve(fit_, log);
  has_gradient_ = true;
  descent_->check(log);
  log.approve();
  has_gradient_ = false;
  descent_->update(log);
}

void Inversion::fit_field(StepLog& log) {
  for (int stage = std::max(stage_, 1); stage <= inversion_stages; ++stage) {
    if (log.fraction() >= stage_end(stage)) continue;
    if (stage > stage_) begin_stage(stage, log);
    while (!has_stalled_ && log.fraction() < stage_end(stage)) step(log);
  }
  if (has_stalled_) log.warn_of_stall();
}

void Inversion::train(StepLog& log, RunReport& report) {
  engine_.bind();
  set_scalar(regularization_, settings_.regularization.value_or(0));
  if (log.start([this](StateArchive& state) { archive(state); })) {
    solve_.restore(Internal());
    if (log.has_new_limits()) stage_ = 0;  // The stages share out the new limit.
  } else {
    start(log);
  }
  if (!is_uniform_) fit_field(log);
  log.finish(report);
  report.inverse = conclude(log);
}

/// Refuses a fit that leaves more than noise. Where the user's settings are a likely cause, it only warns.
void Inversion::judge(const StepLog& log) const {
  const std::optional<std::string> objection = verdict().objection();
  const bool is_complete =
      is_uniform_ || (stage_ == inversion_stages && (has_stalled_ || log.steps() >= fewest_judged_steps));
  if (objection && settings_.regularization) {
    log.observer().warn(fmt::format("with the regularization that was set, {}", *objection));
  } else if (objection && !is_complete) {
    log.observer().warn(fmt::format("after only {} steps, {}", log.steps(), *objection));
  } else if (objection) {
    refuse("{}: {}. {}A `regularization` that is set keeps the fit whatever it leaves", scaled_.source().name,
           *objection, is_uniform_ || has_stalled_ ? "" : "More steps may help, with --resume. ");
  }
  const std::vector<double> noise = measurements_.relative_noise();
  const auto suspect = std::find_if(noise.begin(), noise.end(), [](double share) { return share > suspect_noise; });
  if (objection || suspect == noise.end()) return;
  log.observer().warn(fmt::format("the noise in sample {} is {:.0f}% of its measurements, so it says little",
                                  suspect - noise.begin(), 100 * *suspect));
}

InverseFigures Inversion::conclude(StepLog& log) {
  measure_noise(log);
  judge(log);
  uncertainty_ = modulus_uncertainty(scaled_.mesh(), scaled_.source().samples(),
                                     [&](std::span<const double> probe) { return pull_of(probe, log); });
  const auto young = std::ranges::minmax(young_.values()), uncertainty = std::ranges::minmax(uncertainty_);
  return {.noise = measurements_.relative_noise(),
          .regularization = regularization_.item(),
          .least_young = young.min,
          .largest_young = young.max,
          .poisson = fits_poisson_ ? std::optional(body_.poisson(0)) : std::nullopt,
          .is_uniform = is_uniform_,
          .least_uncertainty = uncertainty.min,
          .largest_uncertainty = uncertainty.max};
}

void Inversion::save(Model& model) const {
  young_.read(model.arrays.at("young").values);
  model.arrays["young_uncertainty"] = {{body_.element_count()}, uncertainty_};
  if (!fits_poisson_) return;
  model.arrays["poisson"] = {{}, {body_.poisson(0)}};
  std::ranges::fill(model.arrays.at("reference/poisson").values, body_.poisson(0));
}

}  // namespace fempinn::detail
