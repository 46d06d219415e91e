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

/// Where things lie, in values. The steps go in spans, whose values stay in the cache. The reserve holds the activated
/// gates [T, B, 4H], then the cells [B, H] at the end of each span, from which the backward pass finds the others.
struct LstmLayout : LstmSizes {
  LstmLayout(const KernelRequest& request, const ThreadPool& pool)
      : LstmSizes(request.attributes.as<LstmSizes>()),
        dtype(request.output.dtype),
        gate_stride(round_up<Index>(gates(), 32) + 16),
        reserve(static_cast<Index>(round_up(steps() * hidden * size_of(dtype), arena_alignment) / size_of(dtype))),
        cells(reserve + steps() * gates()),
        task_sequences(std::clamp<Index>(divide_up<Index>(batch, pool.size()), 4, 48)) {}

  Index steps() const { return length * batch; }
  Index span() const { return std::clamp<Index>(512 / batch, std::min<Index>(4, length), length); }
  Index spans() const { return divide_up(length, span()); }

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
      const auto cell_of = [&](Index step) { return h + at.cells + (step / at.span() * at.batch + first) * H; };
      multiply(Product<Real>{{buffers.input<Real>(0) + row * I, I}, W, gates, G, rows, G, I});
      if (t > 0) multiply(Product<Real>{{h + (row - at.batch) * H, H}, U, gates, G, rows, G, H, true});
      run_cell(CellForward<Real>{rows, H, weights + at.bias_offset(), t > 0 ? cell_of(t - 1) : nullptr, gates,
                                 cell_of(t), h + row * H});
    }
  });
}

/// The workspace holds the gates' gradients and the cells of one span, and the gradients of the output and the cell.
template <class Real>
class LstmBackward {
 public:
  static Index workspace_size(const LstmLayout& at) {
    return at.batch * (at.span() * (at.gate_stride + at.hidden) + 2 * at.hidden);
  }

  static void run(const LstmLayout& at, ThreadPool& pool, const Buffers& buffers) {
    LstmBackward pass(at, buffers);
    std::fill_n(pass.gradients_, at.weight_count(), Real{0});
    std::fill_n(pass.carried_, 2 * at.batch * at.hidden, Real{0});
    for (pass.end_ = at.length; pass.end_ > 0; pass.end_ = pass.begin_) {
      pass.begin_ = (pass.end_ - 1) / at.span() * at.span();
      pool.for_ranges(at.batch, at.task_sequences, [&](Index first, Index last) { pass.go_back(first, last - first); });
      pool.for_ranges(at.gates(), round_up<Index>(divide_up<Index>(at.gates(), pool.size()), 16),
                      [&](Index first, Index last) { pass.add_to_weights(first, last - first); });
    }
  }

 private:
  LstmBackward(const LstmLayout& at, const Buffers& buffers)
      : at_(at),
        buffers_(buffers),
        h_(buffers.input<Real>(2)),
        gradients_(buffers.result<Real>()),
        d_gates_(static_cast<Real*>(buffers.workspace)),
        cells_(d_gates_ + at.span() * at.batch * at.gate_stride),
        carried_(cells_ + at.span() * at.batch * at.hidden) {}

  const Real* gates_of(Index t, Index sequence) const {
    return h_ + at_.reserve + (t * at_.batch + sequence) * at_.gates();
  }
  const Real* cell_before(Index t, Index sequence) const {
    if (t > begin_) return cells_ + ((t - 1 - begin_) * at_.batch + sequence) * at_.hidden;
    return t == 0 ? nullptr : h_ + at_.cells + ((t - 1) / at_.span() * at_.batch + sequence) * at_.hidden;
  }

  void go_back(Index first, Index rows) const {
    const Index H = at_.hidden, I = at_.inputs, G = at_.gates();
    const Real* weights = buffers_.input<Real>(1);
    for (Index t = begin_; t < end_; ++t) {
      run_cell(CellUpdate<Real>{rows, H, gates_of(t, first), cell_before(t, first),
                                cells_ + ((t - begin_) * at_.batch + first) * H});
    }
    Real *d_h = carried_ + 2 * first * H, *d_cell = d_h + rows * H;
    for (Index t = end_ - 1; t >= begin_; --t) {
      const Index row = t * at_.batch + first;
      Real* own = d_gates_ + (row - begin_ * at_.batch) * at_.gate_stride;
      const MatrixView<Real> d_gates{own, at_.gate_stride};
      run_cell(CellBackward<Real>{rows, H, gates_of(t, first), cell_before(t, first), cell_before(t + 1, first),
                                  buffers_.input<Real>(3) + row * H, d_h, d_cell, own, at_.gate_stride});
      multiply(Product<Real>{d_gates, {weights, I}, gradients_ + at_.weight_count() + row * I, I, rows, I, G});
      if (t > 0) multiply(Product<Real>{d_gates, {weights + at_.recurrent_offset(), H}, d_h, H, rows, H, G});
    }
  }

  void add_to_weights(Index first, Index gates) const {
    const Index H = at_.hidden, I = at_.inputs, row = begin_ * at_.batch, rows = (end_ - begin_) * at_.batch;
    const Index without_past = begin_ == 0 ? at_.batch : 0;
    const Real one = 1;
    const MatrixView<Real> d_gates{d_gates_ + first, at_.gate_stride}, by_gate = d_gates.transposed();
    multiply(Product<Real>{
        by_gate, {buffers_.input<Real>(0) + row * I, I}, gradients_ + first * I, I, gates, I, rows, true});
    multiply(Product<Real>{by_gate.from(0, without_past),
                           {h_ + (row + without_past - at_.batch) * H, H},
                           gradients_ + at_.recurrent_offset() + first * H,
                           H,
                           gates,
                           H,
                           rows - without_past,
                           true});
    multiply(Product<Real>{
        {&one, 0, 0}, d_gates, gradients_ + at_.bias_offset() + first, at_.gates(), 1, gates, rows, true});
  }

  const LstmLayout& at_;
  const Buffers& buffers_;
  const Real* h_;
  Real *gradients_, *d_gates_, *cells_, *carried_;
  Index begin_ = 0, end_ = 0;  ///< The steps of the present span.
};

}  // namespace

std::unique_ptr<Kernel> tuned_lstm(const KernelRequest& request, ThreadPool& pool) {
  const LstmLayout at(request, pool);
  const auto run = at.dtype == DType::float32 ? lstm_forward<float> : lstm_forward<double>;
  return make_kernel([at, run, &pool](const Buffers& buffers) { run(at, pool, buffers); },
                     (at.inputs + at.hidden) * at.gate_stride * size_of(at.dtype),
                     (at.steps() * at.gates() + at.spans() * at.batch * at.hidden) * size_of(at.dtype));
}

std::unique_ptr<Kernel> tuned_lstm_backward(const KernelRequest& request, ThreadPool& pool) {
  const LstmLayout at(request, pool);
  const auto run = at.dtype == DType::float32 ? LstmBackward<float>::run : LstmBackward<double>::run;
  return make_kernel([at, run, &pool](const Buffers& buffers) { run(at, pool, buffers); },
                     LstmBackward<float>::workspace_size(at) * size_of(at.dtype));
}

}  // namespace fempinn::detail::cpu
