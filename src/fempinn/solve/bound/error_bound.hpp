// The arithmetic of the error bound for one sample. Norms are energy norms, r = f - K u at the free unknowns, and
// K0 w = r. docs/theory/error-bound.md derives it.
#pragma once

#include <string>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// What the bound needs to know of a displacement u that has its prescribed values.
struct Measures {
  static constexpr int count = 7;

  double energy;        ///< u . K u
  double work;          ///< f . u over the free unknowns.
  double noise_energy;  ///< The energy of u with its signs shuffled.
  double largest_force, largest_prescribed;
  double least_ratio, largest_ratio;  ///< The extremes of E0 / E over the elements.

  /// How far rounding in float64 can move the norm of u or of its error.
  double rounding() const;
  /// How far, relative to its norm, the solution moves in a code that assembles K in float64, and so rounds it.
  double assembly_rounding() const;
  /// Whether u has no strain beyond rounding, and nothing loads it.
  bool is_rigid() const;
};

/// Bounds the norm of the error, from eta^2, the sum over elements of (E0 / E) w . K0e w, and from the bound of
/// RemainderBound on what the solve for w has left over, r - K0 w.
double error_bound(const Measures& measures, double eta_squared, double remainder);

/// Divides a bound on the error by a lower bound on the norm of the solution.
double relative_bound(const Measures& measures, double error);

/// How good one sample's displacement is.
struct Accuracy {
  /// Never below the energy norm of the error over that of the finite-element solution. It may be infinite.
  double bound = 0;
  double error = 0;    ///< Bounds the energy norm of the error.
  int iterations = 0;  ///< The iterations that led to the displacement.
  /// Whether the error is down to the rounding of the displacement, which no iteration lowers.
  bool is_at_rounding = false;

  /// Sets the two bounds and `is_at_rounding`, from the arguments of `error_bound`.
  void set(const Measures& measures, double eta_squared, double remainder);
  /// Whoever checks a result against an assembled matrix sees that code's rounding too. This leaves room for it, as far
  /// as the tolerance allows.
  void widen(const Measures& measures, double tolerance);
  /// Why it is over the tolerance, for a message that calls the sample `number`.
  std::string shortfall(double tolerance, Index number) const;
};

}  // namespace fempinn::detail
