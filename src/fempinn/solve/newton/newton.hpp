#pragma once

#include <fempinn/solve/newton/linearisation.hpp>

namespace fempinn::detail {

/// Stable equilibrium at large deformation, one sample at a time: Newton's method with conjugate gradients, a line
/// search on the potential energy, and load steps where the whole load is too much.
class Newton {
 public:
  /// The iterations end when either figure is met.
  struct Goal {
    double residual = 0;
    double error_estimate = 0;
  };

  struct Outcome {
    double residual = 0;        ///< The norm of the unbalanced forces over that of the load.
    double error = 0;           ///< An estimate of the error's energy norm.
    double error_estimate = 0;  ///< `error` over the displacement's energy norm, and at most 1.
    int iterations = 0, linear_iterations = 0, load_steps = 0;
    bool buckled = false;  ///< Whether it came upon an unstable equilibrium, and left that for a stable one.
  };

  /// The arguments have to outlive it.
  Newton(const Solid& solid, const FollowerPressure& follower, const ReferenceSolve& reference);

  Linearisation& linearisation() { return system_; }
  const Outcome& outcome() const { return outcome_; }

  /// Gives the displacement its prescribed values, and says whether that leaves every element uninverted.
  bool start();
  /// Does what `start` does, and estimates the error. The estimate for an inverted or an unstable state is 1.
  bool assess();
  /// Solves from the undeformed body. Failure is an Error with Failure::computation that names `sample` and an element.
  void solve(const Goal& goal, Index sample);
  /// Goes on from a displacement that `start` or `assess` has passed, and starts afresh if that leads nowhere.
  void refine(const Goal& goal, Index sample);

 private:
  enum class Attempt { converged, inverted, stuck, unstable };

  void accept();
  void estimate_error();
  bool check_tangent();
  double distance_to(const Goal& goal) const;
  double find_step(double reduction);
  Attempt search_line(double load, double descent, bool has_buckled);
  Attempt converge(double load, const Goal& goal, bool has_buckled, Index sample);
  Attempt settle(Goal goal, Index sample);
  Attempt take_load_step(double from, double to, const Goal& goal, Index sample);
  void step_through_load(const Goal& goal, Index sample);
  [[noreturn]] void give_up(Attempt attempt, double load, Index sample) const;

  const Mesh& mesh_;
  Linearisation system_;
  Linearisation::State state_{};
  /// The error by the tangent over that by the undeformed body, where that was last measured; at least 1.
  double softening_ = 1;
  /// What `check_tangent` found, if it has seen the latest state.
  std::optional<bool> is_stable_;
  int short_steps_ = 0;
  Outcome outcome_;
};

}  // namespace fempinn::detail
