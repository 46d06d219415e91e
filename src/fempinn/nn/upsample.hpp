#pragma once

#include <array>

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn {

/// Nearest-neighbour upsampling of `image` [B, d, h, w, C] to [B, extents..., C]. No extent may shrink.
/// Position p of N takes position p n / N of n, rounded down.
Tensor upsample(const Tensor& image, const std::array<Index, 3>& extents);

}  // namespace fempinn
