// The LSTM as its equations read, in float64. The backward kernel runs the sequence again, and so needs no reserve.
#include <algorithm>
#include <cmath>

#include <fempinn/cpu/tensor/any_value.hpp>
#include <fempinn/cpu/tensor/factories.hpp>
#include <fempinn/nn/lstm_operation.hpp>

namespace fempinn::detail::cpu {
namespace {

/// One sequence of the batch at a time, in the workspace.
class PlainLstm {
 public:
  PlainLstm(const LstmSizes& sizes, DType dtype, const Buffers& buffers)
      : n_(sizes), dtype_(dtype), buffers_(buffers), memory_(static_cast<double*>(buffers.workspace)) {}

  static std::size_t workspace_bytes(const LstmSizes& n) {
    return ((n.length + 2) * part_count * n.hidden + n.weight_count()) * sizeof(double);
  }

  void forward() {
    for (Index b = 0; b < n_.batch; ++b) {
      run_sequence(b);
      for (Index t = 0; t < n_.length; ++t) {
        for (Index j = 0; j < n_.hidden; ++j) store((t * n_.batch + b) * n_.hidden + j, state(t, h)[j]);
      }
    }
  }

  void backward() {
    double* d_weights = state(n_.length + 1, i);
    std::fill_n(d_weights, n_.weight_count(), 0.0);
    for (Index b = 0; b < n_.batch; ++b) {
      run_sequence(b);
      std::fill_n(gradient(i), part_count * n_.hidden, 0.0);
      for (Index t = n_.length - 1; t >= 0; --t) {
        differentiate_cell(t, t * n_.batch + b);
        differentiate_products(t, t * n_.batch + b, d_weights);
      }
    }
    for (Index k = 0; k < n_.weight_count(); ++k) store(k, d_weights[k]);
  }

 private:
  enum Part { i, f, g, o, c, h, part_count };

  /// Step -1 is the zeros that a sequence starts from.
  double* state(Index t, Part part) const { return memory_ + ((t + 1) * part_count + part) * n_.hidden; }
  double* gradient(Part part) const { return state(n_.length, part); }
  double input(int position, Index at) const { return load_value(buffers_.inputs[position], dtype_, at); }
  void store(Index at, double value) const { store_value(buffers_.output, dtype_, at, value); }
  Index W(Index gate, Index k) const { return gate * n_.inputs + k; }
  Index U(Index gate, Index k) const { return n_.recurrent_offset() + gate * n_.hidden + k; }

  void run_sequence(Index b) {
    std::fill_n(state(-1, i), part_count * n_.hidden, 0.0);
    for (Index t = 0; t < n_.length; ++t) {
      for (Index gate = 0; gate < n_.gates(); ++gate) {
        double sum = input(1, n_.bias_offset() + gate);
        for (Index k = 0; k < n_.inputs; ++k)
          sum += input(1, W(gate, k)) * input(0, (t * n_.batch + b) * n_.inputs + k);
        for (Index k = 0; k < n_.hidden; ++k) sum += input(1, U(gate, k)) * state(t - 1, h)[k];
        state(t, i)[gate] = gate / n_.hidden == g ? std::tanh(sum) : 1 / (1 + std::exp(-sum));
      }
      for (Index j = 0; j < n_.hidden; ++j) {
        state(t, c)[j] = state(t, f)[j] * state(t - 1, c)[j] + state(t, i)[j] * state(t, g)[j];
        state(t, h)[j] = state(t, o)[j] * std::tanh(state(t, c)[j]);
      }
    }
  }

  void differentiate_cell(Index t, Index row) {
    for (Index j = 0; j < n_.hidden; ++j) {
      const auto now = [&](Part part) { return state(t, part)[j]; };
      const double squashed = std::tanh(now(c));
      const double dh = gradient(h)[j] + input(3, row * n_.hidden + j);
      const double dc = gradient(c)[j] + dh * now(o) * (1 - squashed * squashed);
      gradient(i)[j] = dc * now(g) * now(i) * (1 - now(i));
      gradient(f)[j] = dc * state(t - 1, c)[j] * now(f) * (1 - now(f));
      gradient(g)[j] = dc * now(i) * (1 - now(g) * now(g));
      gradient(o)[j] = dh * squashed * now(o) * (1 - now(o));
      gradient(c)[j] = dc * now(f);
    }
  }

  void differentiate_products(Index t, Index row, double* d_weights) {
    const double* d_gates = gradient(i);
    for (Index gate = 0; gate < n_.gates(); ++gate) d_weights[n_.bias_offset() + gate] += d_gates[gate];
    for (Index k = 0; k < n_.inputs; ++k) {
      double dx = 0;
      for (Index gate = 0; gate < n_.gates(); ++gate) {
        dx += d_gates[gate] * input(1, W(gate, k));
        d_weights[W(gate, k)] += d_gates[gate] * input(0, row * n_.inputs + k);
      }
      store(n_.weight_count() + row * n_.inputs + k, dx);
    }
    for (Index k = 0; k < n_.hidden; ++k) {
      gradient(h)[k] = 0;
      for (Index gate = 0; gate < n_.gates(); ++gate) {
        gradient(h)[k] += d_gates[gate] * input(1, U(gate, k));
        d_weights[U(gate, k)] += d_gates[gate] * state(t - 1, h)[k];
      }
    }
  }

  LstmSizes n_;
  DType dtype_;
  const Buffers& buffers_;
  double* memory_;
};

std::unique_ptr<Kernel> plain_lstm_kernel(const KernelRequest& request, void (PlainLstm::*pass)()) {
  const auto sizes = request.attributes.as<LstmSizes>();
  return make_kernel([sizes, pass, dtype = request.output.dtype](
                         const Buffers& buffers) { (PlainLstm(sizes, dtype, buffers).*pass)(); },
                     PlainLstm::workspace_bytes(sizes));
}

}  // namespace

std::unique_ptr<Kernel> reference_lstm(const KernelRequest& request, ThreadPool&) {
  return plain_lstm_kernel(request, &PlainLstm::forward);
}

std::unique_ptr<Kernel> reference_lstm_backward(const KernelRequest& request, ThreadPool&) {
  return plain_lstm_kernel(request, &PlainLstm::backward);
}

}  // namespace fempinn::detail::cpu
