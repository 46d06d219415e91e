#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// A bounding volume hierarchy, which finds the boxes that meet a given one in logarithmic time however their sizes
/// are graded. The first three axes are those of space, along which it divides. Any others only narrow a search.
template <int axes>
class BoxTree {
 public:
  struct Box {
    std::array<double, axes> low, high;

    bool meets(const Box& other) const {
      for (int axis = 0; axis < axes; ++axis) {
        if (low[axis] > other.high[axis] || high[axis] < other.low[axis]) return false;
      }
      return true;
    }
  };

  explicit BoxTree(std::vector<Box> boxes) : boxes_(std::move(boxes)), order_(boxes_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    if (!boxes_.empty()) divide(1, 0, std::ssize(boxes_));
  }

  const Box& box(Index item) const { return boxes_[item]; }

  /// Visits the position, among those that the tree was made of, of each box that meets `wanted`.
  void search(const Box& wanted, FunctionRef<void(Index item)> visit) const {
    if (!boxes_.empty()) search(wanted, visit, 1, 0, std::ssize(boxes_));
  }

 private:
  static constexpr Index leaf_boxes = 8;

  /// Branch b holds order_[first] to order_[last - 1], and its halves are the branches 2 b and 2 b + 1.
  void divide(Index branch, Index first, Index last) {
    Box around = boxes_[order_[first]];
    std::array<double, 3> highest_start{around.low[0], around.low[1], around.low[2]};
    for (Index k = first + 1; k < last; ++k) {
      const Box& next = boxes_[order_[k]];
      for (int axis = 0; axis < axes; ++axis) {
        around.low[axis] = std::min(around.low[axis], next.low[axis]);
        around.high[axis] = std::max(around.high[axis], next.high[axis]);
      }
      for (int axis = 0; axis < 3; ++axis) highest_start[axis] = std::max(highest_start[axis], next.low[axis]);
    }
    if (branch >= std::ssize(branches_)) branches_.resize(branch + 1);
    branches_[branch] = around;
    if (last - first <= leaf_boxes) return;

    // The boxes' own lengths do not count, or a stack of thin layers would never be divided across them.
    int widest = 0;
    for (int axis = 1; axis < 3; ++axis) {
      if (highest_start[axis] - around.low[axis] > highest_start[widest] - around.low[widest]) widest = axis;
    }
    const Index middle = std::midpoint(first, last);
    std::nth_element(order_.begin() + first, order_.begin() + middle, order_.begin() + last,
                     [&](Index a, Index b) { return boxes_[a].low[widest] < boxes_[b].low[widest]; });
    divide(2 * branch, first, middle);
    divide(2 * branch + 1, middle, last);
  }

  void search(const Box& wanted, FunctionRef<void(Index item)> visit, Index branch, Index first, Index last) const {
    if (!branches_[branch].meets(wanted)) return;
    if (last - first > leaf_boxes) {
      const Index middle = std::midpoint(first, last);
      search(wanted, visit, 2 * branch, first, middle);
      search(wanted, visit, 2 * branch + 1, middle, last);
      return;
    }
    for (Index k = first; k < last; ++k) {
      if (boxes_[order_[k]].meets(wanted)) visit(order_[k]);
    }
  }

  std::vector<Box> boxes_;
  std::vector<std::int32_t> order_;
  std::vector<Box> branches_;
};

}  // namespace fempinn::detail
