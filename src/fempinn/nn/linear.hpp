#pragma once

#include <string>

#include <fempinn/nn/parameters.hpp>

namespace fempinn {

struct LinearOptions {
  double gain = 1;  ///< Scales the first values, which are otherwise PyTorch's. With 0 they are zeros.
  bool bias = true;
};

/// x W^T + b, with the weights "NAME.weight" [outputs, inputs] and "NAME.bias" [outputs], as in PyTorch.
class Linear {
 public:
  Linear(Parameters& parameters, std::string name, Index inputs, Index outputs, const LinearOptions& options = {});

  /// [..., inputs] to [..., outputs].
  Tensor operator()(const Tensor& x) const;

 private:
  std::string name_;
  Variable weight_, bias_;
};

}  // namespace fempinn
