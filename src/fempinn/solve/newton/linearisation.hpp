#pragma once

#include <array>
#include <optional>
#include <utility>

#include <fempinn/linalg/bicgstab.hpp>
#include <fempinn/physics/large_deformation/follower_pressure.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>
#include <fempinn/solve/linear_solver.hpp>

namespace fempinn::detail {

/// The programs of Newton's method for one sample, in float64: the state at a trial displacement, and a step from it.
/// Its methods need the reference's engine bound and the reference factorised.
class Linearisation {
 public:
  /// A trial displacement: the base plus `length` times the step and its square times the bend, with a share of
  /// each kind of load.
  struct Trial {
    double forces, supports, length;
  };

  struct State {
    static constexpr int count = 8;

    double strain_energy, potential, potential_rounding;
    double residual, residual_rounding;  ///< Norms over the free unknowns.
    double load;           ///< The norm of the forces, and with them of the reactions if any support is displaced.
    double least_volume;   ///< The least volume ratio J at any Gauss point.
    double pressure_work;  ///< The work since the base. It depends on the path, so `potential` leaves it out.

    bool is_inverted() const { return !(least_volume > Solid::least_volume); }
    /// Whether nothing strains the body beyond rounding.
    bool is_rigid() const { return residual + load <= 100 * residual_rounding; }
  };

  /// The arguments have to outlive it.
  Linearisation(const Solid& solid, const FollowerPressure& follower, const ReferenceSolve& reference);

  /// These hold a batch of one. `error_density` belongs to the error that `accept` gives.
  const LinearSolver::Samples& samples() const { return samples_; }
  const LinearSolver::Fields& fields() const { return fields_; }

  /// [1, F], or empty if no face is pressed.
  const Variable& pressure() const { return pressure_; }
  /// [1, N, 3]: the forces of the latest trial, with those of the pressure.
  const Variable& applied_forces() const { return applied_; }

  void load(std::span<const double> young, std::span<const double> forces, std::span<const double> prescribed,
            std::span<const double> pressure);
  bool displaces_supports() const { return displaces_supports_; }

  /// These make the base the displacement as it stands, or the one that was saved, and the step zero.
  void start_here() { engine_.run(start_here_); }
  void start_saved() { engine_.run(start_saved_); }
  void save() { engine_.run(save_); }
  void save_undeformed() { engine_.run(save_undeformed_); }

  /// Sets the displacement to a trial's, and returns the state there.
  State evaluate(const Trial& trial);
  /// Makes the latest trial the base, and estimates the energy norm of its error.
  double accept();
  /// Whether the pressure has no potential at the base, so that its tangent is not symmetric.
  bool is_skew() const { return is_skew_; }

  // These work at the base. Each runs conjugate gradients on the tangent, until their residual has
  // fallen by `reduction` or they meet negative curvature.

  /// Sets the step, and gives the residual's work on it. It also answers the supports' move to where the forces are.
  double find_step(double reduction);
  /// Sets the bend, which cancels the forces that grow with the square of the step.
  void find_bend(double reduction);
  /// The size of the strain that a step would add, or nothing at negative curvature.
  std::optional<double> step_size(double reduction);
  /// Whether random forces bring out negative curvature. They do if more than `reduction` of them lies in such a mode.
  bool is_unstable(double reduction);
  /// After `step_size` or `is_unstable` has met negative curvature, this makes its direction the step.
  void choose_buckling_step() { engine_.run(buckle_); }
  /// The number of linear iterations since the last call.
  int take_iterations() { return std::exchange(iterations_, 0); }

  /// The element with the least J in the latest trial.
  Index flattest_element() const;
  /// After `accept`: computes the reactions.
  void recover() { engine_.run(recover_); }

 private:
  void record_trial(Tape& tape) const;
  void record_acceptance(Tape& tape);
  void record_tangent_solves();
  void record_unsymmetric_solves();
  Deformation deformation(Tape& tape, DType dtype = DType::float64) const;
  Tensor trial_value(Tape& tape, int which) const;
  Tensor applied_at(const Tensor& u) const;
  Tensor tangent(const Tensor& v) const;
  Tensor pressure_rate(FollowerPressure::Part part, const Tensor& v) const;
  Tensor turned(const Tensor& vectors, bool back) const;
  Tensor longest_multiple(const Tensor& direction) const;
  bool meets_negative_curvature(Program start, double reduction);
  Tensor precondition(const Tensor& r) const;
  Tensor admissible(const Tensor& v) const;
  void set_step(const Tensor& step) const;
  double measure(Program program);

  const Solid& solid_;
  const FollowerPressure& follower_;
  const ReferenceSolve& reference_;
  Engine& engine_;
  ConjugateGradients gradients_;
  std::optional<Bicgstab> unsymmetric_;
  LinearSolver::Samples samples_;
  LinearSolver::Fields fields_;
  Variable pressure_, applied_, base_, step_, bend_, saved_, residual_, signs_, rotations_, volumes_;
  std::array<Variable, Deformation::fields.size()> deformation_, rounded_deformation_;
  Variable trial_, state_, figure_;
  Trial latest_{};
  bool displaces_supports_ = false, is_skew_ = false;
  int iterations_ = 0;
  Program start_here_, start_saved_, save_, save_undeformed_, evaluate_, accept_, recover_;
  Program start_step_, start_supports_, start_bend_, start_probe_, iterate_;
  Program adopt_step_, adopt_bend_, descend_, buckle_, measure_step_, measure_curvature_;
  Program measure_skew_{}, iterate_with_skew_{}, adopt_unsymmetric_{};  ///< Only with a pressure.
};

}  // namespace fempinn::detail
