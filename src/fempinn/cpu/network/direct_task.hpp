#pragma once

#include <fempinn/cpu/network/box_task.hpp>

namespace fempinn::detail::cpu {

/// A box by the defining sum: one product of its patches with the weights.
template <class Real>
class DirectTask : BoxTask<Real> {
 public:
  explicit DirectTask(const BoxTask<Real>& task) : BoxTask<Real>(task) {}

  void correlate() const {
    // A coarser result has no support of its own: where its source is all zeros, it is the bias.
    if (const bool supported = has_support(); supported || coarsens()) {
      write_tables();
      Real* copy = scratch_ + places_.target;
      const Index in_place = box_.target.whole_offset();
      routines_.multiply.indexed({supported ? dense(box_.source, sweep_.source, places_.source) : scratch_, box_.rows,
                                  supported ? tiling_.correlation.terms() : 0, sweep_.weights, tiling_.columns,
                                  sweep_.bias, 0, in_place < 0 ? copy : sweep_.result + in_place,
                                  table_at(places_.row_table), table_at(places_.term_table)});
      if (in_place < 0) store_window(box_.target, copy, sweep_.result);
      this->scale_by_slopes(box_.target);
    }
    if (!coarsens()) this->confine_result();
  }

  /// Adds the box's share of the weight gradient to `sums` [terms, columns], or starts them with it, and says whether
  /// it had one. It is the same product with the two tables exchanged.
  bool accumulate(Real* sums, bool started) const {
    if (!has_support()) return false;
    write_tables();
    routines_.multiply.indexed({dense(box_.source, sweep_.source, places_.source), tiling_.correlation.terms(),
                                box_.rows, dense(box_.target, sweep_.target, places_.target), tiling_.columns,
                                started ? sums : nullptr, tiling_.columns, sums, table_at(places_.term_table),
                                table_at(places_.row_table)});
    return true;
  }

 private:
  using Base = BoxTask<Real>;
  using Base::box_, Base::places_, Base::routines_, Base::scratch_, Base::sweep_, Base::table_at, Base::tiling_;

  bool coarsens() const { return tiling_.correlation.axes[0].stride > 1; }
  bool has_support() const {
    return !sweep_.support || this->supported_range(coarsens() ? box_.source : box_.target).second > 0;
  }

  /// The window as a dense box: in the image itself, or else copied to a place in the scratch.
  const Real* dense(const Window& window, const Image<Real>& image, Index place) const {
    if (const Index offset = window.whole_offset(); offset >= 0 && !image.activate) return image.values + offset;
    load_window(window, image, scratch_ + place);
    return scratch_ + place;
  }

  /// Where each patch starts in the dense source, and where each of its terms lies from there.
  void write_tables() const {
    const auto& axes = tiling_.correlation.axes;
    const Window& source = box_.source;
    const Index layer = source.line * source.extents[1];
    write_table(table_at(places_.row_table), box_.target.extents,
                {axes[0].stride * layer, axes[1].stride * source.line, axes[2].stride * source.pitch});
    write_table(table_at(places_.term_table), {axes[0].taps, axes[1].taps, tiling_.correlation.run()},
                {layer, source.line, 1});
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
};

}  // namespace fempinn::detail::cpu
