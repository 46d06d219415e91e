#pragma once

#include <vector>

#include <fempinn/fem/solver/solver.hpp>
#include <fempinn/train/report.hpp>
#include <fempinn/train/results/buffer.hpp>

namespace fempinn::detail {

/// What a solve reaches unless it is given a tolerance: the error bound, or at large deformation the relative residual.
inline constexpr double usual_tolerance = 1e-8;

/// Carries a case's samples into a solver's batch, and the finished batch out as results in the case's units.
class SolverBatch {
 public:
  /// Both are borrowed. It allocates nothing large before its first `load`.
  SolverBatch(const ScaledCase& problem, Solver& solver);
  /// The host memory that it will hold.
  static std::size_t host_bytes(const Mesh& mesh);

  /// Writes the moduli and loads of `count` samples from `first` on. The rest of the batch gets no loads.
  void load(Index first, Index count);
  /// The last sample that was loaded, if it filled the batch.
  const ScaledSample& latest() const { return sample_; }
  /// Once the solver has bounded the displacement: recovers the fields of those samples, and hands them over.
  void write(ResultSink& results);

  /// Of all that was written: the samples, unknowns, iterations, error bound, and the totals of the first.
  const SolveReport& report() const { return report_; }

 private:
  void write_sample(Index slot, ResultSink& results);

  const ScaledCase* problem_;
  Solver* solver_;
  Index first_ = 0;
  std::vector<Units> units_;  ///< Of each sample in the batch.
  ScaledSample sample_;
  ResultBuffer buffer_;
  SolveReport report_;
};

}  // namespace fempinn::detail
