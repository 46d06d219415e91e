// The table of CPU kernels. Each operation has a tuned kernel and, beside it, a plain one.
#pragma once

#include <memory>
#include <vector>

#include <fempinn/autodiff/make_kernel.hpp>
#include <fempinn/core/thread_pool.hpp>

namespace fempinn::detail::cpu {

/// The pool outlives the kernel.
using KernelFactory = std::unique_ptr<Kernel> (*)(const KernelRequest& request, ThreadPool& pool);

struct KernelEntry {
  const Operation* operation;
  KernelFactory tuned;
  KernelFactory reference;
};

std::vector<KernelEntry> tensor_kernels();
std::vector<KernelEntry> element_kernels();
std::vector<KernelEntry> sparse_kernels();
std::vector<KernelEntry> voxel_kernels();
std::vector<KernelEntry> network_kernels();

/// All of the above: every operation that can run.
const std::vector<KernelEntry>& all_kernels();

}  // namespace fempinn::detail::cpu
