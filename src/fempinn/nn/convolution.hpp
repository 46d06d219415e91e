// Convolution on a lattice. Images are channels-last, [B, D, H, W, C].
#pragma once

#include <array>

#include <fempinn/autodiff/backend.hpp>

namespace fempinn {

/// The cross-correlation of `image` [B, D, H, W, Cin] with `weights` [Cout, kd, kh, kw, Cin], plus `bias` [Cout] unless
/// that is empty. With p a point of the result and t a tap, along each of the three axes:
///
///     result[b, p, o] = bias[o] + sum over t and i of weights[o, t, i] image[b, stride p + t - k / 2, i]
///
/// The kernel's extents k are odd, and the image is zero outside the lattice. An extent n becomes n / stride, rounded
/// up.
Tensor convolve(const Tensor& image, const Tensor& weights, const Tensor& bias = {}, int stride = 1);

namespace detail {

/// The attributes of all three are an int, the stride.
/// Inputs: the image, the weights and perhaps the bias.
extern const Operation convolution_operation;
/// Inputs: the gradient of the result, and the weights. The output has the image's shape.
extern const Operation convolution_input_gradient_operation;
/// Inputs: the image, and the gradient of the result. The output has the weights' shape.
extern const Operation convolution_weight_gradient_operation;

/// The sizes of a convolution, the same for its three operations. Arrays are in the order D, H, W.
struct ConvolutionSizes {
  Index batch;
  std::array<Index, 3> image, result, kernel;
  Index inputs, outputs;  ///< Channels.
  int stride;
};

/// For a request of any of the three operations.
ConvolutionSizes convolution_sizes(const KernelRequest& request);

}  // namespace detail
}  // namespace fempinn
