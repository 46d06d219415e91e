#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// Union-find over the numbers from 0.
class DisjointSets {
 public:
  explicit DisjointSets(Index count) : links_(count) { std::iota(links_.begin(), links_.end(), 0); }

  void join(std::int32_t a, std::int32_t b) {
    a = first_of(a);
    b = first_of(b);
    links_[std::max(a, b)] = std::min(a, b);
  }

  /// Each number's set. The sets are numbered in the order of their first members.
  std::vector<std::int32_t> labels() && {
    std::int32_t count = 0;
    for (std::int32_t k = 0; k < std::ssize(links_); ++k) links_[k] = links_[k] == k ? count++ : links_[links_[k]];
    return std::move(links_);
  }

 private:
  std::int32_t first_of(std::int32_t member) {
    while (links_[member] != member) member = links_[member] = links_[links_[member]];
    return member;
  }

  std::vector<std::int32_t> links_;  ///< Each leads to an earlier member of its set, and the first to itself.
};

}  // namespace fempinn::detail
