// One LSTM layer over a whole sequence, from a state of zeros, with PyTorch's equations and order of gates:
//
//     i, f, g, o = the quarters of  W x[t] + U h[t-1] + b
//     c[t] = sigmoid(f) c[t-1] + sigmoid(i) tanh(g)
//     h[t] = sigmoid(o) tanh(c[t])
//
// The weights are one flat tensor: W [4H, I], then U [4H, H], then b [4H]. That is cuDNN's weight space for one layer
// with a single bias.
#pragma once

#include <fempinn/autodiff/operation.hpp>

namespace fempinn::detail {

struct LstmSizes {
  Index length;  ///< T
  Index batch;   ///< B
  Index inputs;  ///< I
  Index hidden;  ///< H

  Index gates() const { return 4 * hidden; }
  Index recurrent_offset() const { return gates() * inputs; }
  Index bias_offset() const { return gates() * (inputs + hidden); }
  Index weight_count() const { return bias_offset() + gates(); }
};

/// Attributes: LstmSizes. Inputs: x [T, B, I] and the weights. Output: h [T, B, H], followed by the kernel's reserve.
extern const Operation lstm_operation;

/// Attributes: LstmSizes. Inputs: x, the weights, h with its reserve, and the gradient of h. Output, flat: the
/// gradient of the weights, then that of x. The reserve must stay as it is: a tape may have two backward passes.
extern const Operation lstm_backward_operation;

/// h [T, B, H] for x [T, B, I], W [4H, I], U [4H, H] and b [4H].
Tensor lstm(const Tensor& x, const Tensor& input_weights, const Tensor& recurrent_weights, const Tensor& bias);

}  // namespace fempinn::detail
