// The interpreter of fused loops. A thread takes 16 bytes of neighbouring points at a time, so decoding a step is paid
// once for all of them, and it asks for all its inputs before it computes, so their latencies overlap.
#pragma once

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/cuda/cells.hpp>
#include <fempinn/cuda/pack.hpp>

namespace fempinn::detail::cuda {

/// A thread's values live in slots, which start out holding the inputs.
inline constexpr int max_slots = Loop::max_inputs + Loop::max_registers;
static_assert(max_slots * cell_bytes * threads_per_block <= 40 << 10,
              "A block has 48 KiB, of which CUB takes a little");

/// A Loop as the GPU runs it. Axes are innermost first.
template <class Real>
struct Chain {
  static constexpr int lanes = cell_bytes / sizeof(Real);
  using Values = Pack<Real, lanes>;
  using Slots = Cells<Values, max_slots>;
  static constexpr DType dtype = std::is_same_v<Real, float> ? DType::float32 : DType::float64;

  /// Operands that are not slots: the result of the step before, and one of the step's own `constants`.
  static constexpr std::uint8_t latest = 254, immediate = 255;

  struct Step {
    Opcode opcode;  ///< `load` copies the first operand.
    std::uint8_t operands[3];
    std::uint8_t result;  ///< A slot, or `latest` if only the next step reads it.
    Real constants[3];
  };

  struct Array {
    void* data;
    Index strides[Shape::max_rank];
    DType dtype;
    bool packed;  ///< Every full pack is an aligned run of Real.
  };

  /// The first point of a pack, and how many of its lanes lie within the box.
  struct Place {
    Index coordinates[Shape::max_rank];
    int count;
  };

  int rank;
  unsigned reduced_axes;  ///< A bit for each.
  Index innermost_extent;
  Divisor extents[Shape::max_rank];  ///< The first counts packs.
  int input_count;
  int step_count;
  Array output;
  Array inputs[Loop::max_inputs];
  Step steps[Loop::max_instructions];

  /// `row` numbers the packs of the kept axes, and `term` those of the reduced ones.
  FEMPINN_PORTABLE Place locate(Index row, Index term) const {
    Place place{};
    FEMPINN_UNROLL
    for (int axis = 0; axis < Shape::max_rank; ++axis) {
      if (axis == rank) break;
      const bool reduced = (reduced_axes >> axis & 1) != 0;
      Index index = reduced ? term : row;
      place.coordinates[axis] = extents[axis].split(index);
      term = reduced ? index : term;
      row = reduced ? row : index;
    }
    place.coordinates[0] *= lanes;
    const Index left = innermost_extent - place.coordinates[0];
    place.count = left < lanes ? static_cast<int>(left) : lanes;
    return place;
  }

  FEMPINN_PORTABLE Index offset_in(const Array& array, const Place& place) const {
    Index offset = place.coordinates[0] * array.strides[0];
    FEMPINN_UNROLL
    for (int axis = 1; axis < Shape::max_rank; ++axis) {
      if (axis == rank) break;
      offset += place.coordinates[axis] * array.strides[axis];
    }
    return offset;
  }

  FEMPINN_PORTABLE Values evaluate_at(const Place& place) const {
    Slots slots;
    for (int input = 0; input < input_count; ++input) load(inputs[input], place, slots, slots[input]);
    slots.wait();

    Values result{};
    for (int position = 0; position < step_count; ++position) {
      const Step step = steps[position];
      const Values b = operand(step, 1, result, slots);
      const Values c = step.opcode == Opcode::select ? operand(step, 2, result, slots) : b;
      result = operand(step, 0, result, slots);
      apply<0, opcode_count>(static_cast<int>(step.opcode), result, b, c);
      if (step.result != latest) slots[step.result] = result;
    }
    return result;
  }

  template <class T>
  FEMPINN_PORTABLE void store(const Pack<T, lanes>& values, Index offset, int count) const {
    FEMPINN_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      if (lane == count) break;
      if (output.dtype == DType::float32) {
        static_cast<float*>(output.data)[offset + lane] = static_cast<float>(values[lane]);
      } else if (output.dtype == DType::float64) {
        static_cast<double*>(output.data)[offset + lane] = values[lane];
      } else {
        static_cast<std::int32_t*>(output.data)[offset + lane] = static_cast<std::int32_t>(values[lane]);
      }
    }
  }

 private:
  /// Lanes beyond the box repeat the last one within it.
  FEMPINN_PORTABLE void load(const Array& array, const Place& place, Slots& slots, Values& slot) const {
    Index offset = offset_in(array, place);
    const auto* values = static_cast<const Real*>(array.data);
    if (array.packed && place.count == lanes)
      return slots.request(slot, reinterpret_cast<const Values*>(values + offset));
    using Other = std::conditional_t<dtype == DType::float32, double, float>;
    FEMPINN_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      if (array.dtype == dtype) {
        slots.request(slot[lane], values + offset);
      } else if (array.dtype == DType::int32) {
        slot[lane] = static_cast<Real>(static_cast<const std::int32_t*>(array.data)[offset]);
      } else {
        slot[lane] = static_cast<Real>(static_cast<const Other*>(array.data)[offset]);
      }
      if (lane + 1 < place.count) offset += array.strides[0];
    }
  }

  FEMPINN_PORTABLE static Values operand(const Step& step, int position, Values values, Slots& slots) {
    const int source = step.operands[position];
    if (source < latest) values = slots[source];
    FEMPINN_UNROLL
    for (int lane = 0; lane < lanes; ++lane)
      values[lane] = source == immediate ? step.constants[position] : values[lane];
    return values;
  }

  /// Finds the opcode by bisection: nvcc turns a switch into a comparison with each case in turn.
  template <int begin, int end>
  FEMPINN_PORTABLE static void apply(int code, Values& a, const Values& b, const Values& c) {
    constexpr int middle = (begin + end) / 2;
    if constexpr (middle == begin) {
      FEMPINN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) a[lane] = evaluate(Opcode{begin}, a[lane], b[lane], c[lane]);
    } else if (code < middle) {
      apply<begin, middle>(code, a, b, c);
    } else {
      apply<middle, end>(code, a, b, c);
    }
  }
};

/// A thread for each pack.
template <class Real>
struct MapChain {
  Chain<Real> chain;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    const auto place = chain.locate(thread, 0);
    const auto values = chain.evaluate_at(place);
    const Index offset = chain.offset_in(chain.output, place);
    if (chain.output.packed && place.count == chain.lanes) {
      values.store(static_cast<Real*>(chain.output.data) + offset);
    } else {
      chain.store(values, offset, place.count);
    }
  }
};

/// A team for each kept pack and each share of its terms. The shares' outputs follow one another.
template <class Real>
struct ReduceChain {
  static constexpr int lanes = Chain<Real>::lanes;
  using Totals = Pack<double, lanes>;

  Reduction reduction;
  Divisor rows;
  Index terms, shares, output_size;
  Chain<Real> chain;

  FEMPINN_PORTABLE Totals part(Index share, int member, int members) const {
    const Index row = rows.split(share);
    Totals totals;
    FEMPINN_UNROLL
    for (int lane = 0; lane < lanes; ++lane) totals[lane] = reduction == Reduction::sum ? 0 : -HUGE_VAL;
    for (Index term = share * members + member; term < terms; term += shares * members) {
      const auto place = chain.locate(row, term);
      const auto values = chain.evaluate_at(place);
      FEMPINN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        if (lane < place.count) totals[lane] = join(totals[lane], values[lane]);
      }
    }
    return totals;
  }

  FEMPINN_PORTABLE double join(double a, double b) const {
    return reduction == Reduction::sum ? a + b : evaluate(Opcode::maximum, a, b, 0.0);
  }

  FEMPINN_PORTABLE Totals join(Totals a, const Totals& b) const {
    FEMPINN_UNROLL
    for (int lane = 0; lane < lanes; ++lane) a[lane] = join(a[lane], b[lane]);
    return a;
  }

  FEMPINN_PORTABLE void finish(Index share, Totals totals) const {
    const auto place = chain.locate(rows.split(share), 0);
    const bool lanes_are_terms = (chain.reduced_axes & 1) != 0;
    if (lanes_are_terms) {
      FEMPINN_UNROLL
      for (int lane = 1; lane < lanes; ++lane) totals[0] = join(totals[0], totals[lane]);
    }
    chain.store(totals, share * output_size + chain.offset_in(chain.output, place), lanes_are_terms ? 1 : place.count);
  }
};

}  // namespace fempinn::detail::cuda
