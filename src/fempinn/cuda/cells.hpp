#pragma once

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#endif

#include <fempinn/cuda/stream.hpp>

namespace fempinn::detail::cuda {

/// One thread's own array, for indices that only the run knows. Registers cannot be indexed, so on a GPU this lies in
/// shared memory, where the launch has to ask for it. No thread sees another's.
template <class Cell, int most>
class Cells {
  static_assert(sizeof(Cell) == cell_bytes);

 public:
#ifdef __CUDA_ARCH__
  __device__ Cells() {
    extern __shared__ uint4 block_cells[];
    first_ = reinterpret_cast<Cell*>(block_cells) + threadIdx.x;
  }
  __device__ Cell& operator[](int k) { return first_[k * blockDim.x]; }
  /// Starts a copy from device memory to a cell, or to a part of one. It has arrived after `wait`.
  template <class T>
  __device__ void request(T& target, const T* source) {
    __pipeline_memcpy_async(&target, source, sizeof(T));
  }
  __device__ void wait() {
#if __CUDA_ARCH__ >= 800  // On older GPUs a request is an ordinary copy.
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  }

 private:
  Cell* first_;
#else
  Cell& operator[](int k) { return cells_[k]; }
  template <class T>
  void request(T& target, const T* source) {
    target = *source;
  }
  void wait() {}

 private:
  Cell cells_[most];
#endif
};

}  // namespace fempinn::detail::cuda
