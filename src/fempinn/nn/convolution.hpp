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
///
/// With a `support` [1, D, H, W, 1] the image counts as zero wherever that is zero, and at stride 1 the result is zero
/// there too. The CPU then skips the empty parts of the lattice.
Tensor convolve(const Tensor& image, const Tensor& weights, const Tensor& bias = {}, int stride = 1,
                const Tensor& support = {});

namespace detail {

/// The attributes of a convolution and of its gradients. The flags are only ever set for the CPU.
struct ConvolutionSettings {
  int stride;
  /// The image stands for its SiLU, which is then never stored.
  bool activated = false;
  /// The last input is a support. What is read on its lattice is zero outside it, and so is what is written there.
  bool confined = false;
  /// The weight gradient leaves that of the bias in its reserve.
  bool sums_bias = false;
  bool unused = false;  ///< In place of padding.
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

/// For a request of any of the three operations.
ConvolutionSizes convolution_sizes(const KernelRequest& request);

}  // namespace detail
}  // namespace fempinn
