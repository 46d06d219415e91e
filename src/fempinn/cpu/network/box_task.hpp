// What the two algorithms for a box of points have in common.
#pragma once

#include <utility>

#include <fempinn/cpu/network/tiling.hpp>

namespace fempinn::detail::cpu {

/// The arrays of one sweep over the boxes.
template <class Real>
struct Sweep {
  Image<Real> source;
  const Real* support;  ///< One value for each point of the image's lattice, or null.
  // For a correlation:
  const Real* weights;    ///< [terms, columns], or with Winograd's algorithm [planes][span, source channels, columns].
  const Real* bias;       ///< [columns], or null.
  const Real* slopes_at;  ///< Like the target, which is multiplied by the activation's slope at these values; or null.
  Real* result;
  // For a weight gradient:
  Image<Real> target;
};

/// The work on one box, in one task's scratch.
template <class Real>
class BoxTask {
 public:
  BoxTask(const Tiling& tiling, const ConvolutionRoutines<Real>& routines, const BoxScratch& places,
          const Sweep<Real>& sweep, Real* scratch, const Box& box)
      : tiling_(tiling), routines_(routines), places_(places), sweep_(sweep), scratch_(scratch), box_(box) {}

 protected:
  std::int32_t* table_at(Index place) const { return reinterpret_cast<std::int32_t*>(scratch_ + place); }

  /// The points [first, second) along W outside which a window on the image's lattice has no support.
  std::pair<Index, Index> supported_range(const Window& window) const {
    if (!sweep_.support) return {0, window.extents[2]};
    Index first = window.extents[2], end = 0;
    window.in_image(0, 1).for_each_line([&](Index offset, Index points) {
      const Real* line = sweep_.support + offset;
      for (Index w = 0; w < std::min(first, points); ++w) {
        if (line[w * window.step[2]] != 0) first = w;
      }
      for (Index w = points; w > end; --w) {
        if (line[(w - 1) * window.step[2]] != 0) end = w;
      }
    });
    return {first, end};
  }

  /// Applies the slopes to a part of the result, while that is in the cache.
  void scale_by_slopes(const Window& window) const {
    if (!sweep_.slopes_at) return;
    window.for_each_stretch([&](Index offset, Index length) {
      routines_.scale_by_slope(sweep_.result + offset, sweep_.slopes_at + offset, length);
    });
  }

  /// Writes zeros to the box's points that have no support.
  void confine_result() const {
    if (!sweep_.support) return;
    const Window& window = box_.target;
    const Index step = window.step[2];
    const Index start = window.sample * window.image_extents[0] * window.image_extents[1] * window.image_extents[2];
    const bool gaps_are_stretches = step == 1 && window.channels == window.image_channels;
    window.in_image(0, 1).for_each_line([&](Index offset, Index points) {
      for (Index point = offset, end = offset + points * step; point < end; point += step) {
        if (sweep_.support[point] != 0) continue;
        const Index first = point;
        while (gaps_are_stretches && point + 1 < end && sweep_.support[point + 1] == 0) ++point;
        std::fill_n(sweep_.result + (start + first) * window.image_channels + window.channel,
                    (point - first + 1) * window.channels, Real(0));
      }
    });
  }

  const Tiling& tiling_;
  const ConvolutionRoutines<Real>& routines_;
  const BoxScratch& places_;
  const Sweep<Real>& sweep_;
  Real* scratch_;
  Box box_;
};

}  // namespace fempinn::detail::cpu
