// Convolution on a lattice. Images are channels-last, [B, D, H, W, C].
#pragma once

#include <fempinn/autodiff/tensor.hpp>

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

}  // namespace fempinn
