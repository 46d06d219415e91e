#pragma once

#include <string>

#include <fempinn/nn/parameters.hpp>

namespace fempinn {

struct ConvolutionOptions {
  Index inputs = 0;   ///< Channels.
  Index outputs = 0;  ///< Channels.
  int kernel = 3;     ///< Odd, and the same along each axis.
  int stride = 1;
  double gain = 1;  ///< Scales the first values, which are otherwise PyTorch's. With 0 they are zeros.
  bool bias = true;
};

/// A convolution with the weights "NAME.weight" and "NAME.bias".
class Convolution {
 public:
  Convolution(Parameters& parameters, std::string name, const ConvolutionOptions& options);

  /// [B, D, H, W, inputs] to [B, D / stride, H / stride, W / stride, outputs], rounded up. `convolve` says what
  /// a support does.
  Tensor operator()(const Tensor& image, const Tensor& support = {}) const;
  /// The SiLU of the layer's result, under the layer's name in the memory plan.
  Tensor activated(const Tensor& image, const Tensor& support = {}) const;

 private:
  std::string name_;
  int stride_;
  Variable weight_, bias_;
};

}  // namespace fempinn
