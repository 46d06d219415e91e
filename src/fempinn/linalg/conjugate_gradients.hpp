#pragma once

#include <span>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/linalg/chebyshev.hpp>

namespace fempinn::detail {

/// Preconditioned conjugate gradients in float64 for a batch of systems A x = b, from x = 0. An iteration is one
/// program, and the host decides between iterations which samples go on, so that none depends on its batch mates.
class ConjugateGradients {
 public:
  /// Where one sample stands.
  struct Progress {
    int iterations = 0;
    double residual = 0;  ///< The root of r . M r before the latest iteration.
    double energy = 0;    ///< x . A x
    double work = 0;      ///< x . load
  };

  /// For vectors of `shape`, [B, N, C].
  ConjugateGradients(Engine& engine, const Shape& shape);

  /// Records the start of a solve for the right-hand side b.
  void start(const Tensor& b) const;
  /// Records one iteration. M approximates inv(A), and may round. `load` serves Progress::work alone.
  void iterate(LinearMap a, LinearMap m, const Tensor& load) const;
  Tensor solution(Tape& tape) const { return tape.read(x_); }
  /// The latest search direction p, and p . A p. An iteration takes no step where that is not positive.
  Tensor direction(Tape& tape) const { return tape.read(direction_); }
  Tensor curvature(Tape& tape) const { return tape.read(curvature_); }

  /// b - A x, as the iterations have updated it. Rounding makes it drift from the true one.
  const Variable& residual() const { return residual_; }

  /// Runs a program that holds `iterate` for each sample until `done`, which is also asked before the first iteration.
  std::span<const Progress> run(Program iteration, FunctionRef<bool(Index sample, const Progress&)> done);

 private:
  Engine* engine_;
  Variable x_, residual_, direction_, image_;  ///< The image is A times the direction.
  Variable active_, curvature_;                ///< [B, 1, 1]
  Variable figures_;                           ///< [B, 1, 3]: r . M r, the gain in energy, and the work.
  std::vector<double> active_values_, figure_values_;
  std::vector<Progress> progress_;
};

}  // namespace fempinn::detail
