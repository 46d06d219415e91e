#include <fempinn/solve/samples/newton_samples.hpp>

#include <cmath>
#include <iterator>

#include <fmt/format.h>  // Clang cannot link with the copy of format_to that GCC compiled into libfmt.

#include <fempinn/core/error.hpp>

namespace fempinn::detail {
namespace {

/// The error estimate that a Newton solve reaches when it replaces a prediction with an inverted element.
constexpr double replacement_error = 1e-3;

}  // namespace

NewtonSamples::NewtonSamples(const ScaledCase& problem, const ReferenceSolve& reference)
    : MeshSamples(problem, 1),
      solid_(reference.body(), *problem.source().material, problem.source().laws),
      follower_(reference.body(), problem.pressed_faces()),
      newton_(solid_, follower_, reference) {
  warning_.reserve(256);
}

void NewtonSamples::upload(Index /*slot*/, const ScaledSample& sample) {
  system_.load(sample.young, sample.forces, sample.prescribed, sample.pressure);
}

bool NewtonSamples::refine(const Goal& goal, double /*patience*/, const Observer& observer) {
  try {
    iterate(goal, observer);
  } catch (const Error& error) {
    if (error.failure() != Failure::computation) throw;
    set_failure(0, error.what());
  }
  return true;
}

template <class... Values>
void NewtonSamples::warn(const Observer& observer, const char* format, const Values&... values) {
  warning_.clear();
  fmt::format_to(std::back_inserter(warning_), fmt::runtime(format), values...);
  observer.warn(warning_);
}

void NewtonSamples::iterate(const Goal& goal, const Observer& observer) {
  const bool wants_raw = std::isinf(goal.tolerance);
  if (start_ == Start::rest) {
    newton_.solve({goal.tolerance, goal.error}, number(0));
  } else if (start_ == Start::inverted_guess) {
    warn(observer, "sample {}: the prediction inverts element {}, so Newton's method takes its place", number(0),
         problem().mesh().element_name(system_.flattest_element()));
    const bool has_tolerance = goal.tolerance > 0 && !wants_raw;
    newton_.solve(has_tolerance ? Newton::Goal{goal.tolerance} : Newton::Goal{0, replacement_error}, number(0));
  } else if (!wants_raw && (goal.tolerance > 0 || error(0) > goal.error)) {
    newton_.refine({goal.tolerance, goal.error}, number(0));
  }
  if (!newton_.outcome().buckled) return;
  warn(observer,
       "sample {}: the load is past buckling, so the results are those of one of several stable, buckled states",
       number(0));
}

double NewtonSamples::describe(Index /*slot*/, SolveReport& report) const {
  const Newton::Outcome& outcome = newton_.outcome();
  report.iterations = outcome.iterations;
  report.newton = {outcome.residual, outcome.error_estimate, outcome.load_steps,
                   static_cast<double>(outcome.iterations), static_cast<double>(outcome.linear_iterations)};
  return outcome.error;
}

}  // namespace fempinn::detail
