// The table of CUDA kernels. A factory is ordinary host code: it chooses a body (see stream.hpp) and a workspace.
#pragma once

#include <memory>
#include <vector>

#include <fempinn/autodiff/make_kernel.hpp>
#include <fempinn/cuda/stream.hpp>

namespace fempinn::detail::cuda {

class Cudnn;

/// What kernels need of their GPU. It outlives them. When planning, the GPU is only a description.
struct Gpu {
  Stream stream;
  int multiprocessors = 0;
  bool tf32 = true;
  Cudnn* cudnn = nullptr;

  /// About the threads that keep this GPU busy.
  Index busy_threads() const { return Index{multiprocessors} * 512; }
  /// Whether all these teams run at once.
  bool has_room(Index rows, Team team) const { return rows * static_cast<int>(team) <= 2 * busy_threads(); }
  /// The team for `rows` rows of about `length` terms, of which neighbours are close in memory.
  Team team_for(Index rows, Index length) const;
  /// How many teams of a block should share each row.
  Index shares_for(Index rows, Index length) const;
};

/// Few enough shares for one team to join, and for the workspace to hold their results. One needs no workspace.
Index affordable_shares(Index wanted, std::size_t bytes_each, std::size_t workspace_cap);

using KernelFactory = std::unique_ptr<Kernel> (*)(const KernelRequest& request, const Gpu& gpu);

struct KernelEntry {
  const Operation* operation;
  KernelFactory make;
};

std::vector<KernelEntry> tensor_kernels();
std::vector<KernelEntry> element_kernels();
std::vector<KernelEntry> sparse_kernels();
std::vector<KernelEntry> voxel_kernels();
std::vector<KernelEntry> network_kernels();

/// Looks the operation up in all of the above.
std::unique_ptr<Kernel> prepare_kernel(const KernelRequest& request, const Gpu& gpu);

}  // namespace fempinn::detail::cuda
