#include <fempinn/fem/solver/aggregation.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace fempinn::detail {
namespace {

/// A neighbour is near if it is within a few times the distance of the nearest.
class NearNeighbours {
 public:
  explicit NearNeighbours(const Grid& grid) : grid_(grid), reach_(grid.nodes(), std::numeric_limits<double>::max()) {
    // A cube's diagonal is 1.73 times its edge. Coarse stencils reach further than their aggregates should.
    const double ratio = grid.width == 3 ? 3.2 : 2.6;
    for (Index node = 0; node < grid.nodes(); ++node) {
      for (const Index other : grid.graph[node]) {
        if (other != node) reach_[node] = std::min(reach_[node], ratio * ratio * grid.distance_squared(node, other));
      }
    }
  }

  /// The node is among them. They last until the next call.
  const std::vector<std::int32_t>& operator()(Index node) {
    near_.clear();
    for (const std::int32_t other : grid_.graph[node]) {
      if (grid_.distance_squared(node, other) <= reach_[node]) near_.push_back(other);
    }
    return near_;
  }

 private:
  const Grid& grid_;
  std::vector<double> reach_;
  std::vector<std::int32_t> near_;
};

/// A node whose near neighbours are all free makes an aggregate of them. The rest join that of the nearest one taken.
void form_aggregates(const Grid& grid, NearNeighbours& near, Aggregation& result) {
  std::vector<std::int32_t> first(grid.nodes(), -1);
  const auto is_taken = [&](std::int32_t node) { return first[node] >= 0; };
  const std::vector<std::int32_t> order = sweep(grid.graph).order;
  for (const std::int32_t node : order) {
    if (is_taken(node)) continue;
    const std::vector<std::int32_t>& members = near(node);
    if (std::any_of(members.begin(), members.end(), is_taken)) continue;
    for (const std::int32_t member : members) first[member] = static_cast<std::int32_t>(result.count);
    ++result.count;
  }
  result.aggregates = first;
  for (const std::int32_t node : order) {
    if (is_taken(node)) continue;
    double nearest = std::numeric_limits<double>::infinity();
    for (const std::int32_t other : near(node)) {
      if (!is_taken(other) || grid.distance_squared(node, other) >= nearest) continue;
      nearest = grid.distance_squared(node, other);
      result.aggregates[node] = first[other];
    }
  }
}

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

  Pattern rounds;
  std::vector<std::int32_t> waiting(grid.chunks.rows());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::fill(stamps.begin(), stamps.end(), -1);
  while (!waiting.empty()) {
    const auto is_claimed = [&](std::int32_t column) { return stamps[column] == rounds.rows(); };
    std::vector<std::int32_t> later;
    for (const std::int32_t chunk : waiting) {
      const bool clashes = std::any_of(reached[chunk].begin(), reached[chunk].end(), is_claimed);
      (clashes ? later : rounds.columns).push_back(chunk);
      if (clashes) continue;
      for (const std::int32_t column : reached[chunk]) stamps[column] = rounds.rows();
    }
    rounds.end_row();
    waiting = std::move(later);
  }
  return rounds;
}

}  // namespace

Aggregation aggregate(const Grid& grid) {
  Aggregation result;
  NearNeighbours near(grid);
  form_aggregates(grid, near, result);

  std::vector<Index> seen(result.count, -1);
  std::vector<std::int32_t>& columns = result.prolongator.columns;
  for (Index node = 0; node < grid.nodes(); ++node) {
    for (const std::int32_t other : near(node)) {
      if (std::exchange(seen[result.aggregates[other]], node) != node) columns.push_back(result.aggregates[other]);
    }
    std::sort(columns.begin() + result.prolongator.starts.back(), columns.end());
    result.prolongator.end_row();
  }
  result.rounds = schedule_rounds(grid, result);
  return result;
}

Grid coarse_grid(const Grid& grid, const Aggregation& aggregation) {
  const Pattern restriction = aggregation.prolongator.transposed(aggregation.count);
  std::vector<std::int32_t> seen_fine(grid.nodes(), -1);
  std::vector<std::int32_t> seen_coarse(aggregation.count, -1);
  std::vector<double> centres(3 * aggregation.count, 0);
  Pattern graph;
  for (std::int32_t row = 0; row < aggregation.count; ++row) {
    double members = 0;
    for (const Index node : restriction[row]) {
      for (const Index other : grid.graph[node]) {
        if (std::exchange(seen_fine[other], row) == row) continue;
        for (const std::int32_t column : aggregation.prolongator[other]) {
          if (std::exchange(seen_coarse[column], row) != row) graph.columns.push_back(column);
        }
      }
      if (aggregation.aggregates[node] != row) continue;
      ++members;
      for (int axis = 0; axis < 3; ++axis) centres[3 * Index{row} + axis] += grid.points[3 * node + axis];
    }
    for (int axis = 0; axis < 3; ++axis) centres[3 * Index{row} + axis] /= members;
    std::sort(graph.columns.begin() + graph.starts.back(), graph.columns.end());
    graph.end_row();
  }
  return {6, std::move(graph), std::move(centres)};
}

}  // namespace fempinn::detail
