#pragma once

#include <atomic>

#include <fempinn/cpu/network/window.hpp>

namespace fempinn::detail::cpu {

/// Asks the cache for the lines of some windows, a few at each step of other work. They are too short and too many for
/// the processor to foresee, and asked for at once they would stall it.
template <class Real>
class Prefetcher {
 public:
  explicit Prefetcher(Index steps) : steps_(steps) {}

  /// Adds the lines of a window, unless the image is null.
  void add(const Window& window, const Real* image) {
    if (!image) return;
    window.for_each_line([&](Index offset, Index points) {
      if (count_ == std::ssize(lines_)) return;
      lines_[count_] = {image + offset, divide_up(points * window.image_channels - window.channel, block)};
      blocks_ += lines_[count_++].blocks;
    });
    share_ = divide_up(blocks_, steps_);
  }

  void step() {
    for (Index left = share_; left > 0 && next_ < count_;) {
      const Line line = lines_[next_];
      const Index end = std::min(line.blocks, done_ + left);
      for (Index k = done_; k < end; ++k) {
        __builtin_prefetch(line.first + k * block, 0, 2);
        // GCC takes a loop of prefetches alone for one without effect, and drops it.
        std::atomic_signal_fence(std::memory_order_seq_cst);
      }
      left -= end - done_;
      done_ = end < line.blocks ? end : 0;
      if (done_ == 0) ++next_;
    }
  }

 private:
  static constexpr Index block = channel_block<Real>;
  struct Line {
    const Real* first;
    Index blocks;
  };

  std::array<Line, 320> lines_;
  Index steps_, count_ = 0, blocks_ = 0, share_ = 0;
  Index next_ = 0, done_ = 0;  ///< A line, and the blocks of it that have been asked for.
};

}  // namespace fempinn::detail::cpu
