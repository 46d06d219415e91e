#pragma once

#include <algorithm>
#include <vector>

namespace fempinn::detail {

/// The values in ascending order, each of them once.
template <class Value>
std::vector<Value> sorted_set(std::vector<Value> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// Where a value is in such a set, or where it would go.
template <class Value>
Value place_in(const std::vector<Value>& set, auto value) {
  return static_cast<Value>(std::ranges::lower_bound(set, static_cast<Value>(value)) - set.begin());
}

}  // namespace fempinn::detail
