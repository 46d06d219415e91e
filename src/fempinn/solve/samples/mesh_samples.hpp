#pragma once

#include <fempinn/solve/linear_solver.hpp>
#include <fempinn/solve/samples/sample_solver.hpp>

namespace fempinn::detail {

/// A solver for any mesh. It records its programs in the reference's engine, where its fields are variables.
class MeshSamples : public SampleSolver {
 public:
  /// A program that guesses reads these, and assigns the displacement.
  virtual const LinearSolver::Samples& samples() const = 0;
  void guess(std::span<const double> displacement) override { samples().displacement.write(displacement); }

  /// The stresses are first written after the preconditioner's set-up, whose peak they then need not add to.
  void vacate_stresses() const;

 protected:
  using SampleSolver::SampleSolver;

 private:
  virtual void recover_forces() = 0;
  virtual const LinearSolver::Fields& fields() const = 0;
  /// The forces [B, N, 3] that act in the final state.
  virtual const Variable& applied_forces() const = 0;

  void recover() final;
  void fetch(Index slot, ScaledSample& sample) final;
  void corner_stresses(Index slot, Index first, std::span<double> corners) final;
};

/// Chooses the solver for the case's laws. The case and the reference are borrowed. Only a linear solver has batches.
std::unique_ptr<MeshSamples> make_sample_solver(const ScaledCase& problem, ReferenceSolve& reference, Index batch);

}  // namespace fempinn::detail
