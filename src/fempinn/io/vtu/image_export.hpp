#pragma once

#include <array>

namespace fempinn::detail {

/// What the results of `homogenize` call the group of a load's local fields.
inline const char* cell_load_name(int load, bool is_scalar) {
  return is_scalar ? std::array{"x", "y", "z"}[load] : std::array{"xx", "yy", "zz", "xy", "yz", "xz"}[load];
}

}  // namespace fempinn::detail
