#pragma once

#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

/// Each serves all three element operations: on eight-node hexahedra, or on tabulated cells.
std::unique_ptr<Kernel> tuned_cell_kernel(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_element_kernel(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_element_kernel(const KernelRequest& request, ThreadPool& pool);

}  // namespace fempinn::detail::cpu
