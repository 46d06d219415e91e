#include <fempinn/core/portable.hpp>
#include <fempinn/cpu/network/routines.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/network/routines_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Rows [row, row + height) of the product, by `width` vectors from `column` on, summed in registers.
template <int height, int width, class Real>
HWY_INLINE void multiply_tile(const IndexedProduct<Real>& product, Index row, Index column) {
  const hn::ScalableTag<Real> d;
  const Index lanes = hn::Lanes(d), columns = product.columns;
  const Real* left[height];
  hn::Vec<decltype(d)> sums[height][width], factors[width];
  FEMPINN_UNROLL for (int r = 0; r < height; ++r) {
    left[r] = product.left + product.rows[row + r];
    FEMPINN_UNROLL for (int c = 0; c < width; ++c) sums[r][c] = hn::Zero(d);
  }

  const Real* right = product.right + column;
  const std::int32_t* const end = product.terms + product.term_count;
  for (const std::int32_t* term = product.terms; term != end; ++term, right += columns) {
    FEMPINN_UNROLL for (int c = 0; c < width; ++c) factors[c] = hn::LoadU(d, right + c * lanes);
    FEMPINN_UNROLL for (int r = 0; r < height; ++r) {
      const auto value = hn::Set(d, left[r][*term]);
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

/// The rows from `row` on: whole tiles, then one lower tile for what is left.
template <int height, int width, class Real>
HWY_NOINLINE void multiply_panel(const IndexedProduct<Real>& product, Index row, Index column) {
  for (; row + height <= product.row_count; row += height) multiply_tile<height, width>(product, row, column);
  if constexpr (height > 1) {
    if (row < product.row_count) multiply_panel<height - 1, width>(product, row, column);
  }
}

/// 6 x 2 sums fill AVX2's sixteen registers. A single column of sums is bounded by the registers for its addresses.
template <class Real>
void multiply(const IndexedProduct<Real>& product) {
  const Index lanes = hn::Lanes(hn::ScalableTag<Real>());
  Index column = 0;
  for (; column + 2 * lanes <= product.columns; column += 2 * lanes) multiply_panel<6, 2>(product, 0, column);
  if (column < product.columns) multiply_panel<9, 1>(product, 0, column);
}

struct Interpolate {
  static constexpr int inputs = winograd::span, outputs = winograd::span;
  template <class D, class V>
  static HWY_INLINE void apply(D d, const V* x, V* y) {
    using Real = hn::TFromD<D>;
    const V half = hn::Set(d, Real(0.5)), sixth = hn::Set(d, Real(1) / 6);
    const V low = hn::Sub(x[2], x[1]), high = hn::Sub(x[3], x[2]), both = hn::Sub(x[3], x[1]);
    y[0] = hn::MulAdd(half, both, hn::Sub(x[0], x[2]));
    y[1] = hn::NegMulAdd(half, high, x[1]);
    y[3] = hn::Mul(sixth, both);
    y[2] = hn::MulSub(half, low, y[3]);
    y[4] = hn::Sub(hn::Sub(x[4], x[2]), hn::Add(both, both));
  }
};

struct Spread {
  static constexpr int inputs = winograd::tile, outputs = winograd::span;
  template <class D, class V>
  static HWY_INLINE void apply(D d, const V* x, V* y) {
    const V two = hn::Set(d, 2), even = hn::Add(x[0], x[2]);
    y[0] = x[0];
    y[1] = hn::Add(even, x[1]);
    y[2] = hn::Sub(even, x[1]);
    y[3] = hn::MulAdd(two, hn::MulAdd(two, x[2], x[1]), x[0]);
    y[4] = x[2];
  }
};

struct Fold {
  static constexpr int inputs = winograd::span, outputs = winograd::tile;
  template <class D, class V>
  static HWY_INLINE void apply(D d, const V* x, V* y) {
    const V even = hn::Add(x[1], x[2]);
    y[0] = hn::Add(hn::Add(x[0], x[3]), even);
    y[1] = hn::MulAdd(hn::Set(d, 2), x[3], hn::Sub(x[1], x[2]));
    y[2] = hn::Add(hn::MulAdd(hn::Set(d, 4), x[3], x[4]), even);
  }
};

template <class Value>
HWY_INLINE Value* line_at(Value* const* lines, int line) {
  return lines[line];
}

template <class Real>
HWY_INLINE Real* line_at(PlaneLines<Real> planes, int line) {
  return planes.at(line);
}

/// For a length of at least one vector. The last vector overlaps the one before it.
template <class Rule, class D, class From, class To>
HWY_INLINE void transform_vectors(D d, From from, To to, Index length) {
  const Index lanes = hn::Lanes(d);
  for (Index start = 0; start < length; start += lanes) {
    const Index k = HWY_MIN(start, length - lanes);
    hn::Vec<D> x[Rule::inputs], y[Rule::outputs], halfway[Rule::outputs][Rule::inputs];
    FEMPINN_UNROLL for (int j = 0; j < Rule::inputs; ++j) {
      FEMPINN_UNROLL for (int i = 0; i < Rule::inputs; ++i) x[i] =
          hn::LoadU(d, line_at(from, i * Rule::inputs + j) + k);
      Rule::apply(d, x, y);
      FEMPINN_UNROLL for (int i = 0; i < Rule::outputs; ++i) halfway[i][j] = y[i];
    }
    FEMPINN_UNROLL for (int i = 0; i < Rule::outputs; ++i) {
      Rule::apply(d, halfway[i], y);
      FEMPINN_UNROLL for (int j = 0; j < Rule::outputs; ++j)
          hn::StoreU(y[j], d, line_at(to, i * Rule::outputs + j) + k);
    }
  }
}

template <class Rule, class Real, class From, class To>
void transform(From from, To to, Index length) {
  const hn::ScalableTag<Real> d;
  if (length >= static_cast<Index>(hn::Lanes(d))) {
    transform_vectors<Rule>(d, from, to, length);
  } else {
    transform_vectors<Rule>(hn::CappedTag<Real, 1>(), from, to, length);
  }
}

template <class Real>
void clear(PlaneLines<Real> planes, Index length) {
  const hn::ScalableTag<Real> d;
  for (Index k = 0; k < length; k += hn::Lanes(d)) {
    for (int plane = 0; plane < winograd::planes; ++plane) hn::StoreU(hn::Zero(d), d, line_at(planes, plane) + k);
  }
}

template <class Real>
void add(Real* sum, const Real* term, Index length) {
  const hn::ScalableTag<Real> d;
  const Index lanes = hn::Lanes(d);
  Index k = 0;
  for (; k + lanes <= length; k += lanes)
    hn::StoreU(hn::Add(hn::LoadU(d, sum + k), hn::LoadU(d, term + k)), d, sum + k);
  for (; k < length; ++k) sum[k] += term[k];
}

template <class Real>
ConvolutionRoutines<Real> routines() {
  return {static_cast<Index>(hn::Lanes(hn::ScalableTag<Real>())),
          multiply<Real>,
          transform<Interpolate, Real>,
          transform<Spread, Real>,
          transform<Fold, Real>,
          clear<Real>,
          add<Real>};
}

ConvolutionRoutines<float> float_routines() { return routines<float>(); }
ConvolutionRoutines<double> double_routines() { return routines<double>(); }

}  // namespace
}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(float_routines);
HWY_EXPORT(double_routines);

template <>
ConvolutionRoutines<float> convolution_routines() {
  return HWY_DYNAMIC_DISPATCH(float_routines)();
}

template <>
ConvolutionRoutines<double> convolution_routines() {
  return HWY_DYNAMIC_DISPATCH(double_routines)();
}

}  // namespace fempinn::detail::cpu
#endif
