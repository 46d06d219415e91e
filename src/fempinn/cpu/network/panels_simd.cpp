// The products of the convolution kernels, summed in registers.
#include <fempinn/core/portable.hpp>
#include <fempinn/cpu/network/routines.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/network/panels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

enum class Left { indexed, blocked, transposed };

template <Left layout, class Real>
HWY_INLINE Index row_offset(const PanelProduct<Real>& product, Index row) {
  return layout == Left::indexed ? product.rows[row] : layout == Left::blocked ? row * channel_block<Real> : row;
}

template <Left layout, class Real>
HWY_INLINE Index term_offset(const PanelProduct<Real>& product, Index term) {
  return layout == Left::indexed ? product.terms[term] : layout == Left::blocked ? term : term * channel_block<Real>;
}

/// Rows [row, row + height) of the product, by `width` vectors from `column` on.
template <Left layout, int height, int width, class Real>
HWY_INLINE void multiply_tile(const PanelProduct<Real>& product, Index row, Index column) {
  const hn::ScalableTag<Real> d;
  const Index lanes = hn::Lanes(d), columns = product.columns;
  const Real* left[height];
  hn::Vec<decltype(d)> sums[height][width], factors[width];
  FEMPINN_UNROLL for (int r = 0; r < height; ++r) {
    left[r] = r == 0 || layout == Left::indexed ? product.left + row_offset<layout>(product, row + r)
                                                : left[0] + row_offset<layout>(product, r);
    FEMPINN_UNROLL for (int c = 0; c < width; ++c) sums[r][c] = hn::Zero(d);
  }

  const Real* right = product.right + column;
  for (Index term = 0; term < product.term_count; ++term, right += columns) {
    FEMPINN_UNROLL for (int c = 0; c < width; ++c) factors[c] = hn::LoadU(d, right + c * lanes);
    FEMPINN_UNROLL for (int r = 0; r < height; ++r) {
      const auto value = hn::Set(d, left[r][term_offset<layout>(product, term)]);
      FEMPINN_UNROLL for (int c = 0; c < width; ++c) sums[r][c] = hn::MulAdd(value, factors[c], sums[r][c]);
    }
  }

  if (product.addend) {
    const Real* addend = product.addend + row * product.addend_stride + column;
    FEMPINN_UNROLL for (int r = 0; r < height; ++r, addend += product.addend_stride) {
      FEMPINN_UNROLL for (int c = 0; c < width; ++c) sums[r][c] = hn::Add(sums[r][c], hn::LoadU(d, addend + c * lanes));
    }
  }
  Real* result = product.result + row * columns + column;
  FEMPINN_UNROLL for (int r = 0; r < height; ++r, result += columns) {
    FEMPINN_UNROLL for (int c = 0; c < width; ++c) hn::StoreU(sums[r][c], d, result + c * lanes);
  }
}

/// The rows from `row` on, in so many tiles of nearly equal height: a low one cannot keep the multipliers busy.
template <Left layout, int height, int width, class Real>
HWY_NOINLINE void multiply_tiles(const PanelProduct<Real>& product, Index row, Index column, Index tiles) {
  for (; product.row_count - row > (height - 1) * tiles; row += height, --tiles) {
    multiply_tile<layout, height, width>(product, row, column);
  }
  if constexpr (height > 1) {
    if (tiles > 0) multiply_tiles<layout, height - 1, width>(product, row, column, tiles);
  }
}

/// 6 x 2 sums fill AVX2's sixteen registers, and a single column of sums has `tallest` rows at most.
template <Left layout, int tallest, class Real>
void multiply(const PanelProduct<Real>& product) {
  const Index lanes = hn::Lanes(hn::ScalableTag<Real>());
  // The portable target is not worth the time to compile every height.
  constexpr bool portable = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;
  constexpr int pairs = portable ? 3 : 6, singles = portable ? 3 : tallest;
  Index column = 0;
  for (; column + 2 * lanes <= product.columns; column += 2 * lanes) {
    multiply_tiles<layout, pairs, 2>(product, 0, column, divide_up<Index>(product.row_count, pairs));
  }
  if (column < product.columns) {
    multiply_tiles<layout, singles, 1>(product, 0, column, divide_up<Index>(product.row_count, singles));
  }
}

template <class Real>
ProductRoutines<Real> products() {
  return {multiply<Left::indexed, 9>, multiply<Left::blocked, 12>, multiply<Left::transposed, 8>};
}

ProductRoutines<float> float_products() { return products<float>(); }
ProductRoutines<double> double_products() { return products<double>(); }

}  // namespace
}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(float_products);
HWY_EXPORT(double_products);

template <>
ProductRoutines<float> product_routines() {
  return HWY_DYNAMIC_DISPATCH(float_products)();
}

template <>
ProductRoutines<double> product_routines() {
  return HWY_DYNAMIC_DISPATCH(double_products)();
}

}  // namespace fempinn::detail::cpu
#endif
