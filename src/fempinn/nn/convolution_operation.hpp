#pragma once

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/nn/convolution.hpp>

namespace fempinn::detail {

/// The attributes of a convolution and of its gradients. The flags are only ever set for the CPU.
struct ConvolutionSettings {
  int stride;
  /// The image stands for its SiLU, which is then never stored.
  bool activated = false;
  /// The last input is a support. What is read on its lattice is zero outside it, and so is what is written there.
  bool confined = false;
  /// The kernel of the weight gradient also leaves the bias's gradient in its reserve.
  bool sums_bias = false;
  bool unused = false;  ///< Fills the padding, which Attributes may not have.
};

/// Inputs: the image, the weights and perhaps the bias.
extern const Operation convolution_operation;
/// Inputs: the gradient of the result, the weights, and the image if it is activated. The output has the image's shape.
extern const Operation convolution_input_gradient_operation;
/// Inputs: the image, and the gradient of the result. The output has the weights' shape.
extern const Operation convolution_weight_gradient_operation;
/// Input: a weight gradient that sums the bias's.
extern const Operation convolution_bias_gradient_operation;

/// `x` with zeros outside the support; and `x` itself if it is known to have them already, or the support is empty.
Tensor confine(const Tensor& x, const Tensor& support);

/// The sizes of a convolution, the same for its three operations. Arrays are in the order D, H, W.
struct ConvolutionSizes {
  Index batch;
  std::array<Index, 3> image, result, kernel;
  Index inputs, outputs;  ///< Channels.
  int stride;
};

/// The request may be for the convolution, its input gradient or its weight gradient.
ConvolutionSizes convolution_sizes(const KernelRequest& request);

}  // namespace fempinn::detail
