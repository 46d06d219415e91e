#include <fempinn/solve/samples/sample_solver.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/results/survey.hpp>
#include <fempinn/solve/samples/incremental_samples.hpp>
#include <fempinn/solve/samples/linear_samples.hpp>
#include <fempinn/solve/samples/newton_samples.hpp>
#include <fempinn/solve/samples/thermal_samples.hpp>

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
  buffer_.compute(fields().stresses);
  for (Index slot = 0; slot < std::ssize(units_); ++slot) {
    if (failures_[slot].empty()) {
      write_sample(slot, fields(), results);
    } else {
      report_.failed_samples.push_back({number(slot), failures_[slot]});
    }
  }
}

void SampleSolver::write_sample(Index slot, const Solver::Fields& fields, ResultSink& results) {
  const Units& units = units_[slot];
  SolveReport own{.samples = 1};
  const double error_norm = describe(slot, own);
  // An infinite bound has no parts, but where the error lies is still of use.
  const double per_error = error_norm > 0 ? (std::isfinite(error(slot)) ? error(slot) : 1) / error_norm : 0;
  Solver::Samples loaded = samples();
  loaded.forces = applied_forces();
  SampleResult result = buffer_.fetch(loaded, fields, slot, units, per_error);
  result.sample = first_ + slot;
  (own.newton ? result.error_estimate : result.error_bound) = error(slot);
  results.add_sample(result);

  if (report_.samples == 0) {
    applied_forces().read(sample_.forces, slot * std::ssize(sample_.forces));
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

std::unique_ptr<SampleSolver> make_sample_solver(const ScaledCase& problem, ReferenceSolve& reference, Index batch) {
  if (problem.source().material) return std::make_unique<NewtonSamples>(problem, reference);
  if (is_incremental(problem.source())) return std::make_unique<IncrementalSamples>(problem, reference);
  if (has_thermal_strain(problem.source())) return std::make_unique<ThermalSamples>(problem, reference);
  return std::make_unique<LinearSamples>(problem, reference, batch);
}

}  // namespace fempinn::detail
