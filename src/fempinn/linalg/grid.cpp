#include <fempinn/linalg/grid.hpp>

#include <algorithm>

#include <fempinn/core/bisection.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t most_chunk_nodes = 600;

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
  const auto add_chunk = [&](std::span<const std::int32_t> group) {
    chunks.columns.insert(chunks.columns.end(), group.begin(), group.end());
    chunks.end_row();
  };
  pool.for_each(2, [&](Index task, int) {
    if (task == 0) return bisect_into_groups(active, points, most_chunk_nodes, add_chunk);
    sweep = sweep_of(graph);
  });
}

void clear_supported(int width, std::span<const std::uint8_t> free, Index node,
                     std::span<const std::int32_t> neighbours, double* block) {
  if (width == 1) return;  // A node that is held is not in the graph.
  const auto is_whole = [&](Index at) { return (free[3 * at] & free[3 * at + 1] & free[3 * at + 2]) != 0; };
  const bool row_is_whole = is_whole(node);
  for (const Index other : neighbours) {
    if (!row_is_whole || !is_whole(other)) {
      for (int k = 0; k < 9; ++k) block[k] *= free[3 * node + k / 3] * free[3 * other + k % 3];
    }
    block += 9;
  }
}

}  // namespace fempinn::detail
