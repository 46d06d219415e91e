#pragma once

#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

std::unique_ptr<Kernel> loop_kernel(const Loop& loop, const Gpu& gpu);

/// From [shares, size] to [size], for a kernel that has shared out the terms of a reduction.
std::unique_ptr<Kernel> join_shares_kernel(Reduction reduction, DType input, DType output, Index shares, Index size,
                                           const Gpu& gpu);

}  // namespace fempinn::detail::cuda
