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

double stage_share(int stage) { return static_cast<double>(stage) / inversion_stages; }
/// Where a stage ends in the run. The moduli, and with them the noise and the preconditioner, change fastest at first.
double stage_end(int stage) { return stage_share(stage) * stage_share(stage); }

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
    : settings_(model.settings),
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
}

void Inversion::solve(const DifferentiableSolve::Programs& programs, StepLog& log) {
  if (!solve_.run(programs)) log.diverge("the moduli differ too widely to be solved for");
}

void Inversion::find_level(StepLog& log) {
  solve(supports_alone_, log);
  solve(forces_alone_, log);
  if (figure_.item() > 0) return;
  log.observer().warn(
      "the measured displacements run against the forces, so they do not fix the level of the moduli: check the signs "
      "of both, and that the forces are large enough to show");
}

/// Estimates the noise at the present moduli, and returns the regularisation that suits it.
double Inversion::survey(StepLog& log) {
  solve(residuals_, log);
  solve_.precondition();
  measurements_.estimate_noise(squared_residuals_);
  solve(noise_pull_, log);
  return pull_margin * figure_.item();
}

void Inversion::begin_stage(int stage, StepLog& log) {
  const double share = stage_share(stage);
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

void Inversion::train(StepLog& log, RunReport& report) {
  engine_.bind();
  set_scalar(regularization_, settings_.regularization.value_or(0));
  if (log.start([this](StateArchive& state) { archive(state); })) {
    solve_.restore(Internal());
    if (log.has_new_limits()) stage_ = 0;  // The stages share out the new limit.
  } else if (fixes_level_) {
    find_level(log);
  }
  for (int stage = std::max(stage_, 1); stage <= inversion_stages; ++stage) {
    if (log.fraction() >= stage_end(stage)) continue;
    if (stage > stage_) begin_stage(stage, log);
    while (!has_stalled_ && log.fraction() < stage_end(stage)) step(log);
  }
  if (has_stalled_) log.warn_of_stall();
  report.inverse = conclude(log);
  log.finish(report);
}

InverseFigures Inversion::conclude(StepLog& log) {
  solve(residuals_, log);
  measurements_.estimate_noise(squared_residuals_);
  const std::vector<double> noise = measurements_.relative_noise();
  const auto suspect = std::find_if(noise.begin(), noise.end(), [](double share) { return share > suspect_noise; });
  if (suspect != noise.end()) {
    log.observer().warn(fmt::format(
        "the moduli found leave {:.0f}% of the measurements of sample {} unexplained: unless that is their noise, "
        "check the loads, the supports and the order of the nodes",
        100 * *suspect, suspect - noise.begin()));
  }
  const std::vector<double> young = young_.values();
  const auto ends = std::minmax_element(young.begin(), young.end());
  return {noise, regularization_.item(), *ends.first, *ends.second};
}

}  // namespace fempinn::detail
