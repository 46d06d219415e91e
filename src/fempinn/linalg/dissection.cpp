#include <fempinn/linalg/dissection.hpp>

#include <metis.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <new>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// METIS seeds, and then draws from, the process's one rand(). This gives it to one thread, and then puts the
/// program's own sequence back.
class BorrowedRand {
 public:
  BorrowedRand() : lock_(mutex), programs_state_(initstate(1, state_.data(), state_.size())) {}
  ~BorrowedRand() { setstate(programs_state_); }

 private:
  static inline std::mutex mutex;
  std::lock_guard<std::mutex> lock_;
  alignas(std::int32_t) std::array<char, 128> state_{};
  char* programs_state_;
};

/// METIS aborts the process when an allocation fails, so this first asks the system for more than METIS will. On
/// blocks, plates and bars of 1,000 to 80,000 nodes, METIS 5.1 took under three quarters of six numbers for each
/// neighbour and thirty for each node. Twice that leaves room for other graphs, and for gaps in the heap.
void require_room_for_metis(std::size_t nodes, std::size_t neighbours) {
  const std::size_t bytes = 2 * sizeof(idx_t) * (6 * neighbours + 30 * nodes) + (std::size_t{2} << 20);
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) throw std::bad_alloc();
  munmap(trial, bytes);
}

constexpr std::size_t most_leaf_unknowns = 48;

class Dissector {
 public:
  explicit Dissector(const Grid& grid)
      : grid_(grid), triples_a_node_(divide_up(grid.width, 3)), local_(grid.nodes(), -1) {
    result_.slots.assign(grid.nodes() * triples_a_node_, -1);
    result_.firsts = {0};
  }

  Dissection run() && {
    order(grid_.chunks.columns);
    find_boundaries();
    return std::move(result_);
  }

 private:
  using Nodes = std::vector<std::int32_t>;

  void order(const Nodes& nodes) {
    if (3 * nodes.size() * triples_a_node_ <= most_leaf_unknowns) return add_supernode(nodes);
    const auto [left, right, separator] = bisect(nodes);
    if (left.empty() || right.empty()) return add_supernode(nodes);
    order(left);
    order(right);
    add_supernode(separator);
  }

  /// Two halves, and the separator between them.
  std::array<Nodes, 3> bisect(const Nodes& nodes) {
    auto count = static_cast<idx_t>(nodes.size());
    for (idx_t k = 0; k < count; ++k) local_[nodes[k]] = static_cast<std::int32_t>(k);
    std::vector<idx_t> starts{0};
    std::vector<idx_t> neighbours;
    for (const std::int32_t node : nodes) {
      for (const std::int32_t other : grid_.graph[node]) {
        if (other != node && local_[other] >= 0) neighbours.push_back(local_[other]);
      }
      starts.push_back(static_cast<idx_t>(neighbours.size()));
    }
    for (const std::int32_t node : nodes) local_[node] = -1;

    std::vector<idx_t> sides(count);
    if (neighbours.empty()) {
      std::fill_n(sides.begin(), count / 2, 1);
    } else {
      const BorrowedRand generator;
      require_room_for_metis(nodes.size(), neighbours.size());
      idx_t separator_size = 0;
      if (METIS_ComputeVertexSeparator(&count, starts.data(), neighbours.data(), nullptr, nullptr, &separator_size,
                                       sides.data()) != METIS_OK) {
        fail(Failure::computation, "METIS could not order a graph of {} nodes", count);
      }
    }
    std::array<Nodes, 3> parts;
    for (idx_t k = 0; k < count; ++k) parts[sides[k]].push_back(nodes[k]);
    return parts;
  }

  /// The factor is stored by pairs of slots, so each node is followed by the one most like it.
  void add_supernode(const Nodes& nodes) {
    if (nodes.empty()) return;
    Nodes single;
    for (const std::int32_t node : nodes) local_[node] = 0;
    for (const std::int32_t node : nodes) {
      if (local_[node] < 0) continue;
      local_[node] = -1;
      const std::int32_t partner = triples_a_node_ == 1 ? nearest_waiting(node) : -1;
      if (partner < 0) {
        single.push_back(node);
        continue;
      }
      local_[partner] = -1;
      place(node);
      place(partner);
    }
    for (const std::int32_t node : single) place(node);
    if (result_.triples.size() % 2 != 0) result_.triples.push_back(-1);
    result_.owners.resize(result_.triples.size(), static_cast<std::int32_t>(result_.firsts.size()) - 1);
    result_.firsts.push_back(static_cast<std::int32_t>(result_.triples.size()));
  }

  std::int32_t nearest_waiting(std::int32_t node) const {
    std::int32_t best = -1;
    for (const std::int32_t other : grid_.graph[node]) {
      if (local_[other] < 0) continue;
      if (best < 0 || grid_.distance_squared(node, other) < grid_.distance_squared(node, best)) best = other;
    }
    return best;
  }

  void place(std::int32_t node) {
    for (std::int32_t triple = node * triples_a_node_; triple < (node + 1) * triples_a_node_; ++triple) {
      result_.slots[triple] = static_cast<std::int32_t>(result_.triples.size());
      result_.triples.push_back(triple);
    }
  }

  /// Eliminating a supernode couples its whole boundary, which passes to the owner of the boundary's first slot.
  void find_boundaries() {
    const auto count = static_cast<std::int32_t>(result_.firsts.size()) - 1;
    std::vector<Nodes> children(count);
    Pattern level_of;
    std::vector<std::int32_t> seen(result_.triples.size(), -1);
    Nodes& columns = result_.boundaries.columns;
    for (std::int32_t supernode = 0; supernode < count; ++supernode) {
      const auto couple = [&](std::int32_t slot) {
        if (slot < result_.firsts[supernode + 1] || seen[slot] == supernode) return;
        seen[slot] = supernode;
        columns.push_back(slot);
      };
      for (Index slot = result_.firsts[supernode]; slot < result_.firsts[supernode + 1]; ++slot) {
        if (result_.triples[slot] < 0) continue;
        for (const Index other : grid_.graph[result_.triples[slot] / triples_a_node_]) {
          for (int k = 0; k < triples_a_node_; ++k) couple(result_.slots[other * triples_a_node_ + k]);
        }
      }
      std::int32_t level = 0;
      for (const std::int32_t child : children[supernode]) {
        for (Index k = result_.boundaries.starts[child]; k < result_.boundaries.starts[child + 1]; ++k)
          couple(columns[k]);
        level = std::max(level, level_of.columns[child] + 1);
      }
      result_.boundaries.end_sorted_row();
      level_of.columns.push_back(level);
      level_of.end_row();
      const auto boundary = result_.boundaries[supernode];
      if (!boundary.empty()) children[result_.owners[boundary[0]]].push_back(supernode);
    }
    const Nodes& levels = level_of.columns;
    result_.levels = level_of.transposed(count == 0 ? 0 : *std::max_element(levels.begin(), levels.end()) + 1);
  }

  const Grid& grid_;
  int triples_a_node_;
  std::vector<std::int32_t> local_;  ///< By node: -1, except at the nodes that are being worked on.
  Dissection result_;
};

}  // namespace

FactorCost cost_of(const Dissection& dissection) {
  FactorCost cost;
  for (Index supernode = 0; supernode < dissection.boundaries.rows(); ++supernode) {
    const double size = 3.0 * static_cast<double>(dissection.size(supernode));
    const double boundary = 3.0 * static_cast<double>(dissection.boundaries[supernode].size());
    cost.values += size * (size / 2 + boundary);
    cost.multiply_adds += size * (size * size / 3 + size * boundary + boundary * boundary / 2);
  }
  return cost;
}

std::optional<Dissection> dissect(const Grid& grid, FunctionRef<bool(const FactorCost&)> affordable) {
  // The first separators are about as large as a front. These figures are below those of any block or plate.
  const int width = std::max(grid.width, 3);
  const double front = width * grid.sweep.front;
  const auto unknowns = static_cast<double>(width * grid.active_nodes());
  if (!affordable({std::max(3 * front * front, unknowns * std::min(front, 100.0)), 2 * front * front * front})) {
    return std::nullopt;
  }
  try {
    Dissection dissection = Dissector(grid).run();
    return affordable(cost_of(dissection)) ? std::optional(std::move(dissection)) : std::nullopt;
  } catch (const std::bad_alloc&) {
    // The factor would be far larger than its ordering. Only a caller that accepts any cost gets the failure.
    constexpr double vast = std::numeric_limits<double>::infinity();
    if (affordable({vast, vast})) throw;
    return std::nullopt;
  }
}

}  // namespace fempinn::detail
