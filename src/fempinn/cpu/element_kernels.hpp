#pragma once

#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

/// Each serves all three element operations.
std::unique_ptr<Kernel> tuned_element_kernel(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_element_kernel(const KernelRequest& request, ThreadPool& pool);

}  // namespace fempinn::detail::cpu
