#pragma once

#include <fempinn/fem/large_deformation/solid.hpp>
#include <fempinn/fem/solver/solver.hpp>

namespace fempinn::detail {

/// The programs of Newton's method for one sample, in float64: the state at a trial displacement, and a step from it.
/// Its methods need the reference's engine bound and the reference factorised.
class Linearisation {
 public:
  /// A trial displacement: the base plus `length` times the step, with a share of each kind of load.
  struct Trial {
    double forces, supports, length;
  };

  struct State {
    static constexpr int count = 7;

    double strain_energy, potential, potential_rounding;
    double residual, residual_rounding;  ///< Norms over the free unknowns.
    double load;          ///< The norm of the forces, and with them of the reactions if any support is displaced.
    double least_volume;  ///< J.

    bool is_inverted() const { return !(least_volume > Solid::least_volume); }
    /// Whether nothing strains the body beyond rounding.
    bool is_rigid() const { return residual + load <= 100 * residual_rounding; }
  };

  struct Step {
    int iterations;
    double descent;  ///< The residual's work on the step.
  };

  /// Both have to outlive it.
  Linearisation(const Solid& solid, const ReferenceSolve& reference);

  /// With a batch of one. `error_density` is of the error that `accept` gives.
  const Solver::Samples& samples() const { return samples_; }
  const Solver::Fields& fields() const { return fields_; }

  void load(std::span<const double> young, std::span<const double> forces, std::span<const double> prescribed);
  bool displaces_supports() const { return displaces_supports_; }

  /// These make the base the displacement as it stands, or the one that was saved, and the step zero.
  void start_here() { engine_.run(start_here_); }
  void start_saved() { engine_.run(start_saved_); }
  void save() { engine_.run(save_); }
  void save_undeformed() { engine_.run(save_undeformed_); }

  /// Sets the displacement.
  State evaluate(const Trial& trial);
  /// Makes the latest trial the base, and estimates the energy norm of its error.
  double accept();
  /// After `accept`: conjugate gradients on the tangent, until their residual has fallen by `reduction` or they meet
  /// negative curvature. The step also answers the supports' move to where the trial's forces are.
  Step find_step(double reduction);
  /// The element with the least J in the latest trial.
  Index flattest_element() const;
  /// After `accept`: computes the reactions.
  void recover() { engine_.run(recover_); }

 private:
  void record_trial(Tape& tape) const;
  void record_acceptance(Tape& tape) const;
  Deformation deformation(Tape& tape) const;
  Tensor tangent(const Tensor& v) const;
  Tensor turned(const Tensor& vectors, bool back) const;

  const Solid& solid_;
  const ReferenceSolve& reference_;
  Engine& engine_;
  ConjugateGradients gradients_;
  Solver::Samples samples_;
  Solver::Fields fields_;
  Variable base_, step_, saved_, residual_, signs_;
  Variable strain_, inverse_transpose_, log_j_, rotations_, volumes_;
  Variable trial_, state_, error_;
  Trial latest_{};
  bool displaces_supports_ = false;
  Program start_here_, start_saved_, save_, save_undeformed_, evaluate_, accept_, move_supports_, iterate_, adopt_,
      recover_;
};

}  // namespace fempinn::detail
