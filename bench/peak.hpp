// What the kernels' benchmarks share: a timer, and the peak of this core to compare their rates with.
#pragma once

#include <algorithm>
#include <cmath>
#include <ctime>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/portable.hpp>
#include <fempinn/core/stopwatch.hpp>

namespace fempinn::bench {

/// The least time of a call, of those that fit in `duration` seconds. One thread is timed by its own clock.
inline double best_seconds(int threads, FunctionRef<void()> call, double duration = 0.1) {
  const detail::Stopwatch wall;
  const auto now = [&] {
    timespec time{};
    clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  double best = INFINITY;
  for (int calls = 0; calls < 3 || wall.seconds() < duration; ++calls) {
    const double start = now();
    call();
    best = std::min(best, now() - start);
  }
  return best;
}

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

/// Independent chains of float32 multiply-adds. Returns their floating-point operations.
template <class Vector>
[[gnu::always_inline]] inline double multiply_add_chains() {
  constexpr int chains = 12, rounds = 100'000;
  static volatile float seed = 0.5F;
  const Vector factor = Vector{} + seed;
  Vector sums[chains];
  FEMPINN_UNROLL
  for (Vector& sum : sums) sum = Vector{} + seed;
  for (int round = 0; round < rounds; ++round) {
    FEMPINN_UNROLL
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  FEMPINN_UNROLL
  for (const Vector& sum : sums) seed = sum[0] / 2;
  return 2.0 * chains * rounds * sizeof(Vector) / sizeof(float);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] inline double avx512_chains() { return multiply_add_chains<Floats16>(); }
[[gnu::target("avx2,fma")]] inline double avx2_chains() { return multiply_add_chains<Floats8>(); }
#endif

inline double widest_chains() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return avx512_chains();
  if (__builtin_cpu_supports("avx2")) return avx2_chains();
#endif
  return multiply_add_chains<Floats4>();
}

/// One core's float32 multiply-adds on its widest vectors, in GFLOP/s. The peak in float64 is half of it.
inline double peak_gflops() {
  return widest_chains() / best_seconds(1, [] { widest_chains(); }) / 1e9;
}

}  // namespace fempinn::bench
