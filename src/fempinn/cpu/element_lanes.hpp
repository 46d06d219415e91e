// How values travel between memory and a SIMD pack of elements.
//
// A task takes a range of elements, and owns the nodes whose last element lies in that range. It also evaluates the
// few earlier elements that touch those nodes. So each node's sum is made by one thread in ascending order of
// elements, with no workspace, and the bits do not depend on where the ranges end.
#pragma once

#include <algorithm>
#include <cstring>

#include <fempinn/fem/element_call.hpp>

namespace fempinn::detail::cpu {

template <class Real, class T>
struct ElementLanes {
  static constexpr int lanes = sizeof(Real) / sizeof(T);

  const ElementCall<T>& call;
  Index element;     ///< In lane 0.
  Index begin, end;  ///< The task's range.
  const std::int32_t* nodes = call.connectivity + table_column(element, connectivity_rows);
  int live = static_cast<int>(std::min<Index>(lanes, end - element));

  /// The last element that shares a node with one of these.
  FEMPINN_PORTABLE Index reach() const {
    const std::int32_t* row = nodes + reach_row * element_block;
    return *std::max_element(row, row + lanes);
  }

  FEMPINN_PORTABLE bool owns(Index node) const {
    const Index last_element = call.node_corners[call.node_offsets[node + 1] - 1] / 8;
    return begin <= last_element && last_element < end;
  }

  template <int width>
  FEMPINN_PORTABLE Octet<SmallVector<Real, width>> read_corners(const T* field) const {
    Octet<SmallVector<Real, width>> values;
    for (int corner = 0; corner < 8; ++corner) {
      FEMPINN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        const T* from = field + Index{nodes[corner * element_block + lane]} * width;
        FEMPINN_UNROLL
        for (int k = 0; k < width; ++k) reinterpret_cast<T*>(&values[corner][k])[lane] = from[k];
      }
    }
    return values;
  }

  template <int width>
  FEMPINN_PORTABLE SmallVector<Real, width> read_element(const T* field) const {
    SmallVector<Real, width> values{};
    if (width == 1 && live == lanes) {
      std::memcpy(&values, field + element, sizeof(Real));
      return values;
    }
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) reinterpret_cast<T*>(&values[k])[lane] = field[(element + lane) * width + k];
    }
    return values;
  }

  template <int width>
  FEMPINN_PORTABLE void write_element(T* field, const SmallVector<Real, width>& values) const {
    if (width == 1 && live == lanes) {
      std::memcpy(field + element, &values, sizeof(Real));
      return;
    }
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) field[(element + lane) * width + k] = values[k][lane];
    }
  }

  template <int width>
  FEMPINN_PORTABLE void assemble(T* field, const Octet<SmallVector<Real, width>>& values) const {
    const bool owns_all = element >= begin && reach() < end;
    for (int lane = 0; lane < live; ++lane) {
      FEMPINN_UNROLL
      for (int corner = 0; corner < 8; ++corner) {
        const Index node = nodes[corner * element_block + lane];
        if (!owns_all && !owns(node)) continue;
        T* sum = field + node * width;
        FEMPINN_UNROLL
        for (int k = 0; k < width; ++k) sum[k] += values[corner][k][lane];
      }
    }
  }
};

}  // namespace fempinn::detail::cpu
