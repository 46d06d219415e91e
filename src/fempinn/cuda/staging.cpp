#include <fempinn/cuda/staging.hpp>

#include <algorithm>
#include <cstring>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cuda {

Staging::Staging(cudaStream_t stream) : stream_(stream) {
  void* ring = nullptr;
  check(cudaHostAlloc(&ring, bytes, cudaHostAllocDefault), "pinning host memory");
  ring_.reset(ring);
  for (auto& done : segment_done_) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    done.reset(event);
  }
}

std::span<std::byte> Staging::take(std::size_t wanted) {
  const std::size_t size = std::min(wanted, segment_bytes);
  if (used_ + size > segment_bytes) {
    check(cudaEventRecord(segment_done_[segment_].get(), stream_), "recording an event");
    segment_ = (segment_ + 1) % segment_count;
    used_ = 0;
    check(cudaEventSynchronize(segment_done_[segment_].get()), "waiting for the GPU");
  }
  const std::span piece(static_cast<std::byte*>(ring_.get()) + segment_ * segment_bytes + used_, size);
  used_ += round_up<std::size_t>(size, 64);
  return piece;
}

void Staging::upload(std::span<const std::byte> host, std::byte* device) {
  for (std::size_t done = 0; done < host.size();) {
    const std::span piece = take(host.size() - done);
    std::memcpy(piece.data(), host.data() + done, piece.size());
    check(cudaMemcpyAsync(device + done, piece.data(), piece.size(), cudaMemcpyHostToDevice, stream_),
          "copying to the GPU");
    done += piece.size();
  }
}

void Staging::download(const std::byte* device, std::span<std::byte> host) {
  for (std::size_t done = 0; done < host.size();) {
    const std::span piece = take(host.size() - done);
    check(cudaMemcpyAsync(piece.data(), device + done, piece.size(), cudaMemcpyDeviceToHost, stream_),
          "copying from the GPU");
    check(cudaStreamSynchronize(stream_), "running on the GPU");
    std::memcpy(host.data() + done, piece.data(), piece.size());
    done += piece.size();
  }
}

}  // namespace fempinn::detail::cuda
