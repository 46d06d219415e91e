// How values travel between memory and a SIMD pack of elements.
//
// A task takes a range of elements, and owns the nodes whose last element lies in that range. It also evaluates the
// few earlier elements that touch those nodes. So each node's sum is made by one thread in ascending order of
// elements, with no workspace, and the bits do not depend on where the ranges end.
//
// Highway reads this once for each instruction set, hence the guard that toggles.
#if defined(FEMPINN_ELEMENT_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef FEMPINN_ELEMENT_LANES
#undef FEMPINN_ELEMENT_LANES
#else
#define FEMPINN_ELEMENT_LANES
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include <fempinn/cpu/node_lanes.hpp>
#include <fempinn/fem/hex8/element_call.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {

template <class T>
struct ElementLanes {
  static constexpr int lanes = NodeLanes<T>::lanes;
  using Real = typename NodeLanes<T>::Real;
  template <int width>
  using Corners = Octet<SmallVector<Real, width>>;

  const ElementCall<T>& call;
  Index element;     ///< In lane 0.
  Index begin, end;  ///< The task's range.
  BlockSummary block;
  const std::int32_t* nodes = call.connectivity + table_column(element, connectivity_rows);
  int live = static_cast<int>(std::min<Index>(lanes, end - element));

  template <int width>
  HWY_NOINLINE Corners<width> read_corners(const T* field) const {
    Corners<width> values;
    const bool has_last_node = block.highest_node + 1 == call.nodes;
    for (int corner = 0; corner < 8; ++corner) {
      NodeLanes<T>::gather(field, nodes + corner * element_block, has_last_node, values[corner]);
    }
    return values;
  }

  template <int width>
  SmallVector<Real, width> read_element(const T* field) const {
    SmallVector<Real, width> values{};
    if (width == 1 && live == lanes) {
      std::memcpy(&values, field + element, sizeof(Real));
      return values;
    }
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) reinterpret_cast<T*>(&values[k])[lane] = field[(element + lane) * width + k];
    }
    return values;
  }

  template <int width>
  void write_element(T* field, const SmallVector<Real, width>& values) const {
    if (width == 1 && live == lanes) {
      std::memcpy(field + element, &values, sizeof(Real));
      return;
    }
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) field[(element + lane) * width + k] = values[k][lane];
    }
  }

  /// Stores are what limits this, so it adds two components at a time.
  template <int width>
  HWY_NOINLINE void assemble(T* field, const Corners<width>& values) const {
    alignas(Real) T pairs[8][width / 2][2 * lanes];
    const hn::CappedTag<T, lanes> d;
    for (int corner = 0; corner < 8; ++corner) {
      const T* from = reinterpret_cast<const T*>(&values[corner]);
      FEMPINN_UNROLL
      for (int k = 0; k < width / 2; ++k) {
        for (std::size_t lane = 0; lane < lanes; lane += hn::Lanes(d)) {
          const T* first = from + 2 * k * lanes + lane;
          hn::StoreInterleaved2(hn::LoadU(d, first), hn::LoadU(d, first + lanes), d, pairs[corner][k] + 2 * lane);
        }
      }
    }
    const std::int32_t* const rows = nodes;
    const auto add = [&](int lane, int corner) HWY_ATTR {
      T* sum = field + Index{rows[corner * element_block + lane]} * width;
      FEMPINN_UNROLL
      for (int k = 0; k < width / 2; ++k) add_pair(pairs[corner][k] + 2 * lane, sum + 2 * k);
      if (width % 2 != 0) sum[width - 1] += values[corner][width - 1][lane];
    };
    if (element >= begin && block.reach < end) {
      for (int lane = 0, count = live; lane < count; ++lane) {
        FEMPINN_UNROLL
        for (int corner = 0; corner < 8; ++corner) add(lane, corner);
      }
      return;
    }
    for (int k = 0; k < 8 * live; ++k) {
      if (owns(rows[k % 8 * element_block + k / 8])) add(k / 8, k % 8);
    }
  }

 private:
  HWY_INLINE bool owns(Index node) const {
    const Index last_element = call.node_corners[call.node_offsets[node + 1] - 1] / 8;
    return begin <= last_element && last_element < end;
  }

  HWY_INLINE static void add_pair(const T* pair, T* sum) {
    std::conditional_t<std::is_same_v<T, float>, FloatPair, DoublePair> total, part;
    std::memcpy(&total, sum, sizeof total);
    std::memcpy(&part, pair, sizeof part);
    total += part;
    std::memcpy(sum, &total, sizeof total);
  }
};

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
