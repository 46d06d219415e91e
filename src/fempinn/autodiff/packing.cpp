#include <fempinn/autodiff/packing.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include <fempinn/autodiff/occupancy.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn::detail {
namespace {

int calls_of(std::span<const Block> blocks) {
  int calls = 0;
  for (const Block& block : blocks) calls = std::max(calls, block.last + 1);
  return calls;
}

/// Puts each block, by falling priority, at the lowest offset that is free for all of its life.
std::size_t place_by_priority(std::span<const Block> blocks, const std::vector<double>& priority,
                              std::vector<std::size_t>& offsets) {
  std::vector<int> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return priority[a] > priority[b]; });

  Occupancy occupancy(calls_of(blocks));
  std::size_t top = 0;
  for (int index : order) {
    const Block& block = blocks[index];
    offsets[index] = occupancy.take(block.bytes, block.first, block.last);
    top = std::max(top, offsets[index] + block.bytes);
  }
  return top;
}

}  // namespace

Peak peak_of(std::span<const Block> blocks) {
  const int calls = calls_of(blocks);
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
  const std::size_t bound = peak_of(blocks).bytes;
  // Enough to close the gap on a step of a few hundred kernels, and few on a long one, where each costs more.
  const std::size_t attempts = std::clamp<std::size_t>(60'000 / (blocks.size() + 1), 4, 200);

  // Largest first is usually within 1% of the bound. Where it is not, blocks that stick out get an earlier turn.
  std::vector<double> priority;
  for (const Block& block : blocks) priority.push_back(static_cast<double>(block.bytes));
  Random random(0);
  std::size_t best = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> offsets(blocks.size());
  for (std::size_t attempt = 0; attempt < attempts && best > bound + bound / 100; ++attempt) {
    const std::size_t top = place_by_priority(blocks, priority, offsets);
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      if (top < best) blocks[k].offset = offsets[k];
      if (offsets[k] + blocks[k].bytes > bound) priority[k] *= random.uniform(1, 2);
    }
    best = std::min(best, top);
  }
  return best;
}

}  // namespace fempinn::detail
