#pragma once

#include <fempinn/solve/samples/mesh_samples.hpp>

namespace fempinn::detail {

/// Solves linear samples by conjugate gradients, with the error bound.
class LinearSamples : public MeshSamples {
 public:
  LinearSamples(const ScaledCase& problem, const ReferenceSolve& reference, Index batch)
      : MeshSamples(problem, batch), solver_(reference, batch) {}

  const LinearSolver::Samples& samples() const override { return solver_.samples(); }
  void reset() override { solver_.reset(); }
  void assess(double patience) override { solver_.bound(patience); }
  void adopt() override { solver_.adopt(); }
  bool refine(const Goal& goal, double patience, const Observer& observer) override;
  double error(Index slot) const override { return solver_.accuracy()[slot].bound; }

 protected:
  void upload(Index slot, const ScaledSample& sample) override;
  void recover_forces() override { solver_.recover(); }
  const LinearSolver::Fields& fields() const override { return solver_.fields(); }
  const Variable& applied_forces() const override { return samples().forces; }
  double describe(Index slot, SolveReport& report) const override;

 private:
  LinearSolver solver_;
};

}  // namespace fempinn::detail
