#pragma once

#include <fempinn/fem/solver/solver.hpp>
#include <fempinn/train/stages.hpp>

namespace fempinn::detail {

/// The predictions of the `energy` formulation, at small and at large deformation: the stages estimate a batch's
/// displacements, and a solver, which is the derived class's, judges them or goes on from them.
class StagedPrediction : public Prediction {
 public:
  SolveReport predict(SampleRange samples, std::optional<double> tolerance, ResultSink& results,
                      const Observer& observer) final;
  std::vector<MethodFigures> compare(SampleRange samples) final;

 protected:
  StagedPrediction(const Site& site, Index batch);

  Index batch() const { return batch_; }
  /// Records the programs that go from the moduli and loads in `samples` to their displacement. A model with no stages
  /// has none.
  void record(const Site& site, const Solver::Samples& samples, FunctionRef<Estimate(const Loading&, Networks)> stages);

 private:
  /// Returns the last of those samples.
  virtual const ScaledSample& load(Index first, Index count) = 0;
  /// Finds the error of the stages' estimate.
  virtual void assess() = 0;
  /// The same, but it also makes the estimate fit to be handed over. The batch's `numbers` are for messages.
  virtual void finish(SampleNumbers numbers, std::optional<double> tolerance, const Observer& observer) = 0;
  /// These two start from no displacement.
  virtual void solve(SampleNumbers numbers, double tolerance) = 0;
  virtual void solve_to_error(SampleNumbers numbers, double error) = 0;
  /// The bound, or the estimate, for one place in the batch.
  virtual double error(Index slot) const = 0;
  /// Hands the batch over, and reports on all that was so far.
  virtual const SolveReport& write(ResultSink& results) = 0;

  MethodFigures pass(const char* name, SampleRange samples, FunctionRef<void(SampleNumbers)> method,
                     FunctionRef<void(Index end)> finished);

  Engine& engine_;
  Index batch_;
  SampleNumbers numbers_;
  bool errors_are_estimates_;
  std::optional<Program> with_networks_, without_networks_;
  /// For a sample that moves no support, which saves a reference solve.
  std::optional<Program> forces_alone_;
  const ScaledSample* loaded_ = nullptr;
  MethodFigures predicted_;
};

}  // namespace fempinn::detail
