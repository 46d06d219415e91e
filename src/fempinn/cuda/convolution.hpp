#pragma once

#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

/// The kernel for a convolution, its input gradient or its weight gradient.
std::unique_ptr<Kernel> convolution_kernel(const KernelRequest& request, const Gpu& gpu);

/// Our own kernel where it is faster than cuDNN's engines, and otherwise null.
std::unique_ptr<Kernel> narrow_convolution_kernel(const KernelRequest& request, const Gpu& gpu);

}  // namespace fempinn::detail::cuda
