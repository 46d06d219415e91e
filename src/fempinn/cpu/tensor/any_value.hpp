// One value of any type as a float64, which holds every float32 and int32 exactly.
#pragma once

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

inline double load_value(const void* array, DType dtype, Index position) {
  if (dtype == DType::float32) return static_cast<const float*>(array)[position];
  if (dtype == DType::float64) return static_cast<const double*>(array)[position];
  return static_cast<const std::int32_t*>(array)[position];
}

inline void store_value(void* array, DType dtype, Index position, double value) {
  if (dtype == DType::float32) {
    static_cast<float*>(array)[position] = static_cast<float>(value);
  } else if (dtype == DType::float64) {
    static_cast<double*>(array)[position] = value;
  } else {
    static_cast<std::int32_t*>(array)[position] = static_cast<std::int32_t>(value);
  }
}

}  // namespace fempinn::detail::cpu
