#pragma once

#include <cstddef>
#include <span>

struct CUstream_st;  // A cudaStream_t points to one.

namespace fempinn {

/// What a program may lend to the library. It has to outlive the call, or the object, that it is given to.
///
/// The arena's size comes from PlanReport::largest_arena_bytes for `run`, and otherwise from `solve_arena_bytes`,
/// `predict_arena_bytes`, Predictor::arena_bytes or an Engine's `fit`. The device must be named, also to ask for the
/// size. An arena that is too small is refused with Failure::memory and the size needed. The mesh, the plan and a
/// sample's results are on the heap beside it. The `memory` setting counts the arena on top of what is resident, so
/// pages of it that were touched before count twice.
///
/// The library works on the calling thread's current GPU, to which the stream and the arena must belong. An object
/// needs the same GPU to be current at every call. Samples and results are the host's arrays on every device.
///
/// The stream cannot be a default one. The library captures graphs on it during set-up, so no other thread may use it
/// then, nor the legacy default stream unless this one is non-blocking. An Engine's programs may run while the caller
/// captures the stream in a graph of its own.
struct Resources {
  static constexpr std::size_t arena_alignment = 256;

  /// The memory of all tensors, in place of the library's own allocation: the host's for Device::cpu, and the GPU's
  /// for Device::cuda. It may hold anything, and serves one call or object at a time.
  std::span<std::byte> arena;
  /// All copies and kernels go to this stream, and not to one of the library's own. It implies Device::cuda.
  CUstream_st* cuda_stream = nullptr;
};

}  // namespace fempinn
