#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/parametric/model.hpp>
#include <fempinn/parametric/points.hpp>

namespace fempinn::detail {

/// What the finite-element solver is asked to do at some points.
struct SolverJob {
  const Problem& problem;
  PointRows points;
  std::span<const Index> rows;  ///< The rows to solve, in ascending order.
  std::optional<double> tolerance;
  ResultsFile* fields = nullptr;
  /// As Case::known_displacement, with a sample for each point.
  SampleField known_displacement;
  bool has_bounds = false;  ///< Whether the answers' errors are bounds on those of the known displacements.
};

/// Fills in those rows of the answers. Points that have one body are solved as one case, and so share its set-up.
void solve_points(const SolverJob& job, Answers& answers, const Observer& observer);

}  // namespace fempinn::detail
