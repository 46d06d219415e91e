// The three convolutions through cuDNN's graph API.
#pragma once

#include <optional>

#include <fempinn/cuda/cudnn.hpp>
#include <fempinn/cuda/kernels.hpp>
#include <fempinn/nn/convolution.hpp>

namespace fempinn::detail::cuda {

class CudnnConvolution {
 public:
  /// The engine that cuDNN expects to be fastest among those that are deterministic, as precise as asked, and within
  /// the request's workspace cap; nothing if there is none. It leaves a bias to the caller.
  static std::optional<CudnnConvolution> choose(const KernelRequest& request, const Gpu& gpu);

  std::size_t workspace_bytes() const { return workspace_bytes_; }
  void run(const Buffers& buffers) const;

 private:
  CudnnConvolution(cudnnHandle_t handle, Descriptor plan, std::size_t workspace_bytes)
      : handle_(handle), plan_(std::move(plan)), workspace_bytes_(workspace_bytes) {}

  cudnnHandle_t handle_;
  Descriptor plan_;
  std::size_t workspace_bytes_;
};

}  // namespace fempinn::detail::cuda
