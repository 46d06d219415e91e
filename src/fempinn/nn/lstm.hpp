#pragma once

#include <string>

#include <fempinn/nn/parameters.hpp>

namespace fempinn {

/// One LSTM layer, which starts each sequence from zeros. Its weights are laid out as PyTorch's, with the gates in the
/// order input, forget, cell, output:
///
///     NAME.input_weight      [4 hidden, inputs]   weight_ih_l0
///     NAME.recurrent_weight  [4 hidden, hidden]   weight_hh_l0
///     NAME.bias              [4 hidden]           bias_ih_l0 + bias_hh_l0
class Lstm {
 public:
  Lstm(Parameters& parameters, std::string name, Index inputs, Index hidden);

  /// [length, batch, inputs] to [length, batch, hidden]. On the CPU it keeps five times its output for the backward
  /// pass, whether or not there is one.
  Tensor operator()(const Tensor& sequences) const;

 private:
  std::string name_;
  Variable input_weight_, recurrent_weight_, bias_;
};

}  // namespace fempinn
