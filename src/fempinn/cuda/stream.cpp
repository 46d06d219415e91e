#include <fempinn/cuda/stream.hpp>

#include <limits>

#include <fempinn/core/fail.hpp>
#include <fempinn/cuda/status.hpp>

namespace fempinn::detail::cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Clears the error, which cuDNN would otherwise take for its own.
  fail(status == cudaErrorMemoryAllocation ? Failure::memory : Failure::computation, "CUDA failed while {}: {}", doing,
       cudaGetErrorString(status));
}

void Stream::fill(void* device, int byte, std::size_t bytes) const {
  if (bytes != 0) check(cudaMemsetAsync(device, byte, bytes, handle_), "filling memory");
}

void Stream::start(const void* entry_point, const void* body, Index rows, int members, int block_size,
                   int cells) const {
  const auto blocks = divide_up<Index>(rows, block_size / members);
  if (blocks == 0) return;
  if (blocks > std::numeric_limits<int>::max()) fail(Failure::computation, "{} rows are too many for one kernel", rows);

  const int shared_bytes = cells * cell_bytes * block_size;
  void* arguments[] = {const_cast<void*>(body), &rows, &members};
  check(cudaLaunchKernel(entry_point, dim3(blocks), dim3(block_size), arguments, shared_bytes, handle_),
        "launching a kernel");
}

}  // namespace fempinn::detail::cuda
