#include <fempinn/fem/large_deformation/newton.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

constexpr int most_iterations_a_load_step = 40;
constexpr int most_newton_iterations = 1000;
constexpr double least_load_step = 1.0 / 2048;
constexpr double least_step_length = 1.0 / 4096;
/// Before the whole load, a displacement is only the start for the next step.
constexpr double load_step_error = 1e-2;
/// Conjugate gradients cut their residual by at least this factor.
constexpr double loosest_reduction = 0.2;

}  // namespace

Newton::Newton(const Solid& solid, const ReferenceSolve& reference)
    : mesh_(solid.body().mesh()), system_(solid, reference) {}

bool Newton::assess() {
  outcome_ = {.error_estimate = 1};
  system_.start_here();
  state_ = system_.evaluate({1, 1, 0});
  if (state_.is_inverted()) return false;
  accept();
  return true;
}

void Newton::solve(const Goal& goal, Index sample) {
  outcome_ = {};
  step_through_load(goal, sample);
}

void Newton::refine(const Goal& goal, Index sample) {
  if (converge(1, goal, sample) != Attempt::converged) return step_through_load(goal, sample);
  outcome_.load_steps = 1;
}

void Newton::accept() {
  outcome_.error = system_.accept();
  const bool is_exact = state_.residual == 0 || state_.is_rigid();
  const double norm = std::sqrt(2 * std::max(state_.strain_energy, 0.0));
  outcome_.residual = is_exact ? 0 : state_.residual / state_.load;
  outcome_.error_estimate = is_exact ? 0 : outcome_.error / std::max(norm, outcome_.error);
}

/// The factor by which the error has yet to fall.
double Newton::distance_to(const Goal& goal) const {
  if (outcome_.residual <= goal.residual || outcome_.error_estimate <= goal.error_estimate) return 0;
  return 1 / std::max(goal.residual / outcome_.residual, goal.error_estimate / outcome_.error_estimate);
}

Linearisation::Step Newton::find_step(double reduction) {
  const Linearisation::Step step = system_.find_step(reduction);
  ++outcome_.iterations;
  outcome_.linear_iterations += step.iterations;
  return step;
}

/// Halves the step until no element inverts and the energy falls, as far as rounding lets that be seen.
Newton::Attempt Newton::search_line(double load, double descent) {
  Linearisation::State trial{};
  for (double length = 1; length >= least_step_length; length /= 2) {
    trial = system_.evaluate({load, load, length});
    const double allowed = state_.potential - 1e-4 * length * descent + state_.potential_rounding;
    if (trial.is_inverted() || !(trial.potential <= allowed)) continue;
    state_ = trial;
    accept();
    return Attempt::converged;
  }
  return trial.is_inverted() ? Attempt::inverted : Attempt::stuck;
}

Newton::Attempt Newton::converge(double load, const Goal& goal, Index sample) {
  for (int iteration = 0; distance_to(goal) > 0; ++iteration) {
    if (iteration == most_iterations_a_load_step) return Attempt::stuck;
    // A step is solved as closely as the tangent can be trusted, and no closer than the goal needs.
    const double reduction = std::max(outcome_.error_estimate, 0.5 / distance_to(goal));
    const double before = state_.residual;
    const Attempt attempt = search_line(load, find_step(std::min(reduction, loosest_reduction)).descent);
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

/// Supports that simply jumped would crush the elements beside them, so the body follows them along the tangent.
Newton::Attempt Newton::take_load_step(double from, double to, const Goal& goal, Index sample) {
  system_.start_saved();
  if (system_.displaces_supports()) {
    state_ = system_.evaluate({to, from, 0});
    accept();
    find_step(load_step_error * load_step_error);
  }
  state_ = system_.evaluate({to, to, 1});
  if (state_.is_inverted()) return Attempt::inverted;
  accept();
  return converge(to, to < 1 ? Goal{goal.residual, load_step_error} : goal, sample);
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
      if (outcome_.iterations - iterations_before <= most_iterations_a_load_step / 4) step *= 2;
      continue;
    }
    step /= 2;
    if (step >= least_load_step && outcome_.iterations < most_newton_iterations) continue;
    const std::string element = mesh_.element_name(system_.flattest_element());
    if (attempt == Attempt::inverted) {
      fail(Failure::computation, "sample {}: element {} is inverted by any more than {:.1f}% of the load", sample,
           element, 100 * load);
    }
    fail(Failure::computation,
         "sample {} did not converge beyond {:.1f}% of the load, after {} Newton iterations: the part may buckle or "
         "collapse there. The most compressed element is element {}",
         sample, 100 * load, outcome_.iterations, element);
  }
}

}  // namespace fempinn::detail
