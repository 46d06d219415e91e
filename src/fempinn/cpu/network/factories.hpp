#pragma once

#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

/// These two serve a convolution, its input gradient and its weight gradient.
std::unique_ptr<Kernel> tuned_convolution(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_convolution(const KernelRequest& request, ThreadPool& pool);
/// It only copies what the weight gradient left in its reserve.
std::unique_ptr<Kernel> bias_gradient_kernel(const KernelRequest& request, ThreadPool& pool);

/// The values from the start of an output to its reserve.
inline Index reserve_offset(const TensorType& output) {
  return static_cast<Index>(round_up(output.bytes(), arena_alignment) / size_of(output.dtype));
}

/// These two serve upsampling and its adjoint.
std::unique_ptr<Kernel> tuned_upsample(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_upsample(const KernelRequest& request, ThreadPool& pool);

/// Its arithmetic is small and in float64 already, so it is its own reference.
std::unique_ptr<Kernel> orthonormalize_kernel(const KernelRequest& request, ThreadPool& pool);

}  // namespace fempinn::detail::cpu
