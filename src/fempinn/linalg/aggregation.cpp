#include <fempinn/linalg/aggregation.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace fempinn::detail {
namespace {

/// Each node's neighbours within a few times the distance of the nearest, and itself. All are of its own region.
Pattern near_neighbours(const Grid& grid, ThreadPool& pool) {
  // A cube's diagonal is 1.73 times its edge. Coarse stencils reach further than their aggregates should.
  const double ratio = grid.width == 3 ? 3.2 : 2.6;
  return Pattern::of_ranges(grid.nodes(), pool, [&](Index begin, Index end, Pattern& near) {
    near.columns.reserve(grid.graph.starts[end] - grid.graph.starts[begin]);
    for (Index node = begin; node < end; ++node) {
      const auto is_alike = [&](Index other) {
        return grid.regions.empty() || grid.regions[other] == grid.regions[node];
      };
      double reach = std::numeric_limits<double>::max();
      for (const Index other : grid.graph[node]) {
        if (other != node && is_alike(other))
          reach = std::min(reach, ratio * ratio * grid.distance_squared(node, other));
      }
      for (const std::int32_t other : grid.graph[node]) {
        if (is_alike(other) && grid.distance_squared(node, other) <= reach) near.columns.push_back(other);
      }
      near.end_row();
    }
  });
}

/// A node whose near neighbours are all free makes an aggregate of them. Other nodes join the nearest aggregate.
void form_aggregates(const Grid& grid, const Pattern& near, Aggregation& result) {
  std::vector<std::int32_t> first(grid.nodes(), -1);
  const auto is_taken = [&](std::int32_t node) { return first[node] >= 0; };
  for (const std::int32_t node : grid.sweep.order) {
    if (is_taken(node)) continue;
    const std::span<const std::int32_t> members = near[node];
    if (std::any_of(members.begin(), members.end(), is_taken)) continue;
    for (const std::int32_t member : members) first[member] = static_cast<std::int32_t>(result.count);
    ++result.count;
  }
  result.aggregates = first;
  for (const std::int32_t node : grid.sweep.order) {
    if (is_taken(node)) continue;
    double nearest = std::numeric_limits<double>::infinity();
    for (const std::int32_t other : near[node]) {
      if (!is_taken(other) || grid.distance_squared(node, other) >= nearest) continue;
      nearest = grid.distance_squared(node, other);
      result.aggregates[node] = first[other];
    }
  }
}

}  // namespace

Pattern schedule_rounds(const Grid& grid, const Aggregation& aggregation) {
  Pattern reached;
  std::vector<Index> stamps(aggregation.count, -1);
  for (Index chunk = 0; chunk < grid.chunks.rows(); ++chunk) {
    for (const Index node : grid.chunks[chunk]) {
      for (const std::int32_t column : aggregation.prolongator[node]) {
        if (std::exchange(stamps[column], chunk) != chunk) reached.columns.push_back(column);
      }
    }
    reached.end_row();
  }

  return disjoint_rounds(reached, aggregation.count);
}

Aggregation aggregate(const Grid& grid, ThreadPool& pool) {
  Aggregation result;
  const Pattern near = near_neighbours(grid, pool);
  form_aggregates(grid, near, result);
  result.prolongator = Pattern::of_ranges(grid.nodes(), pool, [&](Index begin, Index end, Pattern& part) {
    std::vector<Index> seen(result.count, -1);
    for (Index node = begin; node < end; ++node) {
      for (const std::int32_t other : near[node]) {
        if (std::exchange(seen[result.aggregates[other]], node) != node)
          part.columns.push_back(result.aggregates[other]);
      }
      part.end_sorted_row();
    }
  });
  result.rounds = schedule_rounds(grid, result);
  return result;
}

Grid coarse_grid(const Grid& grid, const Aggregation& aggregation, int width, ThreadPool& pool) {
  const Pattern restriction = aggregation.prolongator.transposed(aggregation.count);
  std::vector<double> centres(3 * aggregation.count, 0);
  Pattern graph = Pattern::of_ranges(aggregation.count, pool, [&](Index begin, Index end, Pattern& part) {
    std::vector<std::int32_t> seen_fine(grid.nodes(), -1);
    std::vector<std::int32_t> seen_coarse(aggregation.count, -1);
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      double members = 0;
      for (const Index node : restriction[row]) {
        for (const Index other : grid.graph[node]) {
          if (std::exchange(seen_fine[other], row) == row) continue;
          for (const std::int32_t column : aggregation.prolongator[other]) {
            if (std::exchange(seen_coarse[column], row) != row) part.columns.push_back(column);
          }
        }
        if (aggregation.aggregates[node] != row) continue;
        ++members;
        for (int axis = 0; axis < 3; ++axis) centres[3 * Index{row} + axis] += grid.points[3 * node + axis];
      }
      for (int axis = 0; axis < 3; ++axis) centres[3 * Index{row} + axis] /= members;
      part.end_sorted_row();
    }
  });
  Grid coarse(width, std::move(graph), std::move(centres), pool);
  if (grid.regions.empty()) return coarse;
  coarse.regions.resize(aggregation.count);
  for (const Index node : grid.sweep.order) {
    if (aggregation.aggregates[node] >= 0) coarse.regions[aggregation.aggregates[node]] = grid.regions[node];
  }
  return coarse;
}

}  // namespace fempinn::detail
