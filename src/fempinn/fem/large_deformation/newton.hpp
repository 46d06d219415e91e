#pragma once

#include <fempinn/fem/large_deformation/linearisation.hpp>

namespace fempinn::detail {

/// Equilibrium at large deformation, one sample at a time: Newton's method with conjugate gradients, a line search on
/// the potential energy, and load steps where the whole load is too much. Forces keep their directions.
class Newton {
 public:
  /// Either ends the iterations.
  struct Goal {
    double residual = 0;
    double error_estimate = 0;
  };

  struct Outcome {
    double residual = 0;        ///< The norm of the unbalanced forces over that of the load.
    double error = 0;           ///< An estimate of the error's energy norm.
    double error_estimate = 0;  ///< That over the displacement's, and at most 1.
    int iterations = 0, linear_iterations = 0, load_steps = 0;
  };

  /// Both have to outlive it.
  Newton(const Solid& solid, const ReferenceSolve& reference);

  Linearisation& linearisation() { return system_; }
  const Outcome& outcome() const { return outcome_; }

  /// Gives the displacement its prescribed values and estimates its error, unless it inverts an element: then false.
  bool assess();
  /// From the undeformed body. Failure is an Error with Failure::computation that names `sample` and an element.
  void solve(const Goal& goal, Index sample);
  /// Goes on from a displacement that `assess` has passed, and starts afresh if that leads nowhere.
  void refine(const Goal& goal, Index sample);

 private:
  enum class Attempt { converged, inverted, stuck };

  void accept();
  double distance_to(const Goal& goal) const;
  Linearisation::Step find_step(double reduction);
  Attempt search_line(double load, double descent);
  Attempt converge(double load, const Goal& goal, Index sample);
  Attempt take_load_step(double from, double to, const Goal& goal, Index sample);
  void step_through_load(const Goal& goal, Index sample);

  const Mesh& mesh_;
  Linearisation system_;
  Linearisation::State state_{};
  Outcome outcome_;
};

}  // namespace fempinn::detail
