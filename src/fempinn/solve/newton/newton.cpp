#include <fempinn/solve/newton/newton.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// A strip of 20:1 at a Poisson's ratio of 0.499 takes about 110 iterations to turn a right angle, in any load steps.
constexpr int most_iterations_a_load_step = 250;
/// A load step that takes no more than this many iterations is doubled.
constexpr int few_iterations = 20;
/// A load step is given up once so many of its Newton steps have been cut to under this length.
constexpr int most_short_steps = 10;
constexpr double short_step_length = 1.0 / 32;
constexpr int most_newton_iterations = 1000;
constexpr double least_load_step = 1.0 / 2048;
constexpr double least_step_length = 1.0 / 4096;
/// A buckled state may have a mode with almost no stiffness, along which a step is far too long.
constexpr double least_buckled_step_length = 0x1p-30;
/// Before the whole load, a displacement is only the start for the next step.
constexpr double load_step_error = 1e-2;
/// Conjugate gradients cut their residual by at least a factor that tightens with each iteration, since loose steps
/// miss the soft modes of a slender part. These and the bend's were fitted to rubber cantilevers of 12:1 to 60:1.
constexpr double loosest_reduction = 0.2, tightening = 0.7, tight_reduction = 0.01;
constexpr double bend_reduction = 3e-3;
/// With this reduction, a mode that has become 20 times softer counts in the error unless it is under a tenth of it.
constexpr double estimate_reduction = 5e-3;
/// A buckling mode is among the softest, so it takes a far larger share of random forces than this.
constexpr double probe_reduction = 1e-4;
/// Only a state with no larger a residual than this is taken for an unstable equilibrium, and not for a poor iterate.
constexpr double unstable_residual = 1e-6;
constexpr int most_bucklings = 8;

}  // namespace

Newton::Newton(const Solid& solid, const FollowerPressure& follower, const ReferenceSolve& reference)
    : mesh_(solid.body().mesh()), system_(solid, follower, reference) {}

bool Newton::start() {
  outcome_ = {.error_estimate = 1};
  softening_ = 1;
  system_.start_here();
  state_ = system_.evaluate({1, 1, 0});
  if (state_.is_inverted()) return false;
  accept();
  return true;
}

bool Newton::assess() {
  if (!start()) return false;
  if (outcome_.error_estimate < 1) check_tangent();
  return true;
}

void Newton::solve(const Goal& goal, Index sample) {
  outcome_ = {};
  step_through_load(goal, sample);
}

void Newton::refine(const Goal& goal, Index sample) {
  if (settle(goal, sample) != Attempt::converged) return step_through_load(goal, sample);
  outcome_.load_steps = 1;
}

void Newton::accept() {
  outcome_.error = system_.accept();
  is_stable_.reset();
  estimate_error();
}

void Newton::estimate_error() {
  const bool is_exact = state_.residual == 0 || state_.is_rigid();
  const double norm = std::sqrt(2 * std::max(state_.strain_energy, 0.0)), error = softening_ * outcome_.error;
  outcome_.residual = is_exact ? 0 : state_.residual / state_.load;
  outcome_.error_estimate = is_exact ? 0 : error / std::max(norm, error);
}

/// Says whether the state is stable, and corrects its error estimate for the stiffness that it has lost.
bool Newton::check_tangent() {
  if (is_stable_) return *is_stable_;
  if (state_.is_rigid()) return true;
  const std::optional<double> size =
      system_.is_unstable(probe_reduction) ? std::nullopt : system_.step_size(estimate_reduction);
  outcome_.linear_iterations += system_.take_iterations();
  is_stable_ = size.has_value();
  softening_ = size && outcome_.error > 0 ? std::max(*size / outcome_.error, 1.0) : 1;
  estimate_error();
  if (!size) outcome_.error_estimate = 1;
  return size.has_value();
}

/// The factor by which the error has yet to fall. It is 0 at the goal, and NaN for forces that are not finite.
double Newton::distance_to(const Goal& goal) const {
  if (outcome_.residual <= goal.residual || outcome_.error_estimate <= goal.error_estimate) return 0;
  return 1 / std::max(goal.residual / outcome_.residual, goal.error_estimate / outcome_.error_estimate);
}

double Newton::find_step(double reduction) {
  const double descent = system_.find_step(reduction);
  ++outcome_.iterations;
  outcome_.linear_iterations += system_.take_iterations();
  return descent;
}

/// Halves the step until no element inverts and the energy falls, as far as rounding lets that be seen. A straight step
/// stretches whatever it turns, so one that is too long is first bent to follow the turn.
Newton::Attempt Newton::search_line(double load, double descent, bool has_buckled) {
  Linearisation::State trial{};
  const auto is_taken = [&](double length) {
    trial = system_.evaluate({load, load, length});
    const double allowed = state_.potential - 1e-4 * length * descent + state_.potential_rounding;
    const bool gains_work = (descent >= 0 || !system_.is_skew()) && trial.potential - trial.pressure_work <= allowed;
    // Where there is no potential, a good step may do no work.
    const bool gains_balance = system_.is_skew() && trial.residual < (1 - length / 2) * state_.residual;
    if (trial.is_inverted() || !(gains_work || gains_balance)) return false;
    if (length < short_step_length) ++short_steps_;
    state_ = trial;
    accept();
    return true;
  };
  if (is_taken(1)) return Attempt::converged;
  system_.find_bend(bend_reduction);
  outcome_.linear_iterations += system_.take_iterations();
  for (double length = 1; length >= (has_buckled ? least_buckled_step_length : least_step_length); length /= 2) {
    if (is_taken(length)) return Attempt::converged;
  }
  return trial.is_inverted() ? Attempt::inverted : Attempt::stuck;
}

Newton::Attempt Newton::converge(double load, const Goal& goal, bool has_buckled, Index sample) {
  // Past buckling a smaller load step would only lead to the same unstable state, so short steps are no cause to stop.
  const int most_iterations = has_buckled ? most_newton_iterations - outcome_.iterations : most_iterations_a_load_step;
  short_steps_ = 0;
  for (int iteration = 0; distance_to(goal) != 0; ++iteration) {
    if (iteration >= most_iterations || (!has_buckled && short_steps_ >= most_short_steps)) return Attempt::stuck;
    // A step is solved as closely as the tangent can be trusted, and no closer than the goal needs.
    const double reduction = std::max(outcome_.error_estimate, 0.5 / distance_to(goal));
    const double loosest = std::max(loosest_reduction * std::pow(tightening, iteration), tight_reduction);
    const double before = state_.residual;
    const Attempt attempt = search_line(load, find_step(std::min(reduction, loosest)), has_buckled);
    if (attempt != Attempt::converged) return attempt;
    if (distance_to(goal) > 0 && state_.residual > 0.7 * before && state_.residual < 10 * state_.residual_rounding) {
      fail(Failure::computation,
           "sample {} did not converge: its relative residual is {:.2g}, above the tolerance of {:.2g}. Rounding in "
           "float64 allows no better: try a larger tolerance",
           sample, outcome_.residual, goal.residual);
    }
  }
  return Attempt::converged;
}

/// Converges under the whole load, and goes on from an equilibrium that is unstable.
Newton::Attempt Newton::settle(Goal goal, Index sample) {
  bool is_tight = goal.residual <= unstable_residual && goal.error_estimate == 0;
  for (int bucklings = 0;;) {
    const Attempt attempt = converge(1, goal, bucklings > 0, sample);
    if (attempt != Attempt::converged) return bucklings > 0 ? Attempt::unstable : attempt;
    if (check_tangent()) {
      outcome_.buckled = bucklings > 0;
      if (distance_to(goal) == 0) return Attempt::converged;
    } else if (!is_tight) {
      goal = {goal.residual > 0 ? std::min(goal.residual, unstable_residual) : unstable_residual};
      is_tight = true;
    } else {
      system_.choose_buckling_step();
      if (++bucklings > most_bucklings || search_line(1, 0, false) != Attempt::converged) return Attempt::unstable;
    }
  }
}

/// Supports that simply jumped would crush the elements beside them, so the body follows them along the tangent.
Newton::Attempt Newton::take_load_step(double from, double to, const Goal& goal, Index sample) {
  softening_ = 1;
  system_.start_saved();
  if (system_.displaces_supports()) {
    state_ = system_.evaluate({to, from, 0});
    accept();
    find_step(load_step_error * load_step_error);
  }
  state_ = system_.evaluate({to, to, 1});
  if (state_.is_inverted()) return Attempt::inverted;
  accept();
  return to < 1 ? converge(to, {goal.residual, load_step_error}, false, sample) : settle(goal, sample);
}

void Newton::step_through_load(const Goal& goal, Index sample) {
  system_.save_undeformed();
  for (double load = 0, step = 1; load < 1;) {
    step = std::min(step, 1 - load);
    const int iterations_before = outcome_.iterations;
    const Attempt attempt = take_load_step(load, load + step, goal, sample);
    if (attempt == Attempt::converged) {
      system_.save();
      ++outcome_.load_steps;
      load += step;
      if (outcome_.iterations - iterations_before <= few_iterations) step *= 2;
      continue;
    }
    step /= 2;
    if (attempt == Attempt::unstable || step < least_load_step || outcome_.iterations >= most_newton_iterations) {
      give_up(attempt, load, sample);
    }
  }
}

void Newton::give_up(Attempt attempt, double load, Index sample) const {
  const std::string element = mesh_.element_name(system_.flattest_element());
  if (attempt == Attempt::inverted && load == 0) {
    fail(Failure::computation, "sample {}: element {} is inverted by even the smallest step of the load", sample,
         element);
  }
  if (attempt == Attempt::inverted) {
    fail(Failure::computation, "sample {}: element {} is inverted by any more than {:.1f}% of the load", sample,
         element, 100 * load);
  }
  if (attempt == Attempt::unstable) {
    fail(Failure::computation,
         "sample {}: the load is past buckling. Its equilibrium is unstable, and {} Newton iterations found no stable "
         "buckled one. The most compressed element is element {}",
         sample, outcome_.iterations, element);
  }
  fail(Failure::computation,
       "sample {} did not converge beyond {:.1f}% of the load, after {} Newton iterations: buckling or collapse is "
       "likely there. The most compressed element is element {}",
       sample, 100 * load, outcome_.iterations, element);
}

}  // namespace fempinn::detail
