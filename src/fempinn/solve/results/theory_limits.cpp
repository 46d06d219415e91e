#include <fempinn/solve/results/theory_limits.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <fempinn/mesh/element_measures.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/physics/laws/st_venant_kirchhoff.hpp>

namespace fempinn::detail {
namespace {

/// At this strain, or this rotation in radians, the terms that linear theory drops are an eighth of those it keeps.
constexpr double largest_linear_gradient = 0.25;
/// The force of a St Venant-Kirchhoff material is greatest where a length has shrunk by this share.
constexpr double largest_svk_squeeze = 1 - std::numbers::inv_sqrt3;
/// An element this much softer than the stiffest stands in for a void, and its strain means nothing.
constexpr double void_share = 1.5e-6;

/// The larger of the strain's greatest component and the angle of rotation, by linear theory.
double strain_or_rotation(const Triad<double>& gradient) {
  Point rotation;
  double strain = 0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    rotation[i] = (gradient[i][j] - gradient[j][i]) / 2;
    strain = std::max({strain, std::abs(gradient[i][i]), std::abs(gradient[i][j] + gradient[j][i]) / 2});
  }
  return std::max(strain, norm(rotation));
}

/// One less the least principal stretch, from the closed form of the eigenvalues of F F^T (Smith, 1961).
double greatest_squeeze(Triad<double> f) {
  for (int i = 0; i < 3; ++i) f[i][i] += 1;
  const double mean = (dot(f[0], f[0]) + dot(f[1], f[1]) + dot(f[2], f[2])) / 3;
  Triad<double> deviator;
  for (int k = 0; k < 9; ++k) deviator[k / 3][k % 3] = dot(f[k / 3], f[k % 3]) - (k % 4 == 0 ? mean : 0);
  const auto& [a, b, c] = deviator.values;
  const double radius = std::sqrt((dot(a, a) + dot(b, b) + dot(c, c)) / 6), cube = 2 * std::pow(radius, 3);
  const double angle = cube > 0 ? std::acos(std::clamp(dot(a, cross(b, c)) / cube, -1.0, 1.0)) : 0;
  return 1 - std::sqrt(std::max(mean + 2 * radius * std::cos((angle + 2 * std::numbers::pi) / 3), 0.0));
}

}  // namespace

void TheoryLimits::check(const SampleResult& result, Index sample, double farthest) {
  const Mesh& mesh = problem_.mesh;
  if (problem_.material && problem_.material->name() != StVenantKirchhoff::name) return;
  const double limit = problem_.material ? largest_svk_squeeze : largest_linear_gradient;
  if (!steepest_) steepest_ = steepest_slope(mesh);
  if (farthest * *steepest_ < limit) return;

  const double softest = void_share * *std::max_element(result.modulus.begin(), result.modulus.end());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (result.modulus[element] < softest) continue;
    const Triad<double> gradient = centre_gradient(mesh, element, result.displacement);
    const double value = problem_.material ? greatest_squeeze(gradient) : strain_or_rotation(gradient);
    if (value > (worst_ ? worst_->value : limit)) worst_ = {value, sample, element, farthest};
  }
}

void TheoryLimits::warn(const Observer& observer) const {
  if (!worst_) return;
  const std::string place =
      fmt::format("element {} in sample {}", problem_.mesh.element_name(worst_->element), worst_->sample);
  if (problem_.material) {
    return observer.warn(fmt::format(
        "the answer is outside its theory: {} is squeezed by {:.0f}%, and past {:.0f}% a St Venant-Kirchhoff material "
        "weakens the more it is squeezed, as no solid does. Use the neo-hookean model",
        place, 100 * worst_->value, 100 * largest_svk_squeeze));
  }
  observer.warn(fmt::format(
      "the answer is outside its theory: linear elasticity needs small strains and rotations, but they reach {:.3g} in "
      "{}, and a body {:.4g} long moves {:.4g}. Check the units of the moduli and loads, or use a material for large "
      "deformation",
      worst_->value, place, bounds(problem_.mesh).extent(), worst_->farthest));
}

}  // namespace fempinn::detail
