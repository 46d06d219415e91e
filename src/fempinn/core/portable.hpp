#pragma once

/// Marks arithmetic that is written once and compiled for the host and for a GPU. It is always inlined, so that it
/// takes on the instruction set of the kernel that calls it.
#ifdef __CUDACC__
#define FEMPINN_PORTABLE __host__ __device__ __forceinline__
#else
#define FEMPINN_PORTABLE inline __attribute__((always_inline))
#endif

/// Unrolls a loop of constant length over an array that is to stay in registers. Under a sanitizer it would not, and
/// the unrolled checks are slow to compile.
#if defined(__CUDA_ARCH__)
#define FEMPINN_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(FEMPINN_SANITIZED)
#define FEMPINN_UNROLL
#else
#define FEMPINN_UNROLL _Pragma("GCC unroll 32")
#endif
