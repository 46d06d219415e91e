#pragma once

#include <cstddef>
#include <span>

struct CUstream_st;  // A cudaStream_t points to one.

namespace fempinn {

/// What a program may lend to the library. It has to outlive the call, or the object, that it is given to.
struct Resources {
  static constexpr std::size_t arena_alignment = 256;

  /// The memory of all tensors, in place of the library's own allocation: the host's for Device::cpu, and the GPU's
  /// for Device::cuda. It may hold anything, and serves one call or object at a time.
  std::span<std::byte> arena;
  /// All copies and kernels go to this stream, and not to one of the library's own. It implies Device::cuda.
  CUstream_st* cuda_stream = nullptr;
};

}  // namespace fempinn
