// Elementary functions of Highway vectors, good to a few units in the last place over the whole range, with the C
// library's results at zeros, infinities and NaN. No lane depends on another.
//
// Highway reads this once for each instruction set, hence the guard that toggles.
#if defined(FEMPINN_VECTOR_MATH) == defined(HWY_TARGET_TOGGLE)
#ifdef FEMPINN_VECTOR_MATH
#undef FEMPINN_VECTOR_MATH
#else
#define FEMPINN_VECTOR_MATH
#endif

#include <hwy/highway.h>

#include <limits>
#include <numbers>
#include <type_traits>

#include <fempinn/core/portable.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
struct Format {
  using Real = hn::TFromD<hn::DFromV<V>>;
  using Limits = std::numeric_limits<Real>;
  static constexpr bool single = std::is_same_v<Real, float>;
  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr int bias = Limits::max_exponent - 1;
  /// Adding this to a small number rounds it, and leaves the whole number in the low bits.
  static constexpr double rounder = single ? 0x1.8p23 : 0x1.8p52;
  /// log 2 in two parts. The first is short, so that its product with an exponent is exact.
  static constexpr double ln2_head = single ? 0x1.62ep-1 : 0x1.62e42feep-1;
  static constexpr double ln2_tail = single ? std::numbers::ln2 - ln2_head : 0x1.a39ef35793c76p-33;
  /// Terms of the series that reach rounding error.
  static constexpr int exp_terms = single ? 7 : 13;
  static constexpr int log_terms = single ? 4 : 10;
};

template <class V>
HWY_INLINE V splat(double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<typename Format<V>::Real>(value));
}

template <class V>
HWY_INLINE auto bits_of(V x) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), x);
}

template <class V, class Bits>
HWY_INLINE V from_bits(Bits bits) {
  return hn::BitCast(hn::DFromV<V>(), bits);
}

/// NaN stays NaN, which Highway's Min and Max do not promise.
template <class V>
HWY_INLINE V clamp(V x, double low, double high) {
  x = hn::IfThenElse(hn::Lt(x, splat<V>(low)), splat<V>(low), x);
  return hn::IfThenElse(hn::Gt(x, splat<V>(high)), splat<V>(high), x);
}

template <class V>
HWY_INLINE V round_product(V x, double factor) {
  return hn::Sub(hn::MulAdd(x, splat<V>(factor), splat<V>(Format<V>::rounder)), splat<V>(Format<V>::rounder));
}

/// 2^n for a whole n among the normal exponents, or one above them, which gives infinity.
template <class V>
HWY_INLINE V two_to(V n) {
  using F = Format<V>;
  return from_bits<V>(hn::ShiftLeft<F::fraction_bits>(bits_of(hn::Add(n, splat<V>(F::rounder + F::bias)))));
}

constexpr double factorial(int k) { return k <= 1 ? 1 : k * factorial(k - 1); }

/// 1/k! + r/(k+1)! + ... up to 1/last!.
template <int k, int last, class V>
HWY_INLINE V exp_series(V r) {
  constexpr double coefficient = 1 / factorial(k);
  if constexpr (k == last) {
    return splat<V>(coefficient);
  } else {
    return hn::MulAdd(exp_series<k + 1, last>(r), r, splat<V>(coefficient));
  }
}

/// 2/(2k+1) + 2z/(2k+3) + ... up to 2/(2 last + 1).
template <int k, int last, class V>
HWY_INLINE V atanh_series(V z) {
  if constexpr (k == last) {
    return splat<V>(2.0 / (2 * k + 1));
  } else {
    return hn::MulAdd(atanh_series<k + 1, last>(z), z, splat<V>(2.0 / (2 * k + 1)));
  }
}

/// The r in x = n log 2 + r, with n whole and |r| at most half of log 2.
template <class V>
HWY_INLINE V reduce_by_ln2(V x, V& n) {
  n = round_product(x, std::numbers::log2e);
  return hn::NegMulAdd(n, splat<V>(Format<V>::ln2_tail), hn::NegMulAdd(n, splat<V>(Format<V>::ln2_head), x));
}

template <class V>
HWY_INLINE V exp(V x) {
  constexpr double beyond_range = Format<V>::single ? 110 : 750;
  V n;
  const V r = reduce_by_ln2(clamp(x, -beyond_range, beyond_range), n);
  // Two factors, so that results overflow and underflow as they should.
  const V half = round_product(n, 0.5);
  return hn::Mul(hn::Mul(exp_series<0, Format<V>::exp_terms>(r), two_to(half)), two_to(hn::Sub(n, half)));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  // Above this range the exponential is infinite, and below it lost beside 1.
  V n;
  const V r = reduce_by_ln2(clamp(hn::Neg(x), -40, (Format<V>::bias + 1) * std::numbers::ln2), n);
  return hn::Div(splat<V>(1), hn::MulAdd(exp_series<0, Format<V>::exp_terms>(r), two_to(n), splat<V>(1)));
}

/// The sigmoid for products with x, which carry a NaN by themselves. In float32 its relative error grows with -x as
/// much as rounding x would make it. The vectors go through each stage together: a processor cannot look far enough
/// ahead to overlap chains this long.
template <class V, int count>
HWY_INLINE void silu_gates(const V (&x)[count], V (&gates)[count]) {
  if constexpr (Format<V>::single) {
    V n[count], r[count];
    FEMPINN_UNROLL for (int k = 0; k < count; ++k) {
      r[k] = hn::Min(hn::Max(hn::Mul(x[k], splat<V>(-std::numbers::log2e)), splat<V>(-60)), splat<V>(128));
    }
    // With the bias, the rounded sum has the exponent of 2^n in its low bits.
    const V rounder = splat<V>(Format<V>::rounder + Format<V>::bias);
    FEMPINN_UNROLL for (int k = 0; k < count; ++k) n[k] = hn::Add(r[k], rounder);
    FEMPINN_UNROLL for (int k = 0; k < count; ++k) r[k] = hn::Sub(r[k], hn::Sub(n[k], rounder));
    // The minimax polynomial for 2^r, within 1e-7.
    constexpr double series[] = {0.0013264727, 0.009671513, 0.055507336, 0.24022242, 0.693147, 1};
    FEMPINN_UNROLL for (int term = 1; term < 6; ++term) {
      FEMPINN_UNROLL for (int k = 0; k < count; ++k) {
        gates[k] = hn::MulAdd(term == 1 ? splat<V>(series[0]) : gates[k], r[k], splat<V>(series[term]));
      }
    }
    FEMPINN_UNROLL for (int k = 0; k < count; ++k) {
      gates[k] =
          hn::MulAdd(gates[k], from_bits<V>(hn::ShiftLeft<Format<V>::fraction_bits>(bits_of(n[k]))), splat<V>(1));
    }
    FEMPINN_UNROLL for (int k = 0; k < count; ++k) gates[k] = hn::Div(splat<V>(1), gates[k]);
  } else {
    for (int k = 0; k < count; ++k) gates[k] = sigmoid(x[k]);
  }
}

/// It is computed from exp(2|x|) - 1, formed without cancellation.
template <class V>
HWY_INLINE V tanh(V x) {
  V n;
  const V twice = hn::Abs(hn::Add(x, x));
  const V r = reduce_by_ln2(hn::IfThenElse(hn::Gt(twice, splat<V>(40)), splat<V>(40), twice), n);
  const V fraction = hn::MulAdd(hn::Mul(r, r), exp_series<2, Format<V>::exp_terms>(r), r);
  const V scale = two_to(n);
  const V less_one = hn::MulAdd(scale, fraction, hn::Sub(scale, splat<V>(1)));
  return hn::CopySignToAbs(hn::Div(less_one, hn::Add(less_one, splat<V>(2))), x);
}

/// log m, for a normal and positive x = 2^n m with m between the roots of 1/2 and 2.
template <int terms, class V>
HWY_INLINE V log_of_mantissa(V x, V& n) {
  using F = Format<V>;
  const auto one = bits_of(splat<V>(1));
  const auto biased =
      hn::ShiftRight<F::fraction_bits>(hn::Add(bits_of(x), hn::Sub(one, bits_of(splat<V>(std::numbers::sqrt2 / 2)))));
  n = hn::Sub(from_bits<V>(hn::Or(biased, bits_of(splat<V>(F::rounder)))), splat<V>(F::rounder + F::bias));
  const V m = from_bits<V>(hn::Add(hn::Sub(bits_of(x), hn::ShiftLeft<F::fraction_bits>(biased)), one));
  // log(1 + f) = 2 atanh s, with s = f / (2 + f), and 2 s = f - s f.
  const V f = hn::Sub(m, splat<V>(1));
  const V s = hn::Div(f, hn::Add(m, splat<V>(1)));
  const V z = hn::Mul(s, s);
  return hn::NegMulAdd(s, hn::NegMulAdd(z, atanh_series<1, terms>(z), f), f);
}

/// The logarithm at 0, infinity and NaN, and `regular` elsewhere.
template <class V>
HWY_INLINE V log_with_limits(V x, V regular) {
  const V infinity = splat<V>(std::numeric_limits<double>::infinity());
  return hn::IfThenElse(hn::Eq(x, splat<V>(0)), hn::Neg(infinity), hn::IfThenElse(hn::Lt(x, infinity), regular, x));
}

template <class V>
HWY_INLINE V log(V x) {
  using F = Format<V>;
  const auto subnormal = hn::Lt(x, splat<V>(F::Limits::min()));
  V n;
  const V log_m = log_of_mantissa<F::log_terms>(hn::IfThenElse(subnormal, hn::Mul(x, splat<V>(0x1p60)), x), n);
  n = hn::Sub(n, hn::IfThenElseZero(subnormal, splat<V>(60)));
  const V regular = hn::MulAdd(n, splat<V>(F::ln2_head), hn::MulAdd(n, splat<V>(F::ln2_tail), log_m));
  return hn::IfThenElse(hn::Lt(x, splat<V>(0)), splat<V>(F::Limits::quiet_NaN()), log_with_limits(x, regular));
}

/// x^y for float32 values held in float64 lanes, in two halves. The exponent magnifies the logarithm's error up to a
/// hundred times, which float64 absorbs with shortened series. The first half gives log |x^y|.
template <class V>
HWY_INLINE V log_of_widened_power(V x, V y) {
  const V size = hn::Abs(x);
  V n;
  const V log_m = log_of_mantissa<5>(size, n);
  const V log_size = log_with_limits(size, hn::MulAdd(n, splat<V>(std::numbers::ln2), log_m));
  return hn::IfThenZeroElse(hn::Or(hn::Eq(y, splat<V>(0)), hn::Eq(size, splat<V>(1))), hn::Mul(y, log_size));
}

template <class V>
HWY_INLINE V widened_power(V x, V y, V log_of_power) {
  V n;
  const V r = reduce_by_ln2(clamp(log_of_power, -110, 110), n);
  const V power = hn::Mul(exp_series<0, 8>(r), two_to(n));
  if (hn::AllTrue(hn::DFromV<V>(), hn::Gt(x, splat<V>(0)))) return power;

  const V half = hn::Mul(y, splat<V>(0.5));
  const auto whole = hn::Eq(hn::Round(y), y);
  const auto odd = hn::AndNot(hn::Eq(hn::Round(half), half), whole);
  const auto finite_negative = hn::And(hn::Lt(x, splat<V>(0)), hn::IsFinite(x));
  return hn::IfThenElse(hn::AndNot(whole, finite_negative), splat<V>(Format<V>::Limits::quiet_NaN()),
                        hn::IfThenElse(odd, hn::CopySignToAbs(power, x), power));
}

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
