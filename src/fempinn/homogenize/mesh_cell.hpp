#pragma once

#include <optional>

#include <fempinn/case/case.hpp>
#include <fempinn/case/effective_tensor.hpp>

namespace fempinn::detail {

/// A cell of any mesh and any linear law.
struct MeshCell {
  Case problem;
  std::vector<std::int32_t> phases;  ///< [E], or empty.
  int phase_count = 0;
  /// The lengths of its box, if that may be larger than the mesh, as an image's is where a side is all void.
  std::optional<std::array<double, 3>> period;
};

/// A cell with periodic faces. The jump across each axis is the displacement of a further node, which is held.
struct LoadedCell {
  Case problem;
  std::vector<std::vector<double>> jumps;  ///< The prescribed values [N, 3] of each unit mean strain or gradient.
  double volume;
};

LoadedCell load_cell(const MeshCell& cell, Index sample);

/// It solves each load under periodic constraints, and turns the error bounds into bounds on the tensor.
EffectiveTensor homogenize_mesh(const MeshCell& cell, Index sample, double tolerance, const Observer& observer);

}  // namespace fempinn::detail
