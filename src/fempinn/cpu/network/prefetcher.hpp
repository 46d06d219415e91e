#pragma once

#include <atomic>

#include <fempinn/cpu/network/window.hpp>

namespace fempinn::detail::cpu {

/// Asks the cache for the lines of some windows, a few at each step of other work. They are too short and too many for
/// the processor to foresee, and asked for at once they would stall it.
template <class Real>
class Prefetcher {
 public:
  /// Nothing for a null image.
  void add(const Window& window, const Real* image) {
    if (!image) return;
    window.for_each_line([&](Index offset, Index points) {
      if (count_ < std::ssize(lines_))
        lines_[count_++] = {image + offset, image + offset + points * window.image_channels - window.channel};
    });
  }

  /// The share of step `step` of `steps`.
  template <Index steps>
  void advance(Index step) const {
    for (Index line = step * count_ / steps; line < (step + 1) * count_ / steps; ++line) {
      for (Index k = 0; k < lines_[line].end - lines_[line].begin; k += channel_block<Real>) {
        __builtin_prefetch(lines_[line].begin + k, 0, 2);
        // GCC takes a loop of prefetches alone for one without effect, and drops it.
        std::atomic_signal_fence(std::memory_order_seq_cst);
      }
    }
  }

 private:
  struct Line {
    const Real *begin, *end;
  };
  std::array<Line, 320> lines_;
  Index count_ = 0;
};

}  // namespace fempinn::detail::cpu
