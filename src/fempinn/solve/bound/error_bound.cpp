#include <fempinn/solve/bound/error_bound.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fempinn::detail {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

}  // namespace

double Measures::rounding() const { return std::numeric_limits<double>::epsilon() * std::sqrt(noise_energy); }

double Measures::assembly_rounding() const {
  return energy > 0 ? 4 * std::numeric_limits<double>::epsilon() * noise_energy / energy : 0;
}

bool Measures::is_rigid() const {
  return largest_force == 0 && std::isfinite(energy) && std::sqrt(std::abs(energy)) <= 16 * rounding();
}

double error_bound(const Measures& measures, double eta_squared, double remainder) {
  if (measures.is_rigid()) return 0;
  const double error = std::sqrt(eta_squared) + remainder + measures.rounding();
  return std::isfinite(error) ? error : unbounded;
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
