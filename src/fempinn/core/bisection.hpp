#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// Halves the nodes across their longest extent until no group has more than `most`. It reorders them so that each
/// group is an ascending run, and visits the runs in order. `points` is [N, 3].
inline void bisect_into_groups(std::span<std::int32_t> nodes, std::span<const double> points, std::size_t most,
                               FunctionRef<void(std::span<const std::int32_t> group)> visit) {
  if (nodes.size() <= most) {
    std::sort(nodes.begin(), nodes.end());
    return visit(nodes);
  }
  const auto along = [points](int axis) {
    return [points, axis](Index a, Index b) { return points[3 * a + axis] < points[3 * b + axis]; };
  };
  std::array<double, 3> extents{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::minmax_element(nodes.begin(), nodes.end(), along(axis));
    extents[axis] = points[3 * Index{*high} + axis] - points[3 * Index{*low} + axis];
  }
  const auto longest = static_cast<int>(std::max_element(extents.begin(), extents.end()) - extents.begin());
  const Index half = std::ssize(nodes) / 2;
  std::nth_element(nodes.begin(), nodes.begin() + half, nodes.end(), along(longest));
  bisect_into_groups(nodes.first(half), points, most, visit);
  bisect_into_groups(nodes.subspan(half), points, most, visit);
}

}  // namespace fempinn::detail
