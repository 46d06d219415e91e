#pragma once

#include <fempinn/core/thread_pool.hpp>
#include <fempinn/cpu/network/tiling.hpp>

namespace fempinn::detail::cpu {

/// Carries the weights of one sweep, for the target's channels from `channel` on, between the stored array, the packed
/// form [terms, columns], and Winograd's planes.
template <class Real>
class PackedWeights {
 public:
  PackedWeights(const Tiling& tiling, const ConvolutionRoutines<Real>& routines, ThreadPool& pool, Index channel)
      : tiling_(tiling), routines_(routines), pool_(pool), channel_(channel) {}

  /// The columns that are channels. The others hold zeros.
  Index width() const { return std::min(tiling_.columns, tiling_.correlation.target_channels - channel_); }

  void pack(const Real* weights, Real* packed) const {
    const Index columns = tiling_.columns, used = width(), step = tiling_.correlation.target_weight_step;
    if (used < columns) std::fill_n(packed, tiling_.correlation.terms() * columns, Real(0));
    for_each_term([=](Index to, Index from) {
      if (step == 1) {
        copy_points(weights + from, 0, packed + to, 0, 1, used);
      } else {
        for (Index k = 0; k < used; ++k) packed[to + k] = weights[from + k * step];
      }
    });
  }

  void unpack(const Real* packed, Real* weights) const {
    const Index used = width(), step = tiling_.correlation.target_weight_step;
    for_each_term([=](Index from, Index to) {
      for (Index k = 0; k < used; ++k) weights[to + k * step] = packed[from + k];
    });
  }

  /// `halfway` has room for nine planes.
  void spread(const Real* packed, Real* halfway, Real* planes) const {
    const Index size = tiling_.tap_size();
    routines_.spread_tiles(packed, {halfway, square * size}, square, size);
    pool_.for_ranges(winograd::span, divide_up(grain, square * size), [&](Index begin, Index end) {
      for (Index slice = begin; slice < end; ++slice) {
        routines_.spread_lines(lines_of(halfway, slice).data(), {planes + slice * size, tiling_.weight_plane()}, size);
      }
    });
  }

  /// The transpose of `spread`, on the calling thread.
  void fold(Real* planes, Real* halfway, Real* packed) const {
    const Index size = tiling_.tap_size();
    for (Index slice = 0; slice < winograd::span; ++slice) {
      routines_.fold_lines({planes + slice * size, tiling_.weight_plane()}, lines_of(halfway, slice).data(), size);
    }
    routines_.fold_tiles({halfway, square * size}, packed, square, size);
  }

 private:
  static constexpr Index square = winograd::tile * winograd::tile;
  /// The values that are worth waking a thread for.
  static constexpr Index grain = 16384;

  /// One slice of the weights [span, 3, 3, source channels, columns] that are transformed along W alone.
  std::array<Real*, square> lines_of(Real* halfway, Index slice) const {
    std::array<Real*, square> lines;
    for (Index line = 0; line < square; ++line) lines[line] = halfway + (slice * square + line) * tiling_.tap_size();
    return lines;
  }

  /// Calls visit(packed, stored) for each term, with the offsets of its first column in the two forms.
  template <class Visitor>
  void for_each_term(const Visitor& visit) const {
    const Correlation& c = tiling_.correlation;
    const CorrelationAxis &d = c.axes[0], &h = c.axes[1], &w = c.axes[2];
    pool_.for_ranges(d.taps * h.taps * w.taps, divide_up(grain, tiling_.tap_size()), [&](Index begin, Index end) {
      for (Index tap = begin; tap < end; ++tap) {
        const Index stored = c.first_weight + channel_ * c.target_weight_step + tap / w.taps / h.taps * d.weight_step +
                             tap / w.taps % h.taps * h.weight_step + tap % w.taps * w.weight_step;
        for (Index i = 0; i < c.source_channels; ++i) {
          visit((tap * c.source_channels + i) * tiling_.columns, stored + i * c.source_weight_step);
        }
      }
    });
  }

  const Tiling& tiling_;
  const ConvolutionRoutines<Real>& routines_;
  ThreadPool& pool_;
  Index channel_;
};

}  // namespace fempinn::detail::cpu
