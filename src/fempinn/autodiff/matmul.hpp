#pragma once

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn {

/// Which factors of a product are stored with their last two axes exchanged.
enum class Transposed : unsigned { neither = 0, left = 1, right = 2, both = 3 };

/// [M, K] by [K, N], or [B, M, K] by [B, K, N]. A left factor that is not transposed may also be [..., K], with a
/// right one of [K, N].
Tensor matmul(const Tensor& left, const Tensor& right, Transposed transposed = Transposed::neither);

}  // namespace fempinn
