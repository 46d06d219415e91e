#pragma once

#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

/// For all three operations of a convolution.
std::unique_ptr<Kernel> tuned_convolution(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_convolution(const KernelRequest& request, ThreadPool& pool);

/// For upsampling and for its adjoint.
std::unique_ptr<Kernel> tuned_upsample(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_upsample(const KernelRequest& request, ThreadPool& pool);

/// Its arithmetic is small and in float64 already, so it is its own reference.
std::unique_ptr<Kernel> orthonormalize_kernel(const KernelRequest& request, ThreadPool& pool);

}  // namespace fempinn::detail::cpu
