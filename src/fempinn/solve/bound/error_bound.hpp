// The arithmetic of the error bound for one sample. Norms are energy norms, r = f - K u at the free unknowns, and
// K0 w = r. docs/error-bound.md derives it.
#pragma once

namespace fempinn::detail {

/// Of a displacement u that has its prescribed values.
struct Measures {
  static constexpr int count = 7;

  double energy;        ///< u . K u
  double work;          ///< f . u over the free unknowns.
  double noise_energy;  ///< That of u with its signs shuffled.
  double largest_force, largest_prescribed;
  double least_ratio, largest_ratio;  ///< Of E0 / E.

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

/// That over a lower bound on the norm of the solution.
double relative_bound(const Measures& measures, double error);

}  // namespace fempinn::detail
