#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/core/thread_pool.hpp>

namespace fempinn::detail {

/// Where a sparse matrix has entries, or the neighbours in a graph, as compressed rows.
struct Pattern {
  std::vector<std::int32_t> starts{0};  ///< [rows + 1]
  std::vector<std::int32_t> columns;    ///< [entries]

  /// Threads share out the rows. `append` adds those from `begin` to `end` to a pattern that starts empty.
  static Pattern of_ranges(Index rows, ThreadPool& pool, FunctionRef<void(Index begin, Index end, Pattern&)> append);

  Index rows() const { return static_cast<Index>(starts.size()) - 1; }
  Index entries() const { return static_cast<Index>(columns.size()); }
  std::span<const std::int32_t> operator[](Index row) const {
    return {columns.data() + starts[row], columns.data() + starts[row + 1]};
  }
  /// Closes the row that the latest columns belong to.
  void end_row();
  /// Closes the row, and puts its columns in ascending order.
  void end_sorted_row();
  /// The transpose, whose rows are sorted. If given, `origins` gets the place of each of its entries in this pattern.
  Pattern transposed(Index column_count, std::vector<std::int32_t>* origins = nullptr) const;
  std::size_t bytes() const { return (starts.size() + columns.size()) * sizeof(std::int32_t); }
};

/// Sorts the rows of `touched`, whose columns are below `count`, into rounds. No two rows of a round share a column, so
/// threads may add to those at once, and each column gets its terms in the same order on any number of threads.
Pattern disjoint_rounds(const Pattern& touched, Index count);

struct SparseSize {
  Index rows, columns, entries;
};

/// Fails for more entries than a pattern can count.
void require_32_bit_entries(Index entries);

}  // namespace fempinn::detail
