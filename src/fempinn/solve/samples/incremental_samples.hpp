#pragma once

#include <fempinn/solve/increments/increments.hpp>
#include <fempinn/solve/samples/mesh_samples.hpp>

namespace fempinn::detail {

/// Solves for nonlinear scalar and small-strain laws, with the error estimate. It starts from the case's history.
class IncrementalSamples final : public MeshSamples {
 public:
  IncrementalSamples(const ScaledCase& problem, ReferenceSolve& reference);

  const LinearSolver::Samples& samples() const override { return samples_; }
  void reset() override {}
  void assess(double /*patience*/) override {}
  bool refine(const Goal& goal, double patience, const Observer& observer) override;
  double error(Index /*slot*/) const override { return outcome_.error_estimate; }

 private:
  void upload(Index slot, const ScaledSample& sample) override;
  void recover_forces() override {}
  const LinearSolver::Fields& fields() const override { return fields_; }
  const Variable& applied_forces() const override { return samples_.forces; }
  double describe(Index slot, SolveReport& report) const override;

  Increments increments_;
  Increments::Outcome outcome_;
  LinearSolver::Samples samples_;
  LinearSolver::Fields fields_;
};

}  // namespace fempinn::detail
