// internal_force and its transpose outside any engine, on arrays that another framework owns and lays out.
#pragma once

#include <span>

#include <fempinn/fem/nodal_coupling.hpp>

namespace fempinn::detail::cpu {

/// [samples, components, nodes], with strides that count values.
template <class T>
struct StridedField {
  T* values;
  Index sample_stride, component_stride, node_stride;
};

template <class T>
struct StridedAssembly {
  const NodeTiles& tiles;
  std::span<const Vec3<T>> couplings;
  /// Whether the couplings are transposed. If so, three components go to six, and otherwise six go to three.
  bool transposed;
  Index samples;
  StridedField<const T> input;
  StridedField<T> output;
};

/// Does one of `parts` equal shares of the work. They may run at once, and the bits do not depend on their number.
void assemble_part(const StridedAssembly<float>& call, int part, int parts);
void assemble_part(const StridedAssembly<double>& call, int part, int parts);

}  // namespace fempinn::detail::cpu
