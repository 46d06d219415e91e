#pragma once

#include <optional>

#include <fempinn/case/case.hpp>
#include <fempinn/case/effective_tensor.hpp>
#include <fempinn/homogenize/voxel_periodicity.hpp>

namespace fempinn::detail {

/// A cell of any mesh and any linear law.
struct MeshCell {
  Case problem;
  std::vector<std::int32_t> phases;  ///< [E], or empty.
  int phase_count = 0;
  std::optional<ImageBox> image_box;  ///< Set for an image, whose mesh may not fill its box.
};

/// A cell with periodic faces. The jump across each axis is the displacement of a further node, which is held.
struct LoadedCell {
  Case problem;
  std::vector<std::vector<double>> jumps;  ///< The prescribed values [N, 3] of each unit mean strain or gradient.
  double volume;
};

/// Makes voids of an image's loose pieces, which could turn freely at large deformation, and warns of them.
void leave_out_loose_voxels(MeshCell& cell, const Observer& observer);

LoadedCell load_cell(const MeshCell& cell, Index sample);

/// Solves each load under periodic constraints, and turns the error bounds into bounds on the tensor.
EffectiveTensor homogenize_mesh(const MeshCell& cell, Index sample, double tolerance, const Observer& observer);

}  // namespace fempinn::detail
