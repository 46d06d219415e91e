#include <fempinn/cpu/tensor/spans.hpp>

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/tensor/spans_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/cpu/tensor/vector_math.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::CappedTag<Real, granule_bytes / sizeof(Real)>;

/// Highway's portable targets turn an infinity into the largest float32 when they narrow it.
constexpr bool narrows_exactly = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <Opcode opcode, class V>
HWY_INLINE V apply(V a, V b, V c) {
  // clang-format off
  if constexpr (opcode == Opcode::negate)        return hn::Neg(a);
  else if constexpr (opcode == Opcode::abs)      return hn::Abs(a);
  else if constexpr (opcode == Opcode::sqrt)     return hn::Sqrt(a);
  else if constexpr (opcode == Opcode::exp)      return math::exp(a);
  else if constexpr (opcode == Opcode::log)      return math::log(a);
  else if constexpr (opcode == Opcode::tanh)     return math::tanh(a);
  else if constexpr (opcode == Opcode::sigmoid)  return math::sigmoid(a);
  else if constexpr (opcode == Opcode::add)      return hn::Add(a, b);
  else if constexpr (opcode == Opcode::subtract) return hn::Sub(a, b);
  else if constexpr (opcode == Opcode::multiply) return hn::Mul(a, b);
  else if constexpr (opcode == Opcode::divide)   return hn::Div(a, b);
  else if constexpr (opcode == Opcode::maximum)  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  else if constexpr (opcode == Opcode::minimum)  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
  else if constexpr (opcode == Opcode::less)     return hn::IfThenElseZero(hn::Lt(a, b), math::splat<V>(1));
  else if constexpr (opcode == Opcode::equal)    return hn::IfThenElseZero(hn::Eq(a, b), math::splat<V>(1));
  else if constexpr (opcode == Opcode::select)   return hn::IfThenElse(hn::Eq(a, math::splat<V>(0)), c, b);
  else                                           return a;
  // clang-format on
}

template <class D, class Real>
HWY_INLINE hn::Vec<D> load_widened(D d, const Real* values) {
  if constexpr (std::is_same_v<Real, double>) {
    return hn::LoadU(d, values);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Real, D>(), values));
  }
}

template <Opcode opcode, class Real>
HWY_INLINE void map_vectors(const Real* a, const Real* b, const Real* c, Real* result, Index count, unsigned uniform) {
  const Tag<Real> d;
  auto x = hn::Set(d, *a);
  auto y = hn::Set(d, *b);
  auto z = hn::Set(d, *c);
  for (Index i = 0; i < count; i += hn::Lanes(d)) {
    if (!(uniform & 1)) x = hn::LoadU(d, a + i);
    if (arity(opcode) > 1 && !(uniform & 2)) y = hn::LoadU(d, b + i);
    if (arity(opcode) > 2 && !(uniform & 4)) z = hn::LoadU(d, c + i);
    hn::StoreU(apply<opcode>(x, y, z), d, result + i);
  }
}

/// For opcodes that take less time than a turn of the loop above.
template <Opcode opcode, unsigned uniform, class Real>
HWY_INLINE void map_unrolled(const Real* a, const Real* b, Real* result, Index count) {
  const Tag<Real> d;
  const auto single = hn::Set(d, uniform == 1 ? *a : *b);
#pragma GCC unroll 4
  for (Index i = 0; i < count; i += hn::Lanes(d)) {
    const auto x = uniform == 1 ? single : hn::LoadU(d, a + i);
    const auto y = uniform == 2 ? single : hn::LoadU(d, b + i);
    hn::StoreU(apply<opcode>(x, y, y), d, result + i);
  }
}

/// The power takes two loops, since a processor cannot overlap the turns of one that long.
[[maybe_unused]] HWY_INLINE void map_widened_power(const float* a, const float* b, float* result, Index count,
                                                   unsigned uniform) {
  const Tag<double> d;
  const hn::Rebind<float, Tag<double>> narrow;
  constexpr Index piece = 256;
  HWY_ALIGN double logarithms[piece];
  auto x = hn::Set(d, *a);
  auto y = hn::Set(d, *b);
  for (Index first = 0; first < count; first += piece) {
    const Index last = std::min(count, first + piece);
    for (Index i = first; i < last; i += hn::Lanes(d)) {
      if (!(uniform & 1)) x = load_widened(d, a + i);
      if (!(uniform & 2)) y = load_widened(d, b + i);
      hn::Store(math::log_of_widened_power(x, y), d, logarithms + (i - first));
    }
    for (Index i = first; i < last; i += hn::Lanes(d)) {
      if (!(uniform & 1)) x = load_widened(d, a + i);
      if (!(uniform & 2)) y = load_widened(d, b + i);
      const auto power = math::widened_power(x, y, hn::Load(d, logarithms + (i - first)));
      hn::StoreU(hn::DemoteTo(narrow, power), narrow, result + i);
    }
  }
}

template <Opcode opcode, class Real>
void map_span(const void* first, const void* second, const void* third, void* target, Index count, unsigned uniform) {
  const auto* a = static_cast<const Real*>(first);
  const auto* b = static_cast<const Real*>(second);
  auto* result = static_cast<Real*>(target);
  if constexpr (opcode == Opcode::power && std::is_same_v<Real, float> && narrows_exactly) {
    map_widened_power(a, b, result, count, uniform);
  } else if constexpr (opcode == Opcode::power || opcode == Opcode::sin || opcode == Opcode::cos) {
    // These need more than a lane's precision inside, which the C library has.
    for (Index i = 0; i < count; ++i)
      result[i] = evaluate<Real>(opcode, a[uniform & 1 ? 0 : i], b[uniform & 2 ? 0 : i], 0);
  } else {
    if constexpr (opcode == Opcode::add || opcode == Opcode::subtract || opcode == Opcode::multiply) {
      if (uniform == 0) return map_unrolled<opcode, 0>(a, b, result, count);
      if (uniform == 1) return map_unrolled<opcode, 1>(a, b, result, count);
      if (uniform == 2) return map_unrolled<opcode, 2>(a, b, result, count);
    }
    map_vectors<opcode>(a, b, static_cast<const Real*>(third), result, count, uniform);
  }
}

template <Opcode opcode, class V>
HWY_INLINE V combine(V total, V value) {
  return apply<opcode>(total, value, value);
}

template <Opcode opcode, class Real>
void reduce_each(const void* source, Index count, double* totals) {
  const Tag<double> d;
  const auto* values = static_cast<const Real*>(source);
  const Index lanes = hn::Lanes(d);
  Index i = 0;
#pragma GCC unroll 2
  for (; i <= count - lanes; i += lanes) {
    hn::StoreU(combine<opcode>(hn::LoadU(d, totals + i), load_widened(d, values + i)), d, totals + i);
  }
  for (; i < count; ++i) totals[i] = evaluate<double>(opcode, totals[i], values[i], 0);
}

/// Reduces a whole number of vectors, at least one.
template <Opcode opcode, class Real>
HWY_INLINE Real reduce_vectors(const Real* values, Index count) {
  const Tag<Real> d;
  const Index lanes = hn::Lanes(d);
  auto total = hn::LoadU(d, values);
  Index i = lanes;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    const auto low = combine<opcode>(hn::LoadU(d, values + i), hn::LoadU(d, values + i + lanes));
    const auto high = combine<opcode>(hn::LoadU(d, values + i + 2 * lanes), hn::LoadU(d, values + i + 3 * lanes));
    total = combine<opcode>(total, combine<opcode>(low, high));
  }
  for (; i < count; i += lanes) total = combine<opcode>(total, hn::LoadU(d, values + i));
  if constexpr (opcode == Opcode::add) {
    return hn::GetLane(hn::SumOfLanes(d, total));
  } else {
    return hn::AllFalse(d, hn::IsNaN(total)) ? hn::GetLane(hn::MaxOfLanes(d, total)) : NAN;
  }
}

template <Opcode opcode, class Real>
void reduce_rows(const void* source, Index rows, Index width, double* totals) {
  const auto* values = static_cast<const Real*>(source);
  const Index whole = width - width % static_cast<Index>(hn::Lanes(Tag<Real>()));
  for (Index row = 0; row < rows; ++row, values += width) {
    double total = totals[row];
    if (whole > 0) total = evaluate<double>(opcode, total, reduce_vectors<opcode>(values, whole), 0);
    for (Index i = whole; i < width; ++i) total = evaluate<double>(opcode, total, values[i], 0);
    totals[row] = total;
  }
}

template <class Real, int... opcodes>
constexpr SpanFunctions make_span_functions(std::integer_sequence<int, opcodes...>) {
  return {{map_span<static_cast<Opcode>(opcodes), Real>...},
          {reduce_each<Opcode::add, Real>, reduce_rows<Opcode::add, Real>},
          {reduce_each<Opcode::maximum, Real>, reduce_rows<Opcode::maximum, Real>}};
}

}  // namespace

const SpanFunctions* target_span_functions(DType dtype) {
  static constexpr auto singles = make_span_functions<float>(std::make_integer_sequence<int, opcode_count>());
  static constexpr auto doubles = make_span_functions<double>(std::make_integer_sequence<int, opcode_count>());
  return dtype == DType::float32 ? &singles : &doubles;
}

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(target_span_functions);

const SpanFunctions& span_functions(DType dtype) { return *HWY_DYNAMIC_DISPATCH(target_span_functions)(dtype); }

}  // namespace fempinn::detail::cpu
#endif
