#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <fempinn/fem/body.hpp>
#include <fempinn/physics/material.hpp>

namespace fempinn {

struct DifferentiableSolveOptions {
  /// The relative error, in the energy norm, at which the solve and its adjoint stop.
  double tolerance = 1e-8;
  /// The most memory that a direct factor may take; beyond it the preconditioner is multigrid.
  std::size_t factor_bytes = std::size_t{3} << 30;
  int threads = 0;  ///< The host's threads for `precondition`; 0 for every core.
  /// A material for large deformation. The solve is then Newton's method, to a relative residual of `tolerance`, and
  /// its adjoint uses the tangent.
  std::optional<Material> material;
};

/// u = inv(K(young)) forces as a step in a loss, with gradients by the adjoint method: one more solve, and no memory
/// for the iterations of either. Both start from their last solutions. The adjoint a solves K a = dL/du, and the loss
/// that `use` gets is L - a . (K u - f), whose error is of second order in the tolerance.
///
///     DifferentiableSolve solve(body, fixed, loads);
///     const auto fit = solve.record(
///         "fit", weights,
///         [&](Tape& tape) { return sum(square(solve(exp(tape.read(log_young)), tape.read(forces)) - ...)); },
///         [&](const Tensor& loss, std::span<const Tensor> gradients) { lbfgs.add(loss, gradients); });
///     solve.run(fit);
class DifferentiableSolve {
 public:
  /// The programs that lie before, between and after the two solves.
  struct Programs {
    Program forward, adjoint, gradients;
  };

  /// `fixed` is [N, 3], non-zero where the displacement is prescribed; a body that is free to move is refused.
  DifferentiableSolve(const Body& body, std::span<const std::uint8_t> fixed, Index batch,
                      const DifferentiableSolveOptions& options = {});
  ~DifferentiableSolve();

  /// The displacement [B, N, 3] in float64, once in each loss. `young` is [B, E], and the others are [B, N, 3] or
  /// empty for zeros; each may have 1 for B, and either floating-point type.
  Tensor operator()(const Tensor& young, const Tensor& forces, const Tensor& prescribed = {});

  /// `loss` records a scalar from any tensors and one solve. It is called once for each program, and assigns nothing.
  /// `use` gets its value in float64, and its gradients for the weights, and assigns what it wants to keep.
  Programs record(const std::string& name, std::span<const Variable> weights, FunctionRef<Tensor(Tape&)> loss,
                  FunctionRef<void(const Tensor& loss, std::span<const Tensor> gradients)> use);

  /// Returns false, and does not get to `use`, if the moduli are not positive or a solve does not converge. After the
  /// first, which calls `precondition`, it allocates nothing.
  [[nodiscard]] bool run(const Programs& programs);

  /// Fits the preconditioner to the moduli of the latest run. Iterations grow as the moduli move away from those.
  void precondition();

  /// The latest run's displacement [B, N, 3], and the iterations of both its solves together.
  const Variable& displacement() const;
  int iterations() const;

  /// What a run leaves to the next, and so what a checkpoint has to hold: the last solutions of the two solves, and the
  /// moduli of the preconditioner.
  std::array<Variable, 3> memory(detail::Internal) const;
  /// Rebuilds the preconditioner after the variables of `memory` have been written.
  void restore(detail::Internal);

 private:
  struct Hyperelastic;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
