#include <fempinn/fem/solver/error_bound.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fempinn::detail {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr int most_reference_iterations = 3000;

/// Bounds the norm of the error that an unfinished solve for w leaves out of eta. That is at most the residual times
/// the root of the preconditioned condition number, which for a solve that is tight after k iterations is about k / 4.
double remainder(const Measures& measures, const ConjugateGradients::Progress& solve) {
  return 2 * solve.iterations * solve.residual * std::sqrt(measures.largest_ratio);
}

bool is_negligible(const Measures& measures, const ConjugateGradients::Progress& solve) {
  const double least_eta = std::sqrt(measures.least_ratio * solve.energy);
  return solve.iterations > 0 && remainder(measures, solve) <= 0.02 * least_eta;
}

}  // namespace

double Measures::rounding() const { return std::numeric_limits<double>::epsilon() * std::sqrt(noise_energy); }

double Measures::assembly_rounding() const {
  return energy > 0 ? 4 * std::numeric_limits<double>::epsilon() * noise_energy / energy : 0;
}

bool Measures::is_rigid() const {
  return largest_force == 0 && std::isfinite(energy) && std::sqrt(std::abs(energy)) <= 16 * rounding();
}

bool is_tight(const Measures& measures, const ConjugateGradients::Progress& solve) {
  return measures.is_rigid() || !std::isfinite(measures.energy + solve.residual) || is_negligible(measures, solve) ||
         solve.iterations >= most_reference_iterations;
}

double error_bound(const Measures& measures, const ConjugateGradients::Progress& solve, double eta_squared) {
  if (measures.is_rigid()) return 0;
  const double error = std::sqrt(eta_squared) + remainder(measures, solve) + measures.rounding();
  return is_negligible(measures, solve) && std::isfinite(error) ? error : unbounded;
}

double relative_bound(const Measures& measures, double error) {
  if (error == 0) return 0;
  const double norm = std::sqrt(measures.energy);
  double least = norm - error;
  // With no forces the error is orthogonal to the solution.
  if (measures.largest_force == 0 && least > 0) least = std::sqrt(least * (norm + error));
  // With supports at zero, f . u is the inner product of u and the solution.
  if (measures.largest_prescribed == 0 && norm > 0) {
    least = std::max(least, std::abs(measures.work) / (norm + measures.rounding()));
  }
  const double bound = least > 0 && std::isfinite(least) ? error / least : unbounded;
  // There, too, the solution's squared norm is the error's plus 2 f . u - u . K u, so a large error is not all of it.
  const double gain = 2 * measures.work - measures.energy - 4 * norm * measures.rounding();
  if (measures.largest_prescribed != 0 || !(gain >= 0) || !std::isfinite(error)) return bound;
  return std::min(bound, error / std::sqrt(gain + error * error));
}

}  // namespace fempinn::detail
