#pragma once

#include <fempinn/parametric/points.hpp>
#include <fempinn/parametric/sampled/sampled_basis.hpp>

namespace fempinn::detail {

/// The answer at one point, in the basis.
struct ReducedSolution {
  DenseVector coordinates;
  DenseVector forces;  ///< The loads' work on the modes, and their parts in the reactions.
  /// These two are relative to the answer, in the energy norm. The first is its part in the basis' last modes, and the
  /// second estimates how far it is from solving the reduced equations. That is infinite if there is no answer.
  double tail = 0, unsolved = 0;
  const ReducedSolution* heat = nullptr;  ///< The solution of the domain's heat model, if it has one.
};

/// Solves the reduced equations, on one thread of the host. It allocates only on its first call.
class CoordinateSolver {
 public:
  virtual ~CoordinateSolver() = default;

  virtual Index batch() const = 0;
  /// Solves at most a batch of points. The tolerance is that of Evaluator::evaluate.
  virtual std::span<const ReducedSolution> solve(PointRows points, double tolerance) = 0;
};

/// These borrow the domain and the basis. The first is Galerkin's method with the interpolated stiffness.
std::unique_ptr<CoordinateSolver> linear_coordinates(const Domain& domain, const SampledBasis& basis);
/// Newton's method, from the network's guess.
std::unique_ptr<CoordinateSolver> newton_coordinates(const Domain& domain, const SampledBasis& basis, Index batch);
/// Newton's method with the exact tangent, for laws that are evaluated on the host.
std::unique_ptr<CoordinateSolver> law_coordinates(const Domain& domain, const SampledBasis& basis);

}  // namespace fempinn::detail
