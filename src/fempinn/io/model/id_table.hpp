#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace fempinn::detail {

/// Maps the ids that a file gives its nodes or elements, in any order and with any gaps, to our own numbers.
class IdTable {
 public:
  struct Entry {
    std::int64_t id;
    std::int32_t number;
  };

  void add(std::int64_t id, std::int32_t number) { entries_.push_back({id, number}); }
  bool empty() const { return entries_.empty(); }

  /// Call between the last `add` and the first look-up. Returns an id that was added twice, if there is one.
  std::optional<std::int64_t> seal() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.id < b.id; });
    const auto twice = std::adjacent_find(entries_.begin(), entries_.end(),
                                          [](const Entry& a, const Entry& b) { return a.id == b.id; });
    return twice == entries_.end() ? std::nullopt : std::optional(twice->id);
  }

  std::optional<std::int32_t> find(std::int64_t id) const {
    if (id >= 1 && id <= std::ssize(entries_) && entries_[id - 1].id == id) return entries_[id - 1].number;
    const std::span<const Entry> found = between(id, id);
    return found.empty() ? std::nullopt : std::optional(found.front().number);
  }

  /// The entries with first <= id <= last.
  std::span<const Entry> between(std::int64_t first, std::int64_t last) const {
    const auto begin = std::partition_point(entries_.begin(), entries_.end(), [&](Entry e) { return e.id < first; });
    return {begin, std::partition_point(begin, entries_.end(), [&](Entry e) { return e.id <= last; })};
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace fempinn::detail
