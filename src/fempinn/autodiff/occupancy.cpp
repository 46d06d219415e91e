#include <fempinn/autodiff/occupancy.hpp>

#include <algorithm>
#include <bit>
#include <iterator>
#include <numeric>

namespace fempinn::detail {

void ByteRanges::add(std::size_t offset, std::size_t bytes) {
  const std::size_t end = offset + bytes;
  const auto first =
      std::partition_point(ranges_.begin(), ranges_.end(), [&](const Range& range) { return range.end < offset; });
  const auto past = std::find_if(first, ranges_.end(), [&](const Range& range) { return range.begin > end; });
  if (first == past) {
    ranges_.insert(first, {offset, end});
  } else {
    *first = {std::min(offset, first->begin), std::max(end, std::prev(past)->end)};
    ranges_.erase(std::next(first), past);
  }
}

std::size_t ByteRanges::gap_from(std::size_t offset, std::size_t bytes) const {
  auto next =
      std::partition_point(ranges_.begin(), ranges_.end(), [&](const Range& range) { return range.end <= offset; });
  for (; next != ranges_.end() && next->begin < offset + bytes; ++next) offset = next->end;
  return offset;
}

Occupancy::Occupancy(int calls) : calls_(calls), periods_(2 * std::bit_ceil(static_cast<std::size_t>(calls))) {}

std::size_t Occupancy::take(std::size_t bytes, int first, int last) {
  covered_.clear();
  crossed_.clear();
  find_periods(first, last, 1, 0, calls_ - 1);

  std::size_t offset = 0;
  for (bool moved = true; moved;) {
    const std::size_t tried = offset;
    for (const Period* period : covered_) offset = period->at_any_time.gap_from(offset, bytes);
    for (const Period* period : crossed_) offset = period->throughout.gap_from(offset, bytes);
    moved = offset != tried;
  }

  for (Period* period : covered_) {
    period->throughout.add(offset, bytes);
    period->at_any_time.add(offset, bytes);
  }
  for (Period* period : crossed_) period->at_any_time.add(offset, bytes);
  return offset;
}

void Occupancy::find_periods(int first, int last, std::size_t node, int node_first, int node_last) {
  if (node_last < first || last < node_first) return;
  if (first <= node_first && node_last <= last) {
    covered_.push_back(&periods_[node]);
    return;
  }
  crossed_.push_back(&periods_[node]);
  const int middle = std::midpoint(node_first, node_last);
  find_periods(first, last, 2 * node, node_first, middle);
  find_periods(first, last, 2 * node + 1, middle + 1, node_last);
}

}  // namespace fempinn::detail
