#pragma once

#include <cmath>

#include <fempinn/case/scaled_case.hpp>
#include <fempinn/linalg/conjugate_gradients.hpp>
#include <fempinn/physics/small_strain/continuum.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>

namespace fempinn::detail {

/// Solves with a continuum's assembled tangent, by conjugate gradients on the device. Vectors are [N, 3], on the host
/// and in the case's units.
class TangentSolve {
 public:
  /// For moduli like these, which are borrowed.
  static ReferenceOptions reference_options(const Case& problem, std::span<const double> young, double contrast,
                                            std::size_t factor_bytes);

  /// The reference has those options, and is borrowed.
  TangentSolve(ReferenceSolve& reference, const Units& units);

  /// Takes the tangent at the unknowns that were last evaluated. Multigrid is set up again only once the iterations
  /// that its age has cost would have paid for that.
  void update(const Continuum& continuum);
  /// Until the residual has fallen by `reduction`. It returns the work of the forces on the solution.
  double solve(std::span<const double> forces, double reduction, std::span<double> solution);
  bool has_matrix() const { return std::isfinite(wasted_); }
  /// So that what follows does not depend on what came before.
  void forget() { wasted_ = INFINITY; }
  int take_iterations() { return std::exchange(iterations_, 0); }

 private:
  ReferenceSolve& reference_;
  Engine& engine_;
  double stiffness_unit_;
  ConjugateGradients gradients_;
  Variable vector_;
  Program start_, iterate_, finish_;
  int iterations_ = 0;
  std::optional<double> fresh_pace_;  ///< The iterations a digit of the first solve after a set-up.
  double wasted_ = INFINITY;
};

}  // namespace fempinn::detail
