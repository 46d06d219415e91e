#pragma once

#include <cstddef>
#include <vector>

namespace fempinn::detail {

/// A set of bytes, as rising ranges that do not touch.
class ByteRanges {
 public:
  void add(std::size_t offset, std::size_t bytes);
  /// The lowest offset, from `offset` on, at which so many bytes lie outside the set.
  std::size_t gap_from(std::size_t offset, std::size_t bytes) const;

 private:
  struct Range {
    std::size_t begin;
    std::size_t end;
  };

  std::vector<Range> ranges_;
};

/// The bytes that are taken during each kernel call. It is a segment tree over the calls, since a long program has too
/// many pairs of blocks that are live together to look at each.
class Occupancy {
 public:
  explicit Occupancy(int calls);

  /// Takes the lowest offset at which so many bytes are free from call `first` to call `last`, and returns it.
  std::size_t take(std::size_t bytes, int first, int last);

 private:
  /// The calls under one node. Neither set repeats a block that lasts through a longer period around this one.
  struct Period {
    ByteRanges throughout;
    ByteRanges at_any_time;
  };

  void find_periods(int first, int last, std::size_t node, int node_first, int node_last);

  int calls_;
  std::vector<Period> periods_;
  std::vector<Period*> covered_;  ///< The longest periods that the block being placed lasts through.
  std::vector<Period*> crossed_;  ///< The periods that it is live for only a part of.
};

}  // namespace fempinn::detail
