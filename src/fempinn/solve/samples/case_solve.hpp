#pragma once

#include <memory>

#include <fempinn/case/sample_range.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/solve/samples/sample_solver.hpp>

namespace fempinn::detail {

/// Solves some samples of a case by ordinary finite elements, in the budget. It chooses the preconditioner, and takes
/// a stronger one where that stalls.
SolveReport solve_samples(const Case& problem, SampleRange samples, const Goal& goal,
                          const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                          const Observer& observer);

/// All the samples of a case that is solid throughout, and in which nothing is free to move.
SolveReport solve_solid(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                        const Observer& observer);

class CaseSolve;

/// The same for a case of one sample, whose moduli and loads its owner changes from one solve to the next.
class KeptSolve {
 public:
  /// Both are borrowed.
  KeptSolve(const Case& problem, const std::shared_ptr<Backend>& backend);
  ~KeptSolve();

  /// Of the moduli that it is set up for.
  double largest_contrast() const;
  /// `guess` is [N, 3] or empty. A tolerance of 1 or more may leave it as it is.
  SolveReport solve(std::optional<double> tolerance, std::span<const double> guess, ResultSink& results,
                    const Observer& observer);

 private:
  MemoryBudget budget_;
  std::unique_ptr<CaseSolve> solve_;
};

}  // namespace fempinn::detail
