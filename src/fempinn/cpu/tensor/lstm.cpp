// The sequences of a batch are independent, so each thread takes some of them through all the steps. No value
// depends on which others share its task.
#include <algorithm>

#include <fempinn/cpu/tensor/block_copy.hpp>
#include <fempinn/cpu/tensor/factories.hpp>
#include <fempinn/cpu/tensor/lstm_cell.hpp>
#include <fempinn/cpu/tensor/product.hpp>
#include <fempinn/nn/lstm_operation.hpp>

namespace fempinn::detail::cpu {
namespace {

/// Where things lie, in values. The reserve holds the activated gates [T, B, 4H], then the cells [T, B, H].
struct LstmLayout : LstmSizes {
  LstmLayout(const KernelRequest& request, const ThreadPool& pool)
      : LstmSizes(request.attributes.as<LstmSizes>()),
        dtype(request.output.dtype),
        gate_stride(round_up<Index>(gates(), 32) + 16),
        reserve(static_cast<Index>(round_up(steps() * hidden * size_of(dtype), arena_alignment) / size_of(dtype))),
        cells(reserve + steps() * gates()),
        task_sequences(std::clamp<Index>(divide_up<Index>(batch, pool.size()), 4, 48)) {}

  Index steps() const { return length * batch; }

  DType dtype;
  Index gate_stride;  ///< In the workspace: never a power of two, for which rows would fight over the cache's sets.
  Index reserve, cells;
  Index task_sequences;
};

template <class Real>
void lstm_forward(const LstmLayout& at, ThreadPool& pool, const Buffers& buffers) {
  const Index H = at.hidden, I = at.inputs, G = at.gates();
  const Real* weights = buffers.input<Real>(1);
  Real* h = buffers.result<Real>();

  // W and U, transposed once for all the steps.
  auto* transposed = static_cast<Real*>(buffers.workspace);
  const MatrixView<Real> W{transposed, at.gate_stride};
  const MatrixView<Real> U = W.from(I, 0);
  const BlockCopy copy = block_copy(at.dtype, at.dtype);
  copy(weights, transposed, {I, G, 1, I, at.gate_stride});
  copy(weights + at.recurrent_offset(), transposed + I * at.gate_stride, {H, G, 1, H, at.gate_stride});

  pool.for_ranges(at.batch, at.task_sequences, [&](Index first, Index last) {
    const Index rows = last - first;
    for (Index t = 0; t < at.length; ++t) {
      const Index row = t * at.batch + first;
      Real* gates = h + at.reserve + row * G;
      Real* cell = h + at.cells + row * H;
      multiply(Product<Real>{{buffers.input<Real>(0) + row * I, I}, W, gates, G, rows, G, I});
      if (t > 0) multiply(Product<Real>{{h + (row - at.batch) * H, H}, U, gates, G, rows, G, H, true});
      run_cell(CellForward<Real>{rows, H, weights + at.bias_offset(), t > 0 ? cell - at.batch * H : nullptr, gates,
                                 cell, h + row * H});
    }
  });
}

template <class Real>
void lstm_backward(const LstmLayout& at, ThreadPool& pool, const Buffers& buffers) {
  const Index H = at.hidden, I = at.inputs, G = at.gates();
  const Real* weights = buffers.input<Real>(1);
  const Real* h = buffers.input<Real>(2);
  Real* gradients = buffers.result<Real>();
  auto* gate_gradients = static_cast<Real*>(buffers.workspace);  // [T, B, 4H]
  const MatrixView<Real> d_gates{gate_gradients, at.gate_stride};

  pool.for_ranges(at.batch, at.task_sequences, [&](Index first, Index last) {
    const Index rows = last - first;
    Real* d_h = gate_gradients + at.steps() * at.gate_stride + 2 * first * H;
    Real* d_cell = d_h + rows * H;
    std::fill_n(d_h, 2 * rows * H, Real{0});
    for (Index t = at.length - 1; t >= 0; --t) {
      const Index row = t * at.batch + first;
      const Real* cell = h + at.cells + row * H;
      run_cell(CellBackward<Real>{rows, H, h + at.reserve + row * G, t > 0 ? cell - at.batch * H : nullptr, cell,
                                  buffers.input<Real>(3) + row * H, d_h, d_cell, gate_gradients + row * at.gate_stride,
                                  at.gate_stride});
      multiply(
          Product<Real>{d_gates.from(row, 0), {weights, I}, gradients + at.weight_count() + row * I, I, rows, I, G});
      if (t > 0)
        multiply(Product<Real>{d_gates.from(row, 0), {weights + at.recurrent_offset(), H}, d_h, H, rows, H, G});
    }
  });

  pool.for_ranges(G, round_up<Index>(divide_up<Index>(G, pool.size()), 16), [&](Index first, Index last) {
    const Index gates = last - first;
    const Real one = 1;
    const MatrixView<Real> by_gate = d_gates.from(0, first).transposed();
    Real* d_U = gradients + at.recurrent_offset() + first * H;
    std::fill_n(d_U, gates * H, Real{0});
    multiply(Product<Real>{by_gate, {buffers.input<Real>(0), I}, gradients + first * I, I, gates, I, at.steps()});
    multiply(Product<Real>{by_gate.from(0, at.batch), {h, H}, d_U, H, gates, H, at.steps() - at.batch, true});
    multiply(Product<Real>{
        {&one, 0, 0}, d_gates.from(0, first), gradients + at.bias_offset() + first, G, 1, gates, at.steps()});
  });
}

}  // namespace

std::unique_ptr<Kernel> tuned_lstm(const KernelRequest& request, ThreadPool& pool) {
  const LstmLayout at(request, pool);
  const auto run = at.dtype == DType::float32 ? lstm_forward<float> : lstm_forward<double>;
  return make_kernel([at, run, &pool](const Buffers& buffers) { run(at, pool, buffers); },
                     (at.inputs + at.hidden) * at.gate_stride * size_of(at.dtype),
                     at.steps() * (at.gates() + at.hidden) * size_of(at.dtype));
}

std::unique_ptr<Kernel> tuned_lstm_backward(const KernelRequest& request, ThreadPool& pool) {
  const LstmLayout at(request, pool);
  const auto run = at.dtype == DType::float32 ? lstm_backward<float> : lstm_backward<double>;
  return make_kernel([at, run, &pool](const Buffers& buffers) { run(at, pool, buffers); },
                     (at.steps() * at.gate_stride + 2 * at.batch * at.hidden) * size_of(at.dtype));
}

}  // namespace fempinn::detail::cpu
