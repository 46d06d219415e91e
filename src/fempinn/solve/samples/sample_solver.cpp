#include <fempinn/solve/samples/sample_solver.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/physics/small_strain/continuum.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/results/survey.hpp>

namespace fempinn::detail {

SampleSolver::SampleSolver(const ScaledCase& problem, Index batch)
    : problem_(problem),
      unknowns_(std::ranges::count(problem.elimination()->free(), 1)),
      failures_(batch),
      buffer_(problem) {
  units_.reserve(batch);
}

std::size_t SampleSolver::host_bytes(const Case& problem) {
  const Mesh& mesh = problem.mesh;
  const bool is_on_host = is_incremental(problem) || has_thermal_strain(problem);
  const std::size_t of_laws =
      is_on_host ? Continuum::bytes(mesh, problem.laws) + 12 * sizeof(double) * mesh.nodes.size() : 0;
  return of_laws + ResultBuffer::bytes(mesh) + Survey::bytes(mesh) +
         sizeof(double) * (6 * mesh.node_count() + mesh.element_count() + problem.pressure.size());
}

void SampleSolver::load(Index first, Index count) {
  first_ = first;
  units_.clear();
  for (Index slot = 0; slot < batch(); ++slot) {
    if (slot < count) {
      problem_.read(first + slot, sample_);
      units_.push_back(sample_.units);
    } else {
      std::ranges::fill(sample_.forces, 0);
      std::ranges::fill(sample_.prescribed, 0);
    }
    failures_[slot].clear();
    upload(slot, sample_);
  }
}

void SampleSolver::write(ResultSink& results) {
  recover();
  for (Index slot = 0; slot < std::ssize(units_); ++slot) {
    if (failures_[slot].empty()) {
      write_sample(slot, results);
    } else {
      report_.failed_samples.push_back({number(slot), failures_[slot]});
    }
  }
}

bool SampleSolver::judge(Index slot, const Accuracy& accuracy, const Goal& goal, double patience,
                         const Observer& observer) {
  const double tolerance = std::max(goal.tolerance, goal.error);
  if (accuracy.bound <= tolerance) return true;
  if (accuracy.bound > goal.acceptable_error || !(accuracy.is_at_rounding || std::isinf(patience))) {
    set_failure(slot, accuracy.shortfall(tolerance, number(slot)));
  } else if (!std::exchange(has_warned_, true)) {
    observer.warn(fmt::format("sample {} ends at an error bound of {:.2g}, and not {:.2g}: iterating gains no more",
                              number(slot), accuracy.bound, tolerance));
  }
  return accuracy.is_at_rounding;
}

void SampleSolver::write_sample(Index slot, ResultSink& results) {
  const Units& units = units_[slot];
  SolveReport own{.samples = 1};
  const double error_norm = describe(slot, own);
  // An infinite bound has no parts, but where the error lies is still of use.
  const double per_error = error_norm > 0 ? (std::isfinite(error(slot)) ? error(slot) : 1) / error_norm : 0;
  fetch(slot, sample_);
  const auto corners = [&](Index first, std::span<double> values) { corner_stresses(slot, first, values); };
  SampleResult result = buffer_.complete(sample_.forces, corners, units, per_error);
  result.sample = first_ + slot;
  (own.newton ? result.error_estimate : result.error_bound) = error(slot);
  results.add_sample(result);

  if (report_.samples == 0) {
    for (std::size_t k = 0; k < sample_.forces.size(); ++k) {
      if (!problem().elimination()->takes_force(static_cast<Index>(k))) continue;
      own.total_load[k % 3] += units.force() * sample_.forces[k];
      own.total_reaction[k % 3] += result.reaction[k];
    }
  }
  merge(report_, own);
}

SolveReport SampleSolver::take_report() {
  report_.unknowns = unknowns_;
  return std::exchange(report_, {});
}

}  // namespace fempinn::detail
