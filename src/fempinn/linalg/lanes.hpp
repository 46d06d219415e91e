// Short vectors for the dense arithmetic of the solver's set-up, which runs on the host whatever the device.
#pragma once

#include <cstring>
#include <type_traits>

#include <fempinn/core/portable.hpp>

/// Compiles a function for any x86-64 and again for those with AVX and FMA; the loader picks one. It does so
/// before ThreadSanitizer has started, which that does not survive.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FEMPINN_FMA_CLONES __attribute__((target_clones("fma", "default")))
#else
#define FEMPINN_FMA_CLONES
#endif

namespace fempinn::detail {

using FourDoubles = double __attribute__((vector_size(32)));
using TwoDoubles = double __attribute__((vector_size(16)));
using FourFloats = float __attribute__((vector_size(16)));
using TwoFloats = float __attribute__((vector_size(8)));

template <class Vector>
FEMPINN_PORTABLE Vector load_lanes(const double* values) {
  Vector vector;
  std::memcpy(&vector, values, sizeof vector);
  return vector;
}

template <class Vector>
FEMPINN_PORTABLE Vector load_lanes(const float* values) {
  std::conditional_t<sizeof(Vector) == sizeof(FourDoubles), FourFloats, TwoFloats> vector;
  std::memcpy(&vector, values, sizeof vector);
  return __builtin_convertvector(vector, Vector);
}

template <class Vector>
FEMPINN_PORTABLE void store_lanes(const Vector& vector, double* values) {
  std::memcpy(values, &vector, sizeof vector);
}

}  // namespace fempinn::detail
