#pragma once

#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

/// For lstm_operation and lstm_backward_operation, through cuDNN.
std::unique_ptr<Kernel> lstm_kernel(const KernelRequest& request, const Gpu& gpu);

}  // namespace fempinn::detail::cuda
