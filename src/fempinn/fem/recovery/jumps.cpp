#include <fempinn/fem/recovery/jumps.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace fempinn::detail {
namespace {

/// Levels this close are equal, but for rounding to float32.
constexpr double equal_levels = 1e-6;
/// A property with no more values than this is one of distinct materials, however they are arranged.
constexpr std::size_t few_materials = 6;
/// In a field, a ratio over 10 at one node is always a jump, and a step under 5% never is.
constexpr double widest_smooth_range = std::numbers::ln10 + equal_levels, least_jump_in_field = 0.05;
/// A jump in a field is so many times as large as the steps beside it, and as the field's usual step. They are chosen
/// to pass the steepest slopes of the `cantilever` example.
constexpr double local_prominence = 8, general_prominence = 16;

bool has_few_values(std::span<const double> values) {
  std::array<double, few_materials> seen{};
  auto* end = seen.data();
  for (const double value : values) {
    if (std::find(seen.data(), end, value) != end) continue;
    if (end == seen.data() + seen.size()) return false;
    *end++ = value;
  }
  return true;
}

}  // namespace

/// Counts of the steps in level across the inner faces.
struct Jumps::Steps {
  Index faces = 0, flat = 0;
  Index pairs = 0;          ///< The successive steps along a line of elements that are not both flat.
  Index monotone = 0;       ///< The pairs that go the same way.
  Index sloping = 0;        ///< The pairs in which neither step is flat.
  double lesser_total = 0;  ///< The sum of the lesser step of each pair.

  /// Regions of distinct materials have plateaus, and a step between two is seldom followed by another like it.
  bool are_of_field() const { return 10 * flat < faces || 2 * monotone > pairs; }
  /// The mean of the lesser steps, to which a lone jump adds nothing.
  double usual() const {
    return sloping > 0 ? lesser_total / static_cast<double>(sloping) : std::numeric_limits<double>::infinity();
  }
};

Jumps::Jumps(const Mesh& mesh, const FaceTable& faces)
    : mesh_(mesh), faces_(faces), levels_(mesh.element_count()), tolerances_(mesh.node_count()) {}

void Jumps::find(std::span<const double> values) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    levels_[k] = k > 0 && values[k] == values[k - 1] ? levels_[k - 1] : std::log(values[k]);
  }
  const Steps steps = has_few_values(values) ? Steps{} : survey_steps();
  std::fill(tolerances_.begin(), tolerances_.end(), steps.are_of_field() ? widest_smooth_range : equal_levels);
  if (!steps.are_of_field()) return;

  const double usual_step = steps.usual();
  faces_.for_inner_faces([&](Index element, int face, Index other) {
    if (!stands_out(element, face, other, usual_step)) return;
    for (const Index corner : FaceTable::corners(element, face)) {
      double& tolerance = tolerances_[mesh_.elements[corner]];
      tolerance = std::min(tolerance, std::abs(levels_[other] - levels_[element]) / 2);
    }
  });
}

Jumps::Steps Jumps::survey_steps() const {
  Steps steps;
  faces_.for_inner_faces([&](Index element, int face, Index other) {
    const double step = levels_[other] - levels_[element];
    ++steps.faces;
    steps.flat += step == 0 ? 1 : 0;
    const Index beyond = faces_.beyond(element, face);
    if (beyond == FaceTable::none) return;
    const double next = levels_[beyond] - levels_[other];
    steps.pairs += step != 0 || next != 0 ? 1 : 0;
    steps.monotone += step * next > 0 ? 1 : 0;
    steps.sloping += step != 0 && next != 0 ? 1 : 0;
    steps.lesser_total += std::min(std::abs(step), std::abs(next));
  });
  return steps;
}

bool Jumps::stands_out(Index element, int face, Index other, double usual_step) const {
  const double step = levels_[other] - levels_[element];
  const Index behind = faces_.behind(element, face), beyond = faces_.beyond(element, face);
  const double before = behind == FaceTable::none ? 0 : levels_[element] - levels_[behind];
  const double after = beyond == FaceTable::none ? 0 : levels_[beyond] - levels_[other];
  const bool ends_plateau = (before == 0 && behind != FaceTable::none) || (after == 0 && beyond != FaceTable::none);
  if (!ends_plateau && std::abs(step) <= general_prominence * usual_step) return false;
  const bool goes_on = local_prominence * std::max(step * before, step * after) > step * step;
  return !goes_on && std::abs(step) >= least_jump_in_field;
}

}  // namespace fempinn::detail
