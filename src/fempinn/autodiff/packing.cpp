#include <fempinn/autodiff/packing.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include <fempinn/core/random.hpp>

namespace fempinn::detail {
namespace {

std::vector<int> indices_sorted(std::size_t count, const auto& before) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  return order;
}

/// For each block, those that are live at the same time.
std::vector<std::vector<int>> contemporaries(std::span<const Block> blocks) {
  std::vector<std::vector<int>> others(blocks.size());
  std::vector<int> live;
  for (int block : indices_sorted(blocks.size(), [&](int a, int b) { return blocks[a].first < blocks[b].first; })) {
    std::erase_if(live, [&](int other) { return blocks[other].last < blocks[block].first; });
    for (int other : live) others[other].push_back(block);
    others[block] = live;
    live.push_back(block);
  }
  return others;
}

/// Puts each block, by falling priority, at the lowest offset that is free for all of its life.
std::size_t place_by_priority(std::span<const Block> blocks, const std::vector<std::vector<int>>& others,
                              const std::vector<double>& priority, std::vector<std::size_t>& offsets) {
  constexpr std::size_t unplaced = std::numeric_limits<std::size_t>::max();
  offsets.assign(blocks.size(), unplaced);
  std::size_t top = 0;
  std::vector<std::pair<std::size_t, std::size_t>> taken;
  for (int block : indices_sorted(blocks.size(), [&](int a, int b) { return priority[a] > priority[b]; })) {
    taken.clear();
    for (int other : others[block]) {
      if (offsets[other] != unplaced) taken.emplace_back(offsets[other], offsets[other] + blocks[other].bytes);
    }
    std::sort(taken.begin(), taken.end());
    std::size_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (offset + blocks[block].bytes <= begin) break;
      offset = std::max(offset, end);
    }
    offsets[block] = offset;
    top = std::max(top, offset + blocks[block].bytes);
  }
  return top;
}

}  // namespace

Peak peak_of(std::span<const Block> blocks) {
  int calls = 0;
  for (const Block& block : blocks) calls = std::max(calls, block.last + 1);
  std::vector<std::size_t> gained(calls);
  std::vector<std::size_t> lost(calls);
  for (const Block& block : blocks) {
    gained[block.first] += block.bytes;
    lost[block.last] += block.bytes;
  }
  Peak peak;
  std::size_t live = 0;
  for (int call = 0; call < calls; ++call) {
    live += gained[call];
    if (live > peak.bytes) peak = {live, call};
    live -= lost[call];
  }
  return peak;
}

std::size_t pack(std::span<Block> blocks) {
  const std::vector<std::vector<int>> others = contemporaries(blocks);
  const std::size_t bound = peak_of(blocks).bytes;
  std::size_t pairs = 1;
  for (const std::vector<int>& list : others) pairs += list.size() + 1;
  // Enough to close the gap on a step of a few hundred kernels, and some tens of milliseconds on any.
  const std::size_t attempts = std::clamp<std::size_t>(4'000'000 / pairs, 4, 200);

  // Largest first is usually within 1% of the bound. Where it is not, blocks that stick out get an earlier turn.
  std::vector<double> priority;
  for (const Block& block : blocks) priority.push_back(static_cast<double>(block.bytes));
  Random random(0);
  std::size_t best = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> offsets;
  for (std::size_t attempt = 0; attempt < attempts && best > bound + bound / 100; ++attempt) {
    const std::size_t top = place_by_priority(blocks, others, priority, offsets);
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      if (top < best) blocks[k].offset = offsets[k];
      if (offsets[k] + blocks[k].bytes > bound) priority[k] *= random.uniform(1, 2);
    }
    best = std::min(best, top);
  }
  return best;
}

}  // namespace fempinn::detail
