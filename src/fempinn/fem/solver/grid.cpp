#include <fempinn/fem/solver/grid.hpp>

#include <algorithm>

namespace fempinn::detail {
namespace {

constexpr std::size_t most_chunk_nodes = 600;

/// Halves the nodes across their longest extent until they are few.
void split_into_chunks(std::span<std::int32_t> nodes, const std::vector<double>& points, Pattern& chunks) {
  if (nodes.size() <= most_chunk_nodes) {
    std::sort(nodes.begin(), nodes.end());
    chunks.columns.insert(chunks.columns.end(), nodes.begin(), nodes.end());
    chunks.end_row();
    return;
  }
  const auto along = [&](int axis) {
    return [&points, axis](Index a, Index b) { return points[3 * a + axis] < points[3 * b + axis]; };
  };
  double extents[3];
  for (int axis = 0; axis < 3; ++axis) {
    const auto ends = std::minmax_element(nodes.begin(), nodes.end(), along(axis));
    extents[axis] = points[3 * Index{*ends.second} + axis] - points[3 * Index{*ends.first} + axis];
  }
  const std::size_t half = nodes.size() / 2;
  const auto longest = static_cast<int>(std::max_element(extents, extents + 3) - extents);
  std::nth_element(nodes.begin(), nodes.begin() + static_cast<Index>(half), nodes.end(), along(longest));
  split_into_chunks(nodes.first(half), points, chunks);
  split_into_chunks(nodes.subspan(half), points, chunks);
}

/// Appends the nodes that `root` reaches to `order`, marks them with `pass`, and returns the number of fronts.
Index advance_fronts(const Pattern& graph, std::int32_t root, std::uint8_t pass, std::vector<std::uint8_t>& marks,
                     std::vector<std::int32_t>& order) {
  std::size_t next = order.size();
  order.push_back(root);
  marks[root] = pass;
  Index fronts = 0;
  for (; next < order.size(); ++fronts) {
    for (const std::size_t end = order.size(); next < end; ++next) {
      for (const std::int32_t neighbour : graph[order[next]]) {
        if (marks[neighbour] == pass) continue;
        marks[neighbour] = pass;
        order.push_back(neighbour);
      }
    }
  }
  return fronts;
}

Sweep sweep_of(const Pattern& graph) {
  Sweep result;
  std::vector<std::uint8_t> marks(graph.rows(), 0);
  for (std::int32_t root = 0; root < graph.rows(); ++root) {
    if (marks[root] != 0 || graph[root].empty()) continue;
    const std::size_t before = result.order.size();
    advance_fronts(graph, root, 1, marks, result.order);
    const std::int32_t far_end = result.order.back();
    result.order.resize(before);
    const Index fronts = advance_fronts(graph, far_end, 2, marks, result.order);
    result.front =
        std::max(result.front, static_cast<double>(result.order.size() - before) / static_cast<double>(fronts));
  }
  return result;
}

}  // namespace

Grid::Grid(int node_width, Pattern neighbours, std::vector<double> positions, ThreadPool& pool)
    : width(node_width), graph(std::move(neighbours)), points(std::move(positions)) {
  std::vector<std::int32_t> active;
  for (std::int32_t node = 0; node < nodes(); ++node) {
    if (!graph[node].empty()) active.push_back(node);
  }
  pool.for_each(2, [&](Index task, int) {
    if (task == 0) return split_into_chunks(active, points, chunks);
    sweep = sweep_of(graph);
  });
}

}  // namespace fempinn::detail
