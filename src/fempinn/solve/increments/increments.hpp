#pragma once

#include <fempinn/solve/increments/load_history.hpp>
#include <fempinn/solve/increments/tangent_solve.hpp>

namespace fempinn::detail {

/// Takes a sample from the end of its history to its own loads, in increments of Newton's method. It works in the
/// case's units.
class Increments {
 public:
  struct Outcome {
    double residual = 0;  ///< The norm of the unbalanced forces over the largest that the forces have had.
    double error_estimate = 0;
    int iterations = 0, linear_iterations = 0, increments = 0;
  };

  /// Both are borrowed.
  Increments(const ScaledCase& problem, ReferenceSolve& reference);

  /// A failure is an Error with Failure::computation, which names the sample as `number`.
  Outcome solve(Index sample, Index number, double tolerance, LoadHistory& history);
  /// Of the latest sample.
  const Continuum::Fields& fields() const { return fields_; }
  std::span<const double> applied_forces() const { return target_forces_; }

 private:
  void begin(Index sample);
  bool take_increment(double from, double to);
  void measure_probes();
  bool extrapolate();
  void predict();
  bool iterate();
  bool search_line(double descent);
  double evaluate();
  double work_of_residual(std::span<const double> vector) const;
  void keep_free(std::span<double> forces) const;

  const Case& problem_;
  const Elimination& elimination_;
  Continuum continuum_;
  TangentSolve tangent_;
  Continuum::Fields fields_;
  LoadHistory* history_ = nullptr;
  Outcome outcome_;
  double tolerance_ = 0, force_scale_ = 0;
  std::vector<double> young_, start_temperature_, target_temperature_, temperature_;
  /// [N, 3]. `motion_` takes the supports and constraints from the step's start to its end.
  std::vector<double> start_forces_, target_forces_, motion_, applied_, cause_, unknowns_, internal_, residual_, step_;
  std::vector<double> modes_before_;
};

}  // namespace fempinn::detail
