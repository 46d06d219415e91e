#include <fempinn/solve/bound/error_bound.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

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

void Accuracy::set(const Measures& measures, double eta_squared, double remainder) {
  error = error_bound(measures, eta_squared, remainder);
  bound = relative_bound(measures, error);
  is_at_rounding = error < 10 * measures.rounding();
}

void Accuracy::widen(const Measures& measures, double tolerance) {
  if (bound > 0 && bound < tolerance && iterations > 0)
    bound = std::min(tolerance, bound + measures.assembly_rounding());
}

std::string Accuracy::shortfall(double tolerance, Index number) const {
  return fmt::format(
      "sample {} did not converge: after {} iterations its error bound is {:.2g}, above the tolerance of {:.2g}. {}",
      number, iterations, bound, tolerance,
      is_at_rounding
          ? "Rounding in float64 allows no better where the displacement is so large beside the strain: try a "
            "larger tolerance"
          : "Try a larger tolerance, more memory (which allows a direct solve), moduli of less contrast, a less "
            "slender part, or a Poisson's ratio further from 0.5");
}

}  // namespace fempinn::detail
