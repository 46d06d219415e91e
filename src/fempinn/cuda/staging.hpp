#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <fempinn/cuda/status.hpp>

namespace fempinn::detail::cuda {

/// Copies between host and device through a ring of pinned memory. An upload waits for the GPU only when the ring has
/// come round to bytes that are still on their way.
class Staging {
 public:
  static constexpr std::size_t segment_bytes = std::size_t{1} << 20;
  static constexpr std::size_t segment_count = 8;
  static constexpr std::size_t bytes = segment_count * segment_bytes;

  explicit Staging(cudaStream_t stream);

  void upload(std::span<const std::byte> host, std::byte* device);
  void download(const std::byte* device, std::span<std::byte> host);

 private:
  /// Pinned bytes that the GPU is done with: as many as wanted, or else a whole segment.
  std::span<std::byte> take(std::size_t wanted);

  cudaStream_t stream_;
  Owned<void*, cudaFreeHost> ring_;
  std::array<Owned<cudaEvent_t, cudaEventDestroy>, segment_count> segment_done_;
  std::size_t segment_ = 0, used_ = 0;
};

}  // namespace fempinn::detail::cuda
