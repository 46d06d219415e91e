#include <fempinn/nn/line_search.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

namespace fempinn::detail {
namespace {

constexpr double sufficient_decrease = 1e-4;
constexpr double sufficient_flattening = 0.9;
constexpr int most_line_trials = 20;

/// The minimum of the cubic through two points, kept away from both so that the bracket always shrinks.
double between(const LinePoint& low, const LinePoint& high) {
  const double width = high.length - low.length;
  const double bend = low.slope + high.slope - 3 * (high.value - low.value) / width;
  const double root = std::copysign(std::sqrt(bend * bend - low.slope * high.slope), width);
  const double share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root);
  return low.length + width * (std::isfinite(share) ? std::clamp(share, 0.1, 0.9) : 0.25);
}

}  // namespace

LinePoint search_line(const LinePoint& start, FunctionRef<LinePoint(double length)> probe) {
  if (!(start.slope < 0)) return start;
  // `low` is the best point so far. Once there is a `high`, a minimum lies between them.
  LinePoint low = start;
  std::optional<LinePoint> high;
  double length = 1;
  for (int trial = 0; trial < most_line_trials; ++trial) {
    const LinePoint point = probe(length);
    const bool falls =
        point.value < low.value && point.value <= start.value + sufficient_decrease * length * start.slope;
    if (!falls || !std::isfinite(point.value + point.slope)) {
      high = point;
    } else if (std::abs(point.slope) <= -sufficient_flattening * start.slope) {
      return point;
    } else {
      if (point.slope * (point.length - low.length) >= 0) high = low;
      low = point;
    }
    length = high ? between(low, *high) : 4 * length;
  }
  probe(low.length);
  return low;
}

}  // namespace fempinn::detail
