#include <fempinn/cpu/tensor/product.hpp>

#include <algorithm>

#include <fempinn/cpu/tensor/block_copy.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/tensor/product_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index widest_vector_bytes = 64;
/// A panel of the right factor is two vectors wide and this deep, and stays in the first-level cache.
constexpr Index panel_depth = 128;
/// The rows of the left factor that pass over a panel, and stay in the second-level cache for the next.
constexpr Index block_rows = 192;
constexpr Index tile_rows = 6;

template <class Real>
using Tag = hn::CappedTag<Real, widest_vector_bytes / sizeof(Real)>;

template <class Real>
void copy_values(const Real* source, Real* target, const Block& block) {
  constexpr DType dtype = sizeof(Real) == 4 ? DType::float32 : DType::float64;
  block_copy(dtype, dtype)(source, target, block);
}

template <int vectors, class V, class Real>
HWY_INLINE void add_to_row(Real factor, V first, V second, V& first_sum, V& second_sum) {
  const V spread = hn::Set(Tag<Real>(), factor);
  first_sum = hn::MulAdd(spread, first, first_sum);
  if constexpr (vectors == 2) second_sum = hn::MulAdd(spread, second, second_sum);
}

template <int vectors, class V, class Real>
HWY_INLINE void store_row(V first, V second, Real* row, bool adds) {
  const Tag<Real> d;
  hn::StoreU(adds ? hn::Add(first, hn::LoadU(d, row)) : first, d, row);
  if constexpr (vectors == 2) store_row<1>(second, second, row + hn::Lanes(d), adds);
}

/// Up to `height` rows of the result, as wide as `vectors`. Spare rows repeat the last one, and are not stored.
template <int height, int vectors, class Real>
HWY_INLINE void multiply_tile(const Product<Real>& product, Index top) {
  const Tag<Real> d;
  const Index rows = std::min<Index>(height, product.rows - top);
  const Real* left[tile_rows];
  for (Index row = 0; row < tile_rows; ++row) {
    left[row] = product.left.values + (top + std::min(row, rows - 1)) * product.left.row_stride;
  }
  // Vectors cannot form an array on every instruction set.
  auto a0 = hn::Zero(d), a1 = a0, a2 = a0, a3 = a0, a4 = a0, a5 = a0;
  auto b0 = a0, b1 = a0, b2 = a0, b3 = a0, b4 = a0, b5 = a0;
  const Real* right = product.right.values;
  const Index left_step = product.left.column_stride;
  const Index right_step = product.right.row_stride;
  for (Index k = product.depth, at = 0; k > 0; --k, at += left_step, right += right_step) {
    const auto first = hn::LoadU(d, right);
    const auto second = vectors == 2 ? hn::LoadU(d, right + hn::Lanes(d)) : first;
    add_to_row<vectors>(left[0][at], first, second, a0, b0);
    add_to_row<vectors>(left[1][at], first, second, a1, b1);
    add_to_row<vectors>(left[2][at], first, second, a2, b2);
    add_to_row<vectors>(left[3][at], first, second, a3, b3);
    if constexpr (height == tile_rows) {
      add_to_row<vectors>(left[4][at], first, second, a4, b4);
      add_to_row<vectors>(left[5][at], first, second, a5, b5);
    }
  }
  const Index stride = product.result_stride;
  const bool adds = product.adds;
  Real* result = product.result + top * stride;
  store_row<vectors>(a0, b0, result, adds);
  if (rows > 1) store_row<vectors>(a1, b1, result + stride, adds);
  if (rows > 2) store_row<vectors>(a2, b2, result + 2 * stride, adds);
  if (rows > 3) store_row<vectors>(a3, b3, result + 3 * stride, adds);
  if (rows > 4) store_row<vectors>(a4, b4, result + 4 * stride, adds);
  if (rows > 5) store_row<vectors>(a5, b5, result + 5 * stride, adds);
}

/// The right factor and the result have rows of exactly `vectors` vectors.
template <int vectors, class Real>
HWY_NOINLINE void multiply_whole_vectors(const Product<Real>& product) {
  // Four rows keep the multipliers as busy as six, and fewer do not: eight go as four and four.
  Index top = 0;
  for (; product.rows - top > 8 || product.rows - top == 5 || product.rows - top == 6; top += tile_rows) {
    multiply_tile<tile_rows, vectors>(product, top);
  }
  for (; top < product.rows; top += 4) multiply_tile<4, vectors>(product, top);
}

/// At most block_rows by two vectors, and panel_depth deep.
template <class Real>
void multiply_panel(const Product<Real>& product) {
  constexpr Index widest_panel = 2 * widest_vector_bytes / sizeof(Real);
  HWY_ALIGN Real packed[panel_depth * widest_panel];
  HWY_ALIGN Real padded_result[block_rows * widest_panel];

  const Index lanes = hn::Lanes(Tag<Real>());
  const Index width = round_up(product.columns, lanes);
  const bool ragged = width != product.columns;
  Product<Real> whole = product;
  // Packing pays once many rows read the panel.
  if (ragged || product.right.column_stride != 1 ||
      (product.rows > block_rows / 4 && product.right.row_stride != width)) {
    if (ragged) std::fill_n(packed, product.depth * width, Real{0});
    copy_values(product.right.values, packed,
                {product.depth, product.columns, product.right.row_stride, product.right.column_stride, width});
    whole.right = {packed, width};
  }
  if (ragged) {
    whole.result = padded_result;
    whole.result_stride = width;
    if (product.adds) {
      std::fill_n(padded_result, product.rows * width, Real{0});
      copy_values(product.result, padded_result, {product.rows, product.columns, product.result_stride, 1, width});
    }
  }
  if (width == lanes) {
    multiply_whole_vectors<1>(whole);
  } else {
    multiply_whole_vectors<2>(whole);
  }
  if (ragged)
    copy_values(padded_result, product.result, {product.rows, product.columns, width, 1, product.result_stride});
}

template <class Real>
void multiply_blocks(const Product<Real>& product) {
  const Index panel_width = 2 * hn::Lanes(Tag<Real>());
  for (Index top = 0; top < product.rows; top += block_rows) {
    for (Index k = 0; k < product.depth; k += panel_depth) {
      for (Index column = 0; column < product.columns; column += panel_width) {
        multiply_panel<Real>({product.left.from(top, k), product.right.from(k, column),
                              product.result + top * product.result_stride + column, product.result_stride,
                              std::min(block_rows, product.rows - top), std::min(panel_width, product.columns - column),
                              std::min(panel_depth, product.depth - k), product.adds || k > 0});
      }
    }
  }
}

}  // namespace

void multiply_float32(const Product<float>& product) { multiply_blocks(product); }
void multiply_float64(const Product<double>& product) { multiply_blocks(product); }

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(multiply_float32);
HWY_EXPORT(multiply_float64);

void multiply(const Product<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_float32)(product); }
void multiply(const Product<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_float64)(product); }

}  // namespace fempinn::detail::cpu
#endif
