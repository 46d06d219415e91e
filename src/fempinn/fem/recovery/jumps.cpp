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

Jumps::Jumps(const Mesh& mesh, const FaceTable& faces) : mesh_(mesh), faces_(faces) {
  levels_.reserve(mesh.element_count());
  tolerances_.reserve(mesh.node_count());
}

void Jumps::find(std::span<const double> values) {
  const auto [least, most] = std::ranges::minmax(values);
  are_ruled_out_ = least == most;
  if (are_ruled_out_) return;
  levels_.resize(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    levels_[k] = k > 0 && values[k] == values[k - 1] ? levels_[k - 1] : std::log(values[k]);
  }
  const Steps steps = has_few_values(values) ? Steps{} : survey_steps();
  tolerances_.assign(mesh_.node_count(), steps.are_of_field() ? widest_smooth_range : equal_levels);
  if (!steps.are_of_field()) return;

  are_ruled_out_ = std::log(most) - std::log(least) <= widest_smooth_range;
  const double usual_step = steps.usual();
  faces_.for_inner_faces([&](Index element, int side) {
    const FaceTable::Link& link = faces_[element][side];
    const double step = std::abs(levels_[link.neighbour()] - levels_[element]);
    if (step < least_jump_in_field || !stands_out(element, side, usual_step)) return;
    are_ruled_out_ = false;
    for (const int corner : link.corners()) {
      double& tolerance = tolerances_[mesh_.nodes_of(element)[corner]];
      tolerance = std::min(tolerance, step / 2);
    }
  });
}

/// The next step along a line of elements that has entered this one by a side, with this step, or nothing where the
/// line ends. It leaves by the opposite side or, if there is none, by the one where the level goes on furthest.
inline std::optional<double> Jumps::step_past(Index element, int side, double step) const {
  const FaceTable::Links& links = faces_[element];
  if (links[side].has_opposite()) {
    const Index next = links[links[side].opposite()].neighbour();
    return next < 0 ? std::nullopt : std::optional(levels_[next] - levels_[element]);
  }
  std::optional<double> furthest;
  for (int exit = 0; exit < element_sides; ++exit) {
    if (exit == side || links[exit].has_opposite() || links[exit].neighbour() < 0) continue;
    const double next = levels_[links[exit].neighbour()] - levels_[element];
    if (!furthest || (step != 0 ? step * next > step * *furthest : next == 0)) furthest = next;
  }
  return furthest;
}

Jumps::Steps Jumps::survey_steps() const {
  Steps steps;
  faces_.for_inner_faces([&](Index element, int side) {
    const FaceTable::Link& link = faces_[element][side];
    const double step = levels_[link.neighbour()] - levels_[element];
    ++steps.faces;
    steps.flat += step == 0 ? 1 : 0;
    const std::optional<double> next = step_past(link.neighbour(), link.facing_side(), step);
    if (!next) return;
    steps.pairs += step != 0 || *next != 0 ? 1 : 0;
    steps.monotone += step * *next > 0 ? 1 : 0;
    steps.sloping += step != 0 && *next != 0 ? 1 : 0;
    steps.lesser_total += std::min(std::abs(step), std::abs(*next));
  });
  return steps;
}

bool Jumps::stands_out(Index element, int side, double usual_step) const {
  const FaceTable::Link& link = faces_[element][side];
  const double step = levels_[link.neighbour()] - levels_[element];
  const std::optional<double> back = step_past(element, side, -step);
  const std::optional<double> on = step_past(link.neighbour(), link.facing_side(), step);
  const bool ends_plateau = back == 0.0 || on == 0.0;
  if (!ends_plateau && std::abs(step) <= general_prominence * usual_step) return false;
  const bool goes_on = local_prominence * std::max(-step * back.value_or(0), step * on.value_or(0)) > step * step;
  return !goes_on;
}

}  // namespace fempinn::detail
