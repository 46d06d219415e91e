#pragma once

#include <fempinn/cpu/network/routines.hpp>
#include <fempinn/cpu/network/tiling.hpp>

namespace fempinn::detail::cpu {

/// The work on one box, in one task's scratch. Between its products it prefetches what the `next` box will read.
template <class Real>
class BoxTask {
 public:
  BoxTask(const Tiling& tiling, const ConvolutionRoutines<Real>& routines, const Box& box, const Box& next,
          const BoxScratch& places, Real* scratch)
      : tiling_(tiling),
        routines_(routines),
        box_(box),
        next_(next),
        copy_(scratch + places.copy),
        spare_(scratch + places.spare),
        source_planes_{scratch + places.source_planes, box.source_plane},
        target_planes_{scratch + places.target_planes, box.target_plane},
        rows_(reinterpret_cast<std::int32_t*>(scratch + places.row_table)),
        terms_(reinterpret_cast<std::int32_t*>(scratch + places.term_table)) {
    write_tables();
  }

  /// `weights` are [planes][depth, columns]; `bias` is [columns], or null.
  void correlate(const Real* source, const Real* weights, const Real* bias, Real* target) const {
    const auto multiply = [&](const Real* patches, const Real* factors, const Real* addend, Real* result) {
      routines_.multiply(
          {patches, rows_, box_.rows, terms_, tiling_.depth(), factors, tiling_.columns, addend, 0, result});
    };
    if (!tiling_.winograd) {
      const Index in_place = box_.target.whole_offset();
      multiply(dense(box_.source, source, source_planes_.first), weights, bias,
               in_place < 0 ? target_planes_.first : target + in_place);
      if (in_place < 0) store_window(box_.target, target_planes_.first, target);
      return;
    }
    to_planes<winograd::span>(box_.source, source, routines_.interpolate, source_planes_);
    const Index weight_plane = tiling_.weight_plane();
    for (Index plane = 0; plane < winograd::planes; ++plane, weights += weight_plane) {
      prefetch_window(box_.target, target, plane, winograd::planes);
      prefetch_window(next_.source, source, plane, winograd::planes);
      multiply(source_planes_.at(plane), weights, plane == winograd::unit_plane ? bias : nullptr,
               target_planes_.at(plane));
    }
    fold_planes(target);
  }

  /// Adds the box's share of the weight gradient to `sums` [planes][depth, columns], or starts them with it. It is the
  /// same product with the two tables exchanged.
  void accumulate(const Real* source, const Real* target, Real* sums, bool start) const {
    const auto multiply = [&](const Real* patches, const Real* gradients, Real* result) {
      routines_.multiply({patches, terms_, tiling_.depth(), rows_, box_.rows, gradients, tiling_.columns,
                          start ? nullptr : result, tiling_.columns, result});
    };
    if (!tiling_.winograd) {
      multiply(dense(box_.source, source, source_planes_.first), dense(box_.target, target, target_planes_.first),
               sums);
      return;
    }
    to_planes<winograd::span>(box_.source, source, routines_.interpolate, source_planes_);
    to_planes<winograd::tile>(box_.target, target, routines_.spread, target_planes_);
    const Index weight_plane = tiling_.weight_plane();
    for (Index plane = 0; plane < winograd::planes; ++plane, sums += weight_plane) {
      prefetch_window(next_.target, target, plane, winograd::planes);
      prefetch_window(next_.source, source, plane, winograd::planes);
      multiply(source_planes_.at(plane), target_planes_.at(plane), sums);
    }
  }

 private:
  /// The window as a dense box: in the image itself, or else copied to `scratch`.
  static const Real* dense(const Window& window, const Real* image, Real* scratch) {
    if (const Index offset = window.whole_offset(); offset >= 0) return image + offset;
    load_window(window, image, scratch);
    return scratch;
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

  /// Calls visit(lines, planes) for each tile, with the extent x extent lines that start at its corner of the window,
  /// from point `w` on, and with its own line in the planes. `spare_` stands in for the lines outside the image.
  template <Index extent, class Value, class Visitor>
  void for_each_tile(const Window& window, Value* image, Index w, PlaneLines<Real> planes, const Visitor& visit) const {
    std::array<Value*, extent * extent> lines;
    for (Index d = 0; d < box_.tiles[0]; ++d) {
      for (Index h = 0; h < box_.tiles[1]; ++h, planes.first += window.line) {
        for (Index i = 0; i < extent; ++i) {
          for (Index j = 0; j < extent; ++j) {
            const Index offset = window.image_offset(winograd::tile * d + i, winograd::tile * h + j, w);
            lines[i * extent + j] = offset < 0 ? spare_ : image + offset;
          }
        }
        visit(lines.data(), planes);
      }
    }
  }

  template <Index extent>
  void to_planes(Window window, const Real* image, typename ConvolutionRoutines<Real>::ToPlanes transform,
                 PlaneLines<Real> planes) const {
    if (!window.contiguous()) {
      load_window(window, image, copy_);
      window = window.of_copy();
      image = copy_;
    }
    const Index first = window.begin(), begin = first * window.pitch, end = window.end() * window.pitch;
    std::fill_n(spare_, end - begin, Real(0));
    for_each_tile<extent>(window, image, first, planes, [&](const Real* const* lines, PlaneLines<Real> tile) {
      routines_.clear(tile, begin);
      transform(lines, tile + begin, end - begin);
      routines_.clear(tile + end, window.extents[2] * window.pitch - end);
    });
  }

  void fold_planes(Real* image) const {
    const Window& window = box_.target;
    const auto fold = [&](Real* const* lines, PlaneLines<Real> tile) { routines_.fold(tile, lines, window.line); };
    if (window.contiguous()) return for_each_tile<winograd::tile>(window, image, 0, target_planes_, fold);
    for_each_tile<winograd::tile>(window.of_copy(), copy_, 0, target_planes_, fold);
    store_window(window, copy_, image);
  }

  const Tiling& tiling_;
  const ConvolutionRoutines<Real>& routines_;
  Box box_, next_;
  Real *copy_, *spare_;
  PlaneLines<Real> source_planes_, target_planes_;
  std::int32_t *rows_, *terms_;
};

}  // namespace fempinn::detail::cpu
