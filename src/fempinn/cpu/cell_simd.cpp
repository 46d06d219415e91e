// The element operations on tabulated cells, with one element in each SIMD lane.
#include <algorithm>

#include <fempinn/cpu/element_kernels.hpp>
#include <fempinn/fem/tabulated/cell_element.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/cell_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <fempinn/cpu/node_lanes.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {

template <class T>
struct CellLanes {
  static constexpr int lanes = NodeLanes<T>::lanes;
  using Real = typename NodeLanes<T>::Real;

  const std::int32_t* nodes;
  const std::int32_t* elements;
  int live;
  bool has_last_node;

  CellLanes(const CellCall<T>& call, Index slot)
      : nodes(call.connectivity + table_column(slot, call.connectivity_rows())),
        elements(nodes + call.cell_nodes * element_block),
        live(static_cast<int>(std::min<Index>(lanes, call.elements - slot))),
        has_last_node(elements[element_block - slot % element_block] + 1 == call.nodes) {}

  template <int width>
  SmallVector<Real, width> read_node(const T* field, int corner) const {
    SmallVector<Real, width> values;
    NodeLanes<T>::gather(field, nodes + corner * element_block, has_last_node, values);
    return values;
  }

  template <int width>
  SmallVector<Real, width> read_element(const T* field, Index stride) const {
    SmallVector<Real, width> values{};
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) reinterpret_cast<T*>(&values[k])[lane] = field[elements[lane] * stride + k];
    }
    return values;
  }

  template <int width>
  void write_element(T* field, Index stride, const SmallVector<Real, width>& values) const {
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) field[elements[lane] * stride + k] = values[k][lane];
    }
  }

  template <int width>
  void add_to_node(T* field, int corner, const SmallVector<Real, width>& values) const {
    const std::int32_t* row = nodes + corner * element_block;
    for (int lane = 0, count = live; lane < count; ++lane) {
      T* sum = field + Index{row[lane]} * width;
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) sum[k] += values[k][lane];
    }
  }
};

namespace {

template <CellPass pass, class T>
HWY_NOINLINE void evaluate_chunk(const CellCall<T>& call, Index sample, Index chunk) {
  const Index end = std::min((chunk + 1) * CellLayout::chunk, call.elements);
  for (Index slot = chunk * CellLayout::chunk; slot < end; slot += CellLanes<T>::lanes) {
    evaluate_cells<pass, typename CellLanes<T>::Real>(call, sample, slot, CellLanes<T>(call, slot));
  }
}

void evaluate_float32(const CellCall<float>& call, Index sample, Index chunk) {
  with_cell_pass(call, [&](auto pass) { evaluate_chunk<pass()>(call, sample, chunk); });
}

void evaluate_float64(const CellCall<double>& call, Index sample, Index chunk) {
  with_cell_pass(call, [&](auto pass) { evaluate_chunk<pass()>(call, sample, chunk); });
}

}  // namespace
}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {
namespace {

HWY_EXPORT(evaluate_float32);
HWY_EXPORT(evaluate_float64);

/// The chunks of a round share no node, so each node's sum has the same order on any number of threads.
template <class T>
void run_cells(const CellCall<T>& call, ThreadPool& pool) {
  constexpr Index values_to_clear = 1 << 16;
  const std::int32_t* starts = call.incidence + call.rounds_offset();
  const std::int32_t* chunks = starts + call.chunks() + 1;
  const bool assembles = call.assembled_width() > 0;
  if (assembles) {
    pool.for_ranges(call.samples * call.result_stride, values_to_clear,
                    [&](Index begin, Index end) { std::fill(call.result + begin, call.result + end, T(0)); });
  }
  for (Index first = 0, count = 0; first < call.chunks(); first += count) {
    count = assembles ? *++starts - first : call.chunks();
    pool.for_each(call.samples * count, [&](Index task, int) {
      if constexpr (std::is_same_v<T, float>) {
        HWY_DYNAMIC_DISPATCH(evaluate_float32)(call, task / count, chunks[first + task % count]);
      } else {
        HWY_DYNAMIC_DISPATCH(evaluate_float64)(call, task / count, chunks[first + task % count]);
      }
    });
  }
}

}  // namespace

std::unique_ptr<Kernel> tuned_cell_kernel(const KernelRequest& request, ThreadPool& pool) {
  return with_real(request.output.dtype, [&](auto real) {
    const CellCall<decltype(real)> call(request);
    return make_kernel([call, &pool](const Buffers& buffers) { run_cells(call.bound_to(buffers), pool); });
  });
}

}  // namespace fempinn::detail::cpu
#endif
