#pragma once

#include <fempinn/cpu/network/routines.hpp>
#include <fempinn/cpu/network/tiling.hpp>

namespace fempinn::detail::cpu {

/// The work on one box, in one task's scratch. Images come whole, and the target from its sweep's first channel.
template <class Real>
class BoxTask {
 public:
  BoxTask(const Tiling& tiling, const ConvolutionRoutines<Real>& routines, const Box& box, const BoxScratch& places,
          Real* scratch)
      : tiling_(tiling),
        routines_(routines),
        box_(box),
        copy_(scratch),
        source_planes_(scratch + places.source_planes),
        target_planes_(scratch + places.target_planes),
        rows_(reinterpret_cast<std::int32_t*>(scratch + places.row_table)),
        terms_(reinterpret_cast<std::int32_t*>(scratch + places.term_table)) {
    write_tables();
  }

  /// `weights` are [planes][depth, columns]; `bias` is [columns], or null.
  void correlate(const Real* source, const Real* weights, const Real* bias, Real* target) const {
    load_source(source);
    const Index biased_plane = tiling_.winograd ? winograd::unit_plane : 0, weight_plane = tiling_.weight_plane();
    for (Index plane = 0; plane < tiling_.planes(); ++plane) {
      routines_.multiply({source_planes_ + plane * box_.source_plane, rows_, box_.rows, terms_, tiling_.depth(),
                          weights + plane * weight_plane, tiling_.columns, plane == biased_plane ? bias : nullptr, 0,
                          target_planes_ + plane * box_.target_plane});
    }
    if (tiling_.winograd) {
      for_each_tile(box_.target, target_planes_, box_.target_plane, [&](LineGrid<Real> lines, LineGrid<Real> planes) {
        routines_.fold(planes, lines, box_.target.line);
      });
    }
    store_window(box_.target, tiling_.winograd ? copy_ : target_planes_, sample_of(box_.target, target));
  }

  /// Adds the box's share of the weight gradient to `sums` [planes][depth, columns], or starts them with it. It is the
  /// same product with the two tables exchanged.
  void accumulate(const Real* source, const Real* target, Real* sums, bool start) const {
    load_source(source);
    load(box_.target, target, routines_.spread, target_planes_, box_.target_plane);
    const Index weight_plane = tiling_.weight_plane();
    for (Index plane = 0; plane < tiling_.planes(); ++plane, sums += weight_plane) {
      routines_.multiply({source_planes_ + plane * box_.source_plane, terms_, tiling_.depth(), rows_, box_.rows,
                          target_planes_ + plane * box_.target_plane, tiling_.columns, start ? nullptr : sums,
                          tiling_.columns, sums});
    }
  }

 private:
  template <class Value>
  Value* sample_of(const Window& window, Value* images) const {
    const auto& extents = window.image_extents;
    return images + box_.sample * extents[0] * extents[1] * extents[2] * window.image_channels;
  }

  /// Where each patch starts in a source plane, and where each of its terms lies from there.
  void write_tables() const {
    const auto& axes = tiling_.correlation.axes;
    const Window& source = box_.source;
    const Index layer = source.line * (tiling_.winograd ? box_.tiles[1] : source.extents[1]);
    write_table(rows_, {box_.tiles[0], box_.tiles[1], box_.target.extents[2]},
                {axes[0].stride * layer, axes[1].stride * source.line, axes[2].stride * source.pitch});
    const Index taps_d = tiling_.winograd ? 1 : axes[0].taps, taps_h = tiling_.winograd ? 1 : axes[1].taps;
    write_table(terms_, {taps_d, taps_h, tiling_.correlation.run()}, {layer, source.line, 1});
  }

  static void write_table(std::int32_t* table, std::array<Index, 3> counts, std::array<Index, 3> steps) {
    for (Index i = 0; i < counts[0]; ++i) {
      for (Index j = 0; j < counts[1]; ++j) {
        for (Index k = 0; k < counts[2]; ++k) {
          *table++ = static_cast<std::int32_t>(i * steps[0] + j * steps[1] + k * steps[2]);
        }
      }
    }
  }

  /// Calls visit(lines, planes) with each tile's lines in the window's copy, and with its line in each plane.
  template <class Visitor>
  void for_each_tile(const Window& window, Real* planes, Index plane, const Visitor& visit) const {
    const Index layer = window.extents[1] * window.line;
    for (Index d = 0; d < box_.tiles[0]; ++d) {
      for (Index h = 0; h < box_.tiles[1]; ++h, planes += window.line) {
        visit({copy_ + winograd::tile * (d * layer + h * window.line), layer, window.line},
              {planes, winograd::span * plane, plane});
      }
    }
  }

  void load(const Window& window, const Real* images, typename ConvolutionRoutines<Real>::Transform transform,
            Real* planes, Index plane) const {
    load_window(window, sample_of(window, images), tiling_.winograd ? copy_ : planes);
    if (!tiling_.winograd) return;
    for_each_tile(window, planes, plane,
                  [&](LineGrid<Real> from, LineGrid<Real> to) { transform(from, to, window.line); });
  }

  void load_source(const Real* source) const {
    load(box_.source, source, routines_.interpolate, source_planes_, box_.source_plane);
  }

  const Tiling& tiling_;
  const ConvolutionRoutines<Real>& routines_;
  Box box_;
  Real *copy_, *source_planes_, *target_planes_;
  std::int32_t *rows_, *terms_;
};

}  // namespace fempinn::detail::cpu
