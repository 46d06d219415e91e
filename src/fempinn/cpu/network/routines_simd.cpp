// Winograd's transforms, and the activation.
#include <algorithm>

#include <fempinn/core/portable.hpp>
#include <fempinn/cpu/network/routines.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/network/routines_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <fempinn/cpu/tensor/vector_math.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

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
HWY_INLINE Real* line_at(Stack<Real> planes, int line) {
  return planes.at(line);
}

/// The length is at least one vector. The last vector overlaps the one before it.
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
void clear(Stack<Real> planes, Index length) {
  const hn::ScalableTag<Real> d;
  for (Index k = 0; k < length; k += hn::Lanes(d)) {
    for (int plane = 0; plane < winograd::planes; ++plane) hn::StoreU(hn::Zero(d), d, line_at(planes, plane) + k);
  }
}

/// One vector of one tile, along one axis.
template <class Rule, class Real>
HWY_INLINE void transform_tile(Stack<const Real> from, Stack<Real> to) {
  const hn::ScalableTag<Real> d;
  hn::Vec<decltype(d)> x[Rule::inputs], y[Rule::outputs];
  FEMPINN_UNROLL for (int i = 0; i < Rule::inputs; ++i) x[i] = hn::LoadU(d, from.at(i));
  Rule::apply(d, x, y);
  FEMPINN_UNROLL for (int i = 0; i < Rule::outputs; ++i) hn::StoreU(y[i], d, to.at(i));
}

template <class Real>
void interpolate_tiles(const Real* plane, const std::int32_t* starts, Index channels, Stack<Real> slices, Index tiles) {
  constexpr Index block = channel_block<Real>;
  for (Index channel = 0; channel < channels; channel += hn::Lanes(hn::ScalableTag<Real>())) {
    const Stack<Real> first = slices + (channel / block * tiles * block + channel % block);
    for (Index t = 0; t < tiles; ++t) {
      transform_tile<Interpolate, Real>({plane + starts[t] + channel, channels}, first + t * block);
    }
  }
}

template <class Real>
void spread_tiles(const Real* plane, Stack<Real> slices, Index tiles, Index columns) {
  for (Index column = 0; column < columns; column += hn::Lanes(hn::ScalableTag<Real>())) {
    for (Index at = 0; at < tiles * columns; at += columns) {
      transform_tile<Spread, Real>({plane + winograd::tile * at + column, columns}, slices + (at + column));
    }
  }
}

template <class Real>
void fold_tiles(Stack<Real> slices, Real* plane, Index tiles, Index columns) {
  for (Index column = 0; column < columns; column += hn::Lanes(hn::ScalableTag<Real>())) {
    for (Index at = 0; at < tiles * columns; at += columns) {
      transform_tile<Fold, Real>({slices.first + at + column, slices.step},
                                 {plane + winograd::tile * at + column, columns});
    }
  }
}

enum class Update { add, activate, scale_by_slope };

template <Update update, int count, class Real>
HWY_INLINE void update_vectors(Real* target, const Real* source) {
  const hn::ScalableTag<Real> d;
  const Index lanes = hn::Lanes(d);
  hn::Vec<decltype(d)> x[count], gates[count];
  FEMPINN_UNROLL for (int k = 0; k < count; ++k) x[k] = hn::LoadU(d, source + k * lanes);
  if constexpr (update != Update::add) math::silu_gates(x, gates);
  FEMPINN_UNROLL for (int k = 0; k < count; ++k, target += lanes) {
    if constexpr (update == Update::add) {
      hn::StoreU(hn::Add(hn::LoadU(d, target), x[k]), d, target);
    } else if constexpr (update == Update::activate) {
      hn::StoreU(hn::Mul(x[k], gates[k]), d, target);
    } else {
      const auto slope = hn::MulAdd(hn::Mul(x[k], gates[k]), hn::Sub(hn::Set(d, 1), gates[k]), gates[k]);
      hn::StoreU(hn::Mul(hn::LoadU(d, target), slope), d, target);
    }
  }
}

template <Update update, class Real>
void update_values(Real* target, const Real* source, Index length) {
  const Index lanes = hn::Lanes(hn::ScalableTag<Real>());
  Index k = 0;
  if constexpr (std::is_same_v<Real, float>) {
    for (; k + 4 * lanes <= length; k += 4 * lanes) update_vectors<update, 4>(target + k, source + k);
  }
  for (; k + lanes <= length; k += lanes) update_vectors<update, 1>(target + k, source + k);
  if (k == length) return;
  if constexpr (update == Update::add) {
    for (; k < length; ++k) target[k] += source[k];
  } else {
    Real last_target[channel_block<Real>]{}, last_source[channel_block<Real>]{};
    std::copy(target + k, target + length, last_target);
    std::copy(source + k, source + length, last_source);
    update_vectors<update, 1>(last_target, last_source);
    std::copy_n(last_target, length - k, target + k);
  }
}

template <class Real>
ConvolutionRoutines<Real> routines() {
  return {.lanes = static_cast<Index>(hn::Lanes(hn::ScalableTag<Real>())),
          .multiply = product_routines<Real>(),
          .interpolate_lines = transform<Interpolate, Real>,
          .spread_lines = transform<Spread, Real>,
          .fold_lines = transform<Fold, Real>,
          .clear = clear<Real>,
          .interpolate_tiles = interpolate_tiles<Real>,
          .spread_tiles = spread_tiles<Real>,
          .fold_tiles = fold_tiles<Real>,
          .add = update_values<Update::add, Real>,
          .activate = update_values<Update::activate, Real>,
          .scale_by_slope = update_values<Update::scale_by_slope, Real>};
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
