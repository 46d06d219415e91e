#include <fempinn/solve/samples/linear_samples.hpp>

#include <algorithm>

namespace fempinn::detail {

void LinearSamples::upload(Index slot, const ScaledSample& sample) {
  samples().young.write(sample.young, slot * std::ssize(sample.young));
  samples().forces.write(sample.forces, slot * std::ssize(sample.forces));
  samples().prescribed.write(sample.prescribed, slot * std::ssize(sample.prescribed));
}

bool LinearSamples::refine(const Goal& goal, double patience, const Observer& observer) {
  solver_.converge(std::max(goal.tolerance, goal.error), patience);
  bool is_final = true;
  for (Index slot = 0; slot < batch(); ++slot)
    is_final = judge(slot, solver_.accuracy()[slot], goal, patience, observer) && is_final;
  return is_final;
}

double LinearSamples::describe(Index slot, SolveReport& report) const {
  const Accuracy& accuracy = solver_.accuracy()[slot];
  report.iterations = accuracy.iterations;
  report.error_bound = accuracy.bound;
  return accuracy.error;
}

}  // namespace fempinn::detail
