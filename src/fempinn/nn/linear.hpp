#pragma once

#include <string>

#include <fempinn/nn/parameters.hpp>

namespace fempinn {

/// x W^T + b, with the weights "NAME.weight" [outputs, inputs] and "NAME.bias" [outputs], as in PyTorch.
class Linear {
 public:
  Linear(Parameters& parameters, std::string name, Index inputs, Index outputs);

  /// [..., inputs] to [..., outputs].
  Tensor operator()(const Tensor& x) const;

 private:
  std::string name_;
  Variable weight_, bias_;
};

}  // namespace fempinn
