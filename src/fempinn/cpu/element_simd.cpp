// The element operations, with one element in each SIMD lane.
#include <algorithm>
#include <numeric>

#include <fempinn/cpu/element_kernels.hpp>
#include <fempinn/fem/hex8/special_elements.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/element_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <fempinn/cpu/element_lanes.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

/// Any element, rule and form.
template <ElementPass pass, class T>
HWY_NOINLINE void evaluate_general(const ElementLanes<T>& lanes, Index sample) {
  evaluate_elements<pass, typename ElementLanes<T>::Real>(lanes.call, sample, lanes.element, lanes);
}

template <ElementPass pass, template <class, class> class Element, class T, class... Options>
HWY_NOINLINE void evaluate_special(const ElementLanes<T>& lanes, Index sample, Options... options) {
  evaluate_special_elements<pass, Element, typename ElementLanes<T>::Real>(
      lanes.call, sample, lanes.block.original + lanes.element % element_block, lanes, options...);
}

template <ElementPass pass, class T>
HWY_INLINE void evaluate_pack(const ElementLanes<T>& lanes, Index sample) {
  // The special elements are slow to compile, and the fallback for processors without vectors does not repay that.
  if constexpr (has_special_elements(pass) && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128) {
    if (lanes.block.affine != 0 && suits_affine_element(lanes.call)) {
      return evaluate_special<pass, AffineElement>(lanes, sample, lanes.call.form.rule.kind);
    }
    if (suits_factorised_element(lanes.call)) return evaluate_special<pass, FactorisedElement>(lanes, sample);
  }
  evaluate_general<general_pass(pass)>(lanes, sample);
}

/// A pack reads a little of each row of its block, which the processor does not foresee. So each fetches its share of
/// the next block.
template <class T>
HWY_INLINE void prefetch_properties(const ElementCall<T>& call, Index element) {
  constexpr int line = 64 / sizeof(T);
  const T* share = call.properties + (element + element_block) * call.property_rows;
  for (int k = 0; k < ElementLanes<T>::lanes * call.property_rows; k += line) __builtin_prefetch(share + k);
}

template <ElementPass pass, class T>
void evaluate_pass(const ElementCall<T>& call, Index sample, Index begin, Index end) {
  for (Index first = call.assembles() ? 0 : begin; first < end; first += element_block) {
    const BlockSummary block = call.summary(first);
    if (block.reach < begin) continue;
    for (Index element = first; element < std::min(first + element_block, end); element += ElementLanes<T>::lanes) {
      if (block.original == first && first + element_block < end) prefetch_properties(call, element);
      evaluate_pack<pass, T>({call, element, begin, end, block}, sample);
    }
  }
}

void evaluate_float32(const ElementCall<float>& call, Index sample, Index begin, Index end) {
  with_pass(call.pass, [&](auto pass) { evaluate_pass<pass()>(call, sample, begin, end); });
}

void evaluate_float64(const ElementCall<double>& call, Index sample, Index begin, Index end) {
  with_pass(call.pass, [&](auto pass) { evaluate_pass<pass()>(call, sample, begin, end); });
}

}  // namespace
}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {
namespace {

HWY_EXPORT(evaluate_float32);
HWY_EXPORT(evaluate_float64);

template <class T>
void run_elements(const ElementCall<T>& call, ThreadPool& pool) {
  // Ranges overlap a little, so there are only as many as give each thread an equal share.
  constexpr Index shortest_range = 8 * element_block, values_to_clear = 1 << 16;
  const Index wanted = pool.size() / std::gcd<Index>(pool.size(), call.samples);
  const Index length = std::max(shortest_range, round_up<Index>(divide_up(call.elements, wanted), element_block));
  const Index ranges = divide_up(call.elements, length);

  if (call.assembles() && ranges > 1) {
    pool.for_ranges(call.samples * call.result_stride, values_to_clear,
                    [&](Index begin, Index end) { std::fill(call.result + begin, call.result + end, T(0)); });
  }
  pool.for_each(call.samples * ranges, [&](Index task, int) {
    const Index sample = task / ranges, begin = task % ranges * length, end = std::min(begin + length, call.elements);
    if (call.assembles() && ranges == 1)
      std::fill_n(call.result + sample * call.result_stride, call.result_stride, T(0));
    if constexpr (std::is_same_v<T, float>) {
      HWY_DYNAMIC_DISPATCH(evaluate_float32)(call, sample, begin, end);
    } else {
      HWY_DYNAMIC_DISPATCH(evaluate_float64)(call, sample, begin, end);
    }
  });
}

}  // namespace

std::unique_ptr<Kernel> tuned_element_kernel(const KernelRequest& request, ThreadPool& pool) {
  return with_real(request.output.dtype, [&](auto real) {
    const ElementCall<decltype(real)> call(request);
    return make_kernel([call, &pool](const Buffers& buffers) { run_elements(call.bound_to(buffers), pool); });
  });
}

}  // namespace fempinn::detail::cpu
#endif
