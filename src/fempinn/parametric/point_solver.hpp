#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/parametric/model.hpp>

namespace fempinn::detail {

/// Points [P, width], of which there is one if the problem has no parameter.
struct PointRows {
  std::span<const double> values;
  Index width;

  Index size() const { return width == 0 ? 1 : std::ssize(values) / width; }
  std::span<const double> operator[](Index row) const { return values.subspan(row * width, width); }
};

/// What the finite-element solver is asked to do at some points.
struct SolverJob {
  const Problem& problem;
  PointRows points;
  std::span<const Index> rows;  ///< Those to solve, in ascending order.
  std::optional<double> tolerance;
  ResultsFile* fields = nullptr;
  /// As Case::known_displacement, with a sample for each of `rows`. Where it has one, the answer's error bound stands.
  SampleField known_displacement;
};

/// Fills in those rows of the answers. Points that have one body are solved as one case, and so share its set-up.
void solve_points(const SolverJob& job, Answers& answers, const Observer& observer);

}  // namespace fempinn::detail
