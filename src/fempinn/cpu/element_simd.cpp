// The element operations, with one element in each SIMD lane.
#include <algorithm>
#include <numeric>

#include <fempinn/cpu/element_kernels.hpp>
#include <fempinn/cpu/element_lanes.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/element_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

/// The compiler's own vectors, which have the operators that the portable element is written in.
constexpr int pack_bytes = std::clamp(HWY_MAX_BYTES, 16, 64);
using FloatPack = float __attribute__((vector_size(pack_bytes)));
using DoublePack = double __attribute__((vector_size(pack_bytes)));

template <ElementPass pass, class T>
HWY_NOINLINE void evaluate_pass(const ElementCall<T>& call, Index sample, Index begin, Index end) {
  using Real = std::conditional_t<std::is_same_v<T, float>, FloatPack, DoublePack>;
  using Lanes = ElementLanes<Real, T>;
  for (Index element = call.assembles() ? 0 : begin; element < end; element += Lanes::lanes) {
    const Lanes lanes{call, element, begin, end};
    if (element >= begin || lanes.reach() >= begin) {
      evaluate_elements<pass, Real>(call, sample, element, lanes);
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

  if (call.assembles()) {
    pool.for_ranges(call.samples * call.result_stride, values_to_clear,
                    [&](Index begin, Index end) { std::fill(call.result + begin, call.result + end, T(0)); });
  }
  pool.for_each(call.samples * ranges, [&](Index task, int) {
    const Index sample = task / ranges, begin = task % ranges * length, end = std::min(begin + length, call.elements);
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
