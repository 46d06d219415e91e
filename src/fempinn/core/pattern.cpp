#include <fempinn/core/pattern.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

void require_32_bit_entries(Index entries) {
  if (entries > std::numeric_limits<std::int32_t>::max()) {
    fail(Failure::memory, "the mesh is too large: a sparse matrix would have {} entries, and 2^31 is the most",
         entries);
  }
}

Pattern Pattern::of_ranges(Index rows, ThreadPool& pool, FunctionRef<void(Index, Index, Pattern&)> append) {
  // Callers keep a mark for every node in each range, so the ranges are few.
  constexpr Index most_ranges = 8, least_rows = 500;
  const Index ranges = std::clamp<Index>(rows / least_rows, 1, std::min<Index>(pool.size(), most_ranges));
  std::vector<Pattern> parts(ranges);
  pool.for_each(ranges, [&](Index k, int) { append(rows * k / ranges, rows * (k + 1) / ranges, parts[k]); });

  Index entries = 0;
  for (const Pattern& part : parts) entries += part.entries();
  require_32_bit_entries(entries);
  Pattern whole;
  whole.starts.reserve(rows + 1);
  whole.columns.reserve(entries);
  for (Pattern& part : parts) {
    const std::int32_t before = whole.starts.back();
    for (const std::int32_t end : std::span(part.starts).subspan(1)) whole.starts.push_back(before + end);
    whole.columns.insert(whole.columns.end(), part.columns.begin(), part.columns.end());
    part = {};
  }
  return whole;
}

void Pattern::end_row() {
  require_32_bit_entries(entries());
  starts.push_back(static_cast<std::int32_t>(entries()));
}

void Pattern::end_sorted_row() {
  std::sort(columns.begin() + starts.back(), columns.end());
  end_row();
}

Pattern Pattern::transposed(Index column_count, std::vector<std::int32_t>* origins) const {
  Pattern result;
  result.starts.assign(column_count + 1, 0);
  for (const std::int32_t column : columns) ++result.starts[column + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.columns.resize(columns.size());
  if (origins) origins->resize(columns.size());
  std::vector<std::int32_t> next = result.starts;
  for (std::int32_t row = 0; row < rows(); ++row) {
    for (std::int32_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      const std::int32_t place = next[columns[entry]]++;
      result.columns[place] = row;
      if (origins) (*origins)[place] = entry;
    }
  }
  return result;
}

Pattern disjoint_rounds(const Pattern& touched, Index count) {
  Pattern rounds;
  std::vector<std::int32_t> waiting(touched.rows());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::vector<std::int32_t> stamps(count, -1);
  while (!waiting.empty()) {
    const auto is_claimed = [&](std::int32_t column) { return stamps[column] == rounds.rows(); };
    std::vector<std::int32_t> later;
    for (const std::int32_t row : waiting) {
      const bool clashes = std::any_of(touched[row].begin(), touched[row].end(), is_claimed);
      (clashes ? later : rounds.columns).push_back(row);
      if (clashes) continue;
      for (const std::int32_t column : touched[row]) stamps[column] = static_cast<std::int32_t>(rounds.rows());
    }
    rounds.end_row();
    waiting = std::move(later);
  }
  return rounds;
}

}  // namespace fempinn::detail
