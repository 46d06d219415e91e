#pragma once

#include <span>

#include <fempinn/cpu/network/box_task.hpp>
#include <fempinn/cpu/network/prefetcher.hpp>

namespace fempinn::detail::cpu {

/// A box by Winograd's algorithm. The transforms along D and H work on whole lines, and their planes stay in the
/// second-level cache. Each plane then goes through the transform along W, five products and the way back, all in the
/// first-level cache. Meanwhile the lines of the `next` box are on their way.
template <class Real>
class WinogradTask : BoxTask<Real> {
 public:
  WinogradTask(const BoxTask<Real>& task, const Box& next) : BoxTask<Real>(task), next_(next) { find_strips(); }

  void correlate() const {
    if (tiles_ > 0) {
      Prefetcher<Real> ahead(winograd::slices);
      ahead.add(next_.source, sweep_.source.values);
      ahead.add(box_.target, sweep_.slopes_at);
      ahead.add(box_.target, sweep_.result);
      to_planes<winograd::span>(box_.source, sweep_.source, routines_.interpolate_lines, source_planes());
      for (Index plane = 0; plane < winograd::planes; ++plane) correlate_plane(plane, ahead);
      fold_planes();
    }
    this->confine_result();
  }

  /// Adds the box's share of the weight gradient to `sums` [planes][span, source channels, columns], or starts them
  /// with it, and says whether it had one.
  bool accumulate(Real* sums, bool started) const {
    if (tiles_ == 0) return false;
    Prefetcher<Real> ahead(winograd::slices);
    ahead.add(next_.source, sweep_.source.values);
    ahead.add(next_.target, sweep_.target.values);
    to_planes<winograd::span>(box_.source, sweep_.source, routines_.interpolate_lines, source_planes());
    to_planes<winograd::tile>(box_.target, sweep_.target, routines_.spread_lines, target_planes());
    for (Index plane = 0; plane < winograd::planes; ++plane) {
      accumulate_plane(plane, sums + plane * places_.weight_plane, started, ahead);
    }
    return true;
  }

 private:
  using Base = BoxTask<Real>;
  using Base::box_, Base::places_, Base::routines_, Base::scratch_, Base::sweep_, Base::table_at, Base::tiling_;
  static constexpr Index tile = winograd::tile, span = winograd::span, block = channel_block<Real>;

  /// Neighbouring tiles along W. The planes hold the strips one after the other.
  struct Strip {
    std::array<Index, 3> corner;
    Index points;  ///< Along W: whole tiles.
  };

  std::span<const Strip> strips() const { return std::span(strips_).first(strip_count_); }
  Stack<Real> source_planes() const { return {scratch_ + places_.source_planes, places_.plane_step}; }
  Stack<Real> target_planes() const { return {scratch_ + places_.target_planes, places_.plane_step}; }
  Stack<Real> source_slices() const { return {scratch_ + places_.source_slices, places_.slice_step}; }
  Stack<Real> target_slices() const { return {scratch_ + places_.target_slices, places_.slice_step}; }

  /// Each row of tiles, less those at its ends that have no support; and where each tile starts in a source plane.
  void find_strips() {
    const Window& target = box_.target;
    Index point = 0;
    for (Index h = 0; h < target.extents[1]; h += tile) {
      for (Index d = 0; d < target.extents[0]; d += tile) {
        const auto [first, end] = this->supported_range(target.part({d, h, 0}, {tile, tile, target.extents[2]}));
        if (end == 0) continue;
        const Index w = first / tile * tile, points = round_up(end, tile) - w;
        strips_[strip_count_++] = {{d, h, w}, points};
        low_ = {std::min(low_[0], d), std::min(low_[1], h), std::min(low_[2], w)};
        high_ = {std::max(high_[0], d + tile), h + tile, std::max(high_[2], w + points)};
        for (const Index last = point + points; point < last; point += tile) {
          table_at(places_.row_table)[tiles_++] = static_cast<std::int32_t>(point * box_.source.pitch);
        }
        point += span - tile;
      }
      if (target.first[1] + h + tile <= target.image_extents[1]) whole_tiles_ = tiles_;
    }
  }

  /// The point at infinity only serves a tile's third line, which the last tiles along H may lack.
  Index tiles_in(Index plane) const { return plane % span == span - 1 ? whole_tiles_ : tiles_; }

  void interpolate_plane(Index plane) const {
    routines_.interpolate_tiles(source_planes().at(plane), table_at(places_.row_table), box_.source.pitch,
                                source_slices(), tiles_in(plane));
  }

  void correlate_plane(Index plane, Prefetcher<Real>& ahead) const {
    const Index channels = box_.source.pitch, columns = tiling_.columns, tiles = tiles_in(plane);
    const Real* weights = sweep_.weights + plane * places_.weight_plane;
    interpolate_plane(plane);
    for (Index slice = 0; slice < span; ++slice, weights += channels * columns) {
      ahead.step();
      Real* result = target_slices().at(slice);
      const Real* bias = plane * span + slice == winograd::unit_slice ? sweep_.bias : nullptr;
      for (Index channel = 0; channel < channels; channel += block) {
        routines_.multiply.blocked({source_slices().at(slice) + channel * tiles, tiles,
                                    std::min(block, channels - channel), weights + channel * columns, columns,
                                    channel == 0 ? bias : result, channel == 0 ? 0 : columns, result});
      }
    }
    routines_.fold_tiles(target_slices(), target_planes().at(plane), tiles, columns);
  }

  void accumulate_plane(Index plane, Real* sums, bool started, Prefetcher<Real>& ahead) const {
    const Index channels = box_.source.pitch, columns = tiling_.columns, tiles = tiles_in(plane);
    interpolate_plane(plane);
    routines_.spread_tiles(target_planes().at(plane), target_slices(), tiles, columns);
    for (Index slice = 0; slice < span; ++slice, sums += channels * columns) {
      ahead.step();
      for (Index channel = 0; channel < channels; channel += block) {
        Real* result = sums + channel * columns;
        routines_.multiply.transposed({source_slices().at(slice) + channel * tiles, std::min(block, channels - channel),
                                       tiles, target_slices().at(slice), columns, started ? result : nullptr, columns,
                                       result});
      }
    }
  }

  /// The extent x extent lines of a strip's window, from its first point in the image. The spare line stands in for
  /// those outside the image.
  template <Index extent, class Value>
  std::array<Value*, extent * extent> lines_of(const Window& window, Value* image) const {
    std::array<Value*, extent * extent> lines;
    const Index w = window.begin();
    for (Index line = 0; line < extent * extent; ++line) {
      const Index offset = window.image_offset(line / extent, line % extent, w);
      lines[line] = offset < 0 ? scratch_ + places_.spare : image + offset;
    }
    return lines;
  }

  template <Index extent>
  void to_planes(Window window, const Image<Real>& image, typename ConvolutionRoutines<Real>::ToPlanes transform,
                 Stack<Real> planes) const {
    const Real* values = image.values;
    std::array<Index, 3> origin{};
    if (image.activate || !window.contiguous()) {
      origin = low_;
      constexpr Index halo = extent - tile;
      window = window.part(low_, {high_[0] - low_[0] + halo, high_[1] - low_[1] + halo, high_[2] - low_[2] + halo});
      load_window(window, image, scratch_ + places_.source);
      window = window.of_copy();
      values = scratch_ + places_.source;
    }
    std::fill_n(scratch_ + places_.spare, window.line, Real(0));
    for (const Strip& strip : strips()) {
      const auto [d, h, w] = strip.corner;
      const Window part =
          window.part({d - origin[0], h - origin[1], w - origin[2]}, {extent, extent, strip.points + extent - tile});
      const Index begin = part.begin() * part.pitch, end = part.end() * part.pitch;
      const Index length = part.extents[2] * part.pitch;
      routines_.clear(planes, begin);
      transform(lines_of<extent>(part, values).data(), planes + begin, end - begin);
      routines_.clear(planes + end, length - end);
      planes = planes + length;
    }
  }

  void fold_planes() const {
    Stack<Real> planes = target_planes();
    for (const Strip& strip : strips()) {
      const Window part = box_.target.part(strip.corner, {tile, tile, strip.points});
      if (part.contiguous()) {
        routines_.fold_lines(planes, lines_of<tile>(part, sweep_.result).data(), part.end() * part.pitch);
      } else {
        Real* copy = scratch_ + places_.target;
        routines_.fold_lines(planes, lines_of<tile>(part.of_copy(), copy).data(), part.line);
        store_window(part, copy, sweep_.result);
      }
      this->scale_by_slopes(part);
      planes = planes + part.line;
    }
  }

  Box next_;
  std::array<Index, 3> low_ = box_.target.extents, high_{};  ///< The corners of the part that has strips.
  std::array<Strip, Tiling::most_tiles> strips_;
  Index strip_count_ = 0, tiles_ = 0, whole_tiles_ = 0;
};

}  // namespace fempinn::detail::cpu
