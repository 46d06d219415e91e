#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <fempinn/autodiff/backend.hpp>

struct CUstream_st;

namespace fempinn::detail {

struct CudaOptions {
  bool tf32 = true;  ///< Whether float32 convolutions may round their operands to TF32.
  /// Fills memory with NaN before its first write and after its last read.
  bool checking = false;
  std::span<std::byte> arena;     ///< Aligned device memory that the caller lends, or empty.
  CUstream_st* stream = nullptr;  ///< A stream that the caller lends, or null.
};

/// Whether this build and this machine have a GPU at all, be it one that cannot be used.
bool has_gpu();
/// A number that only the calling thread's current GPU has, on any machine.
std::uint64_t gpu_identity();

/// The calling thread's current GPU. Without one that works it fails with Failure::device.
std::shared_ptr<Backend> cuda_backend(const CudaOptions& options = {});

/// Plans for the GPU that the file describes, or for an H100 if no file is named. It needs no GPU and runs nothing.
std::shared_ptr<Backend> cuda_planner(const std::string& description_file, const CudaOptions& options = {});

/// The JSON text of such a file, for the GPU that cuda_backend would take.
std::string describe_gpu();

}  // namespace fempinn::detail
