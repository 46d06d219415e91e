#include <fempinn/train/solver_batch.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/fem/solver/stiffness_rows.hpp>
#include <fempinn/train/results/survey.hpp>

namespace fempinn::detail {

SolverBatch::SolverBatch(const ScaledCase& problem, Solver& solver)
    : problem_(&problem), solver_(&solver), buffer_(problem) {
  units_.reserve(solver.batch());
  const Case& source = problem.source();
  const std::vector<std::uint8_t> free = free_unknowns(source.mesh, source.fixed);
  report_.unknowns = std::count(free.begin(), free.end(), 1);
}

std::size_t SolverBatch::host_bytes(const Mesh& mesh) {
  const Index nodes = mesh.node_count(), elements = mesh.element_count();
  return ResultBuffer::bytes(mesh) + Survey::bytes(mesh) + sizeof(double) * (6 * nodes + elements);
}

void SolverBatch::load(Index first, Index count) {
  const Solver::Samples& samples = solver_->samples();
  first_ = first;
  units_.clear();
  for (Index slot = 0; slot < solver_->batch(); ++slot) {
    if (slot < count) {
      problem_->read(first + slot, sample_);
      units_.push_back(sample_.units);
    } else {
      std::fill(sample_.forces.begin(), sample_.forces.end(), 0);
      std::fill(sample_.prescribed.begin(), sample_.prescribed.end(), 0);
    }
    samples.young.write(sample_.young, slot * std::ssize(sample_.young));
    samples.forces.write(sample_.forces, slot * std::ssize(sample_.forces));
    samples.prescribed.write(sample_.prescribed, slot * std::ssize(sample_.prescribed));
  }
}

void SolverBatch::write(ResultSink& results) {
  solver_->recover();
  buffer_.compute(solver_->fields().stresses);
  for (Index slot = 0; slot < std::ssize(units_); ++slot) write_sample(slot, results);
}

void SolverBatch::write_sample(Index slot, ResultSink& results) {
  const Units& units = units_[slot];
  const Accuracy& accuracy = solver_->accuracy()[slot];
  // An infinite bound has no parts, but where the error lies is still of use.
  const double per_error =
      accuracy.error > 0 ? (std::isfinite(accuracy.bound) ? accuracy.bound : 1) / accuracy.error : 0;
  SampleResult result = buffer_.fetch(solver_->samples(), solver_->fields(), slot, units, per_error);
  result.sample = first_ + slot;
  result.error_bound = accuracy.bound;
  results.add_sample(result);

  if (report_.samples++ == 0) {
    solver_->samples().forces.read(sample_.forces, slot * std::ssize(sample_.forces));
    for (std::size_t k = 0; k < sample_.forces.size(); ++k) {
      report_.total_load[k % 3] += units.force() * sample_.forces[k];
      report_.total_reaction[k % 3] += result.reaction[k];
    }
  }
  report_.iterations = std::max(report_.iterations, accuracy.iterations);
  report_.error_bound = std::max(report_.error_bound.value_or(0), accuracy.bound);
}

}  // namespace fempinn::detail
