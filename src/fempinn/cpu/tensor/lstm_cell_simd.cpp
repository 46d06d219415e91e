#include <fempinn/cpu/tensor/lstm_cell.hpp>

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/tensor/lstm_cell_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

#include <fempinn/cpu/tensor/vector_math.hpp>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::ScalableTag<Real>;

/// A vector of which only `count` values may exist in memory.
template <class Real>
HWY_INLINE hn::Vec<Tag<Real>> load(const Real* values, Index count) {
  const Tag<Real> d;
  if (HWY_LIKELY(count >= static_cast<Index>(hn::Lanes(d)))) return hn::LoadU(d, values);
  HWY_ALIGN Real padded[hn::MaxLanes(d)] = {};
  std::memcpy(padded, values, count * sizeof(Real));
  return hn::Load(d, padded);
}

template <class Real>
HWY_INLINE void store(hn::Vec<Tag<Real>> vector, Real* values, Index count) {
  const Tag<Real> d;
  if (HWY_LIKELY(count >= static_cast<Index>(hn::Lanes(d)))) return hn::StoreU(vector, d, values);
  HWY_ALIGN Real padded[hn::MaxLanes(d)];
  hn::Store(vector, d, padded);
  std::memcpy(values, padded, count * sizeof(Real));
}

template <bool is_tanh, class Real>
HWY_NOINLINE void activate(const Real* values, const Real* bias, Real* results, Index count) {
  const Tag<Real> d;
  for (Index j = 0; j < count; j += hn::Lanes(d)) {
    auto x = load(values + j, count - j);
    if (bias) x = hn::Add(x, load(bias + j, count - j));
    store(is_tanh ? math::tanh(x) : math::sigmoid(x), results + j, count - j);
  }
}

template <class Real>
void cell_update(const CellUpdate<Real>& step) {
  const Tag<Real> d;
  const Index H = step.hidden;
  for (Index row = 0; row < step.rows; ++row) {
    const Real* gates = step.gates + row * 4 * H;
    for (Index j = 0; j < H; j += hn::Lanes(d)) {
      const Index n = H - j;
      const auto kept =
          step.previous_cell ? hn::Mul(load(gates + H + j, n), load(step.previous_cell + row * H + j, n)) : hn::Zero(d);
      store(hn::MulAdd(load(gates + j, n), load(gates + 2 * H + j, n), kept), step.cell + row * H + j, n);
    }
  }
}

/// The work is split into short loops, so that the long chains of several vectors overlap.
template <class Real>
void cell_forward(const CellForward<Real>& step) {
  const Tag<Real> d;
  const Index H = step.hidden;
  for (Index row = 0; row < step.rows; ++row) {
    Real* gates = step.gates + row * 4 * H;
    activate<false>(gates, step.bias, gates, 2 * H);
    activate<true>(gates + 2 * H, step.bias + 2 * H, gates + 2 * H, H);
    activate<false>(gates + 3 * H, step.bias + 3 * H, gates + 3 * H, H);
  }
  cell_update(CellUpdate<Real>{step.rows, H, step.gates, step.previous_cell, step.cell});
  activate<true, Real>(step.cell, nullptr, step.output, step.rows * H);
  for (Index row = 0; row < step.rows; ++row) {
    for (Index j = 0; j < H; j += hn::Lanes(d)) {
      Real* output = step.output + row * H + j;
      store(hn::Mul(load(output, H - j), load(step.gates + (4 * row + 3) * H + j, H - j)), output, H - j);
    }
  }
}

/// The slopes of the activations, from their values.
template <class V>
HWY_INLINE V sigmoid_slope(V y) {
  return hn::NegMulAdd(y, y, y);
}

template <class V>
HWY_INLINE V tanh_slope(V y) {
  return hn::NegMulAdd(y, y, math::splat<V>(1));
}

template <class Real>
void cell_backward(const CellBackward<Real>& step) {
  const Tag<Real> d;
  const Index H = step.hidden;
  for (Index row = 0; row < step.rows; ++row) {
    const Real* gates = step.gates + row * 4 * H;
    Real* gradients = step.gate_gradients + row * step.gate_gradient_stride;
    // tanh(cell) is kept where the output gate's gradient will go.
    Real* squashed_cell = gradients + 3 * H;
    activate<true, Real>(step.cell + row * H, nullptr, squashed_cell, H);
    for (Index j = 0; j < H; j += hn::Lanes(d)) {
      const Index n = H - j;
      const Index at = row * H + j;
      const auto i = load(gates + j, n);
      const auto f = load(gates + H + j, n);
      const auto g = load(gates + 2 * H + j, n);
      const auto o = load(gates + 3 * H + j, n);
      const auto squashed = load(squashed_cell + j, n);
      const auto previous = step.previous_cell ? load(step.previous_cell + at, n) : hn::Zero(d);
      const auto dh = hn::Add(load(step.output_gradient + at, n), load(step.recurrent_gradient + at, n));
      const auto dc = hn::MulAdd(hn::Mul(dh, o), tanh_slope(squashed), load(step.cell_gradient + at, n));
      store(hn::Mul(hn::Mul(dc, g), sigmoid_slope(i)), gradients + j, n);
      store(hn::Mul(hn::Mul(dc, previous), sigmoid_slope(f)), gradients + H + j, n);
      store(hn::Mul(hn::Mul(dc, i), tanh_slope(g)), gradients + 2 * H + j, n);
      store(hn::Mul(hn::Mul(dh, squashed), sigmoid_slope(o)), gradients + 3 * H + j, n);
      store(hn::Mul(dc, f), step.cell_gradient + at, n);
    }
  }
}

}  // namespace

void cell_forward_float32(const CellForward<float>& step) { cell_forward(step); }
void cell_forward_float64(const CellForward<double>& step) { cell_forward(step); }
void cell_update_float32(const CellUpdate<float>& step) { cell_update(step); }
void cell_update_float64(const CellUpdate<double>& step) { cell_update(step); }
void cell_backward_float32(const CellBackward<float>& step) { cell_backward(step); }
void cell_backward_float64(const CellBackward<double>& step) { cell_backward(step); }

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(cell_forward_float32);
HWY_EXPORT(cell_forward_float64);
HWY_EXPORT(cell_update_float32);
HWY_EXPORT(cell_update_float64);
HWY_EXPORT(cell_backward_float32);
HWY_EXPORT(cell_backward_float64);

void run_cell(const CellForward<float>& step) { HWY_DYNAMIC_DISPATCH(cell_forward_float32)(step); }
void run_cell(const CellForward<double>& step) { HWY_DYNAMIC_DISPATCH(cell_forward_float64)(step); }
void run_cell(const CellUpdate<float>& step) { HWY_DYNAMIC_DISPATCH(cell_update_float32)(step); }
void run_cell(const CellUpdate<double>& step) { HWY_DYNAMIC_DISPATCH(cell_update_float64)(step); }
void run_cell(const CellBackward<float>& step) { HWY_DYNAMIC_DISPATCH(cell_backward_float32)(step); }
void run_cell(const CellBackward<double>& step) { HWY_DYNAMIC_DISPATCH(cell_backward_float64)(step); }

}  // namespace fempinn::detail::cpu
#endif
