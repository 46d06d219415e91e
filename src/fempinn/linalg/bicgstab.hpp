#pragma once

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/linalg/chebyshev.hpp>

namespace fempinn::detail {

/// Van der Vorst's stabilised biconjugate gradients in float64, for one system A x = b that need not be symmetric. M is
/// symmetric and positive definite, approximates inv(A), and gives the norm of a residual r, the root of r . M r.
class Bicgstab {
 public:
  /// Records its programs, for vectors of `shape`. It starts from `guess`.
  Bicgstab(Engine& engine, const Shape& shape, LinearMap a, LinearMap m, const Variable& b, const Variable& guess);

  /// Iterates until the residual is under `reduction` times b, and says whether it got there. It adds each product with
  /// A to `products`.
  bool solve(double reduction, int most_iterations, int& products);
  Tensor solution(Tape& tape) const { return tape.read(x_); }

 private:
  Engine& engine_;
  Variable x_, residual_, shadow_, direction_;
  Variable squared_norm_;  ///< b . M b at the start, and then r . M r halfway through the latest iteration.
  Program start_, iterate_;
};

}  // namespace fempinn::detail
