#include <fempinn/solve/samples/linear_samples.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

namespace fempinn::detail {

void LinearSamples::upload(Index slot, const ScaledSample& sample) {
  samples().young.write(sample.young, slot * std::ssize(sample.young));
  samples().forces.write(sample.forces, slot * std::ssize(sample.forces));
  samples().prescribed.write(sample.prescribed, slot * std::ssize(sample.prescribed));
}

bool LinearSamples::refine(const Goal& goal, double patience, const Observer& observer) {
  const double tolerance = std::max(goal.tolerance, goal.error);
  if (solver_.converge(tolerance, patience)) return true;
  bool is_final = true;
  for (Index slot = 0; slot < batch(); ++slot) {
    const Accuracy& accuracy = solver_.accuracy()[slot];
    if (accuracy.bound <= tolerance) continue;
    is_final = is_final && accuracy.is_at_rounding;
    if (accuracy.bound > goal.acceptable_error || !(accuracy.is_at_rounding || std::isinf(patience))) {
      set_failure(slot, solver_.shortfall(slot, tolerance, number(slot)));
    } else if (!std::exchange(has_warned_, true)) {
      observer.warn(fmt::format("sample {} ends at an error bound of {:.2g}, and not {:.2g}: iterating gains no more",
                                number(slot), accuracy.bound, tolerance));
    }
  }
  return is_final;
}

double LinearSamples::describe(Index slot, SolveReport& report) const {
  const Accuracy& accuracy = solver_.accuracy()[slot];
  report.iterations = accuracy.iterations;
  report.error_bound = accuracy.bound;
  return accuracy.error;
}

}  // namespace fempinn::detail
