#include <fempinn/train/staged_prediction.hpp>

#include <algorithm>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/solver_batch.hpp>

namespace fempinn::detail {

StagedPrediction::StagedPrediction(const Site& site, Index batch)
    : engine_(site.engine),
      batch_(batch),
      numbers_(site.problem.numbers),
      errors_are_estimates_(site.problem.material.has_value()) {
  engine_.reserve_host(SolverBatch::host_bytes(site.problem.mesh));
}

void StagedPrediction::record(const Site& site, const Solver::Samples& samples,
                              FunctionRef<Estimate(const Loading&, Networks)> stages) {
  const auto program = [&](const char* name, Networks networks, bool supports_move) {
    return engine_.record(name, [&](Tape& tape) {
      const auto read = [&](const Variable& values) { return cast(tape.read(values), site.model.settings.precision); };
      const Tensor prescribed = supports_move ? read(samples.prescribed) : Tensor();
      const Estimate estimate = stages({read(samples.young), read(samples.forces), prescribed}, networks);
      tape.assign(samples.displacement, cast(estimate.displacement, DType::float64));
    });
  };
  const auto supports_move = static_cast<bool>(site.problem.prescribed);
  with_networks_ = program("predict", Networks::on, supports_move);
  if (site.supply == Supply::one_changing_sample) {
    forces_alone_ = program("predict from forces", Networks::on, false);
  } else {
    without_networks_ = program("predict, network off", Networks::off, supports_move);
  }
}

SolveReport StagedPrediction::predict(SampleRange samples, std::optional<double> tolerance, ResultSink& results,
                                      const Observer& observer) {
  const auto method = [&](SampleNumbers numbers) {
    if (!with_networks_) return solve(numbers, tolerance.value_or(usual_tolerance));
    const std::vector<double>& prescribed = loaded_->prescribed;
    const bool needs_only_forces =
        forces_alone_ && std::all_of(prescribed.begin(), prescribed.end(), [](double value) { return value == 0; });
    engine_.run(needs_only_forces ? *forces_alone_ : *with_networks_);
    finish(numbers, tolerance, observer);
  };
  SolveReport report;
  predicted_ = pass(with_networks_ ? "network" : "solve", samples, method, [&](Index end) {
    report = write(results);
    if (observer.sample_done) observer.sample_done(end - samples.first, samples.size());
  });
  return report;
}

std::vector<MethodFigures> StagedPrediction::compare(SampleRange samples) {
  if (!without_networks_) return {predicted_};
  const auto network_off = [&](SampleNumbers) {
    engine_.run(*without_networks_);
    assess();
  };
  const auto same_error = [&](SampleNumbers numbers) { solve_to_error(numbers, predicted_.error_bound); };
  const auto keep_nothing = [](Index) {};
  return {predicted_, pass("network off", samples, network_off, keep_nothing),
          pass("solve", samples, same_error, keep_nothing)};
}

/// Has `method` find the displacements and their errors, a batch at a time, and times just that.
MethodFigures StagedPrediction::pass(const char* name, SampleRange samples, FunctionRef<void(SampleNumbers)> method,
                                     FunctionRef<void(Index end)> finished) {
  const double share = 1 / static_cast<double>(samples.size());
  MethodFigures figures{name, 0, 0, errors_are_estimates_};
  for (Index first = samples.first; first < samples.end; first += batch_) {
    const Index count = std::min(batch_, samples.end - first);
    loaded_ = &load(first, count);
    const Stopwatch clock;
    method(numbers_.from(first));
    figures.seconds_per_sample += share * clock.seconds();
    for (Index slot = 0; slot < count; ++slot) figures.error_bound += share * error(slot);
    finished(first + count);
  }
  return figures;
}

}  // namespace fempinn::detail
