#include <fempinn/train/newton_samples.hpp>

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include <fempinn/fem/solver/stiffness_rows.hpp>
#include <fempinn/train/solver_batch.hpp>

namespace fempinn::detail {

NewtonSamples::NewtonSamples(const ScaledCase& problem, Newton& newton)
    : problem_(problem), newton_(newton), buffer_(problem) {
  const std::vector<std::uint8_t> free = free_unknowns(problem.source().mesh, problem.source().fixed);
  report_.unknowns = std::count(free.begin(), free.end(), 1);
  report_.newton.emplace();
  warning_.reserve(256);
}

std::size_t NewtonSamples::host_bytes(const Case& problem) {
  return SolverBatch::host_bytes(problem.mesh) + sizeof(double) * problem.pressure.size();
}

const ScaledSample& NewtonSamples::load(Index sample) {
  number_ = sample;
  problem_.read(sample, sample_);
  newton_.linearisation().load(sample_.young, sample_.forces, sample_.prescribed, sample_.pressure);
  return sample_;
}

void NewtonSamples::warn_if_buckled(const Observer& observer) {
  if (!newton_.outcome().buckled) return;
  warning_.clear();
  fmt::format_to(
      std::back_inserter(warning_),
      "sample {}: the load is past buckling, so the results are those of one of several stable, buckled states",
      problem_.source().numbers[number_]);
  observer.warn(warning_);
}

void NewtonSamples::write(ResultSink& results) {
  Linearisation& system = newton_.linearisation();
  system.recover();
  buffer_.compute(system.fields().stresses);
  system.applied_forces().read(sample_.forces);
  const Newton::Outcome& outcome = newton_.outcome();
  const Units& units = sample_.units;
  const double per_error = outcome.error > 0 ? outcome.error_estimate / outcome.error : 0;
  Solver::Samples loaded = system.samples();
  loaded.forces = system.applied_forces();
  SampleResult result = buffer_.fetch(loaded, system.fields(), 0, units, per_error);
  result.sample = number_;
  result.error_estimate = outcome.error_estimate;
  results.add_sample(result);

  if (report_.samples++ == 0) {
    for (std::size_t k = 0; k < result.reaction.size(); ++k) {
      report_.total_load[k % 3] += units.force() * sample_.forces[k];
      report_.total_reaction[k % 3] += result.reaction[k];
    }
  }
  NewtonReport& newton = *report_.newton;
  const auto count = static_cast<double>(report_.samples);
  report_.iterations = std::max(report_.iterations, outcome.iterations);
  newton.residual = std::max(newton.residual, outcome.residual);
  newton.error_estimate = std::max(newton.error_estimate, outcome.error_estimate);
  newton.load_steps = std::max(newton.load_steps, outcome.load_steps);
  newton.mean_iterations += (outcome.iterations - newton.mean_iterations) / count;
  newton.mean_linear_iterations += (outcome.linear_iterations - newton.mean_linear_iterations) / count;
}

}  // namespace fempinn::detail
