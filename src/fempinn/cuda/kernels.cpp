#include <fempinn/cuda/kernels.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail::cuda {
namespace {

constexpr Index block_team = static_cast<int>(Team::block);
/// A block is done with so few terms sooner than a second launch would be.
constexpr Index quick_row = 8 * block_team;

}  // namespace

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
  return length <= quick_row ? 1 : std::min(2 * busy_threads() / (rows * block_team), length / block_team);
}

Index affordable_shares(Index wanted, std::size_t bytes_each, std::size_t workspace_cap) {
  const auto most = static_cast<Index>(std::min<std::size_t>(workspace_cap / bytes_each, quick_row));
  return std::max<Index>(1, std::min(wanted, most));
}

std::unique_ptr<Kernel> prepare_kernel(const KernelRequest& request, const Gpu& gpu) {
  static const std::vector<KernelEntry> tables[] = {tensor_kernels(), element_kernels(), sparse_kernels(),
                                                    voxel_kernels(), network_kernels()};
  for (const auto& table : tables) {
    for (const KernelEntry& entry : table) {
      if (entry.operation == request.operation) return entry.make(request, gpu);
    }
  }
  fail(Failure::device, "the operation '{}' has no CUDA kernel", request.operation->name);
}

}  // namespace fempinn::detail::cuda
