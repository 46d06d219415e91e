// SIMD packs with one element in each lane, and how the values at their nodes get there.
//
// Highway reads this once for each instruction set, hence the guard that toggles.
#if defined(FEMPINN_NODE_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef FEMPINN_NODE_LANES
#undef FEMPINN_NODE_LANES
#else
#define FEMPINN_NODE_LANES
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include <fempinn/core/shape.hpp>
#include <fempinn/core/small_vector.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The compiler's own vectors, which have the operators that the portable elements are written in.
inline constexpr int pack_bytes = std::clamp(HWY_MAX_BYTES, 16, 64);
using FloatPack = float __attribute__((vector_size(pack_bytes)));
using DoublePack = double __attribute__((vector_size(pack_bytes)));
using FloatPair = float __attribute__((vector_size(8)));
using DoublePair = double __attribute__((vector_size(16)));

template <class T>
struct NodeLanes {
  static constexpr int lanes = pack_bytes / sizeof(T);
  using Real = std::conditional_t<std::is_same_v<T, float>, FloatPack, DoublePack>;

  /// Reads the nodes of `row`, one for each lane. `has_last_node` says whether the field's last may be among them.
  template <int width>
  HWY_INLINE static void gather(const T* field, const std::int32_t* row, bool has_last_node,
                                SmallVector<Real, width>& values) {
    T* to = reinterpret_cast<T*>(&values);
    // Whole blocks of 16 bytes would read past the last node of a field of three floats.
    if ((width * sizeof(T) >= 16 || !has_last_node) && transpose_blocks<width>(field, row, to)) return;
    for (int k = 0; k < lanes * width; ++k) to[k] = field[Index{row[k % lanes]} * width + k / lanes];
  }

 private:
#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE
  template <int width>
  static bool transpose_blocks(const T*, const std::int32_t*, T*) {
    return false;
  }
#else
  static constexpr int block_lanes = 16 / sizeof(T);

  /// Sixteen bytes of every block_lanes-th node.
  template <int width, class D>
  HWY_INLINE static hn::Vec<D> load_blocks(D d, const T* field, const std::int32_t* row) {
    if constexpr (hn::MaxLanes(D()) == block_lanes) {
      return hn::LoadU(d, field + Index{*row} * width);
    } else {
      const hn::Half<D> half;
      return hn::Combine(d, load_blocks<width>(half, field, row + hn::Lanes(half)),
                         load_blocks<width>(half, field, row));
    }
  }

  /// Sets `to` [width, lanes] from the nodes of `row`. It loads a node's values together and transposes them in
  /// registers, which is several times as fast as the processors' own gathers.
  template <int width>
  HWY_INLINE static bool transpose_blocks(const T* field, const std::int32_t* row, T* to) {
    const hn::FixedTag<T, lanes> d;
    const auto store = [&](int k, auto vector) HWY_ATTR {
      if (k < width) hn::StoreU(hn::BitCast(d, vector), d, to + k * lanes);
    };
    FEMPINN_UNROLL
    for (int next = 0; next < width; next += block_lanes) {
      const int k = std::max(0, std::min(next, width - block_lanes));
      const auto a = load_blocks<width>(d, field + k, row), b = load_blocks<width>(d, field + k, row + 1);
      const auto low = hn::InterleaveLower(d, a, b), high = hn::InterleaveUpper(d, a, b);
      if constexpr (block_lanes == 2) {
        if (k == next) store(k, low);
        store(k + 1, high);
      } else {
        const hn::Repartition<double, decltype(d)> wide;
        const auto c = load_blocks<width>(d, field + k, row + 2), e = load_blocks<width>(d, field + k, row + 3);
        const auto low2 = hn::BitCast(wide, hn::InterleaveLower(d, c, e));
        const auto high2 = hn::BitCast(wide, hn::InterleaveUpper(d, c, e));
        if (k == next) {
          store(k, hn::InterleaveLower(wide, hn::BitCast(wide, low), low2));
          store(k + 1, hn::InterleaveUpper(wide, hn::BitCast(wide, low), low2));
        }
        store(k + 2, hn::InterleaveLower(wide, hn::BitCast(wide, high), high2));
        store(k + 3, hn::InterleaveUpper(wide, hn::BitCast(wide, high), high2));
      }
    }
    return true;
  }
#endif
};

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
