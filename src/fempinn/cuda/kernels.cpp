#include <fempinn/cuda/kernels.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail::cuda {

Team Gpu::team_for(Index rows, Index length) const {
  // A team grows while its members have several terms each, if its loads are too narrow to coalesce or the GPU has
  // room for the larger team.
  const auto grows = [&](Team team, Team larger, Index coalesced) {
    return length > Index{3} * static_cast<int>(team) && (length >= coalesced || has_room(rows, larger));
  };
  if (!grows(Team::thread, Team::octet, 16)) return Team::thread;
  if (!grows(Team::octet, Team::warp, 256)) return Team::octet;
  return grows(Team::warp, Team::block, 4096) ? Team::block : Team::warp;
}

Index Gpu::shares_for(Index rows, Index length) const {
  constexpr Index block = static_cast<int>(Team::block);
  if (length <= max_shares) return 1;  // A few terms a thread are over sooner than a second launch.
  return std::clamp<Index>(std::min(2 * busy_threads() / (rows * block), length / block), 1, max_shares);
}

std::unique_ptr<Kernel> prepare_kernel(const KernelRequest& request, const Gpu& gpu) {
  static const std::vector<KernelEntry> tables[] = {tensor_kernels(), element_kernels(), sparse_kernels(),
                                                    network_kernels()};
  for (const auto& table : tables) {
    for (const KernelEntry& entry : table) {
      if (entry.operation == request.operation) return entry.make(request, gpu);
    }
  }
  fail(Failure::device, "the operation '{}' has no CUDA kernel", request.operation->name);
}

}  // namespace fempinn::detail::cuda
