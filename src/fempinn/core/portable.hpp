#pragma once

/// Marks arithmetic that is written once and compiled for the host and for a GPU. It is always inlined, so that it
/// takes on the instruction set of the kernel that calls it.
#ifdef __CUDACC__
#define FEMPINN_PORTABLE __host__ __device__ __forceinline__
#else
#define FEMPINN_PORTABLE inline __attribute__((always_inline))
#endif
