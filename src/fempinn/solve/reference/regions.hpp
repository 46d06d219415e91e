#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// On two-phase cubes of 32^3 cells, following a jump of 100 saves no iterations, and following one of 1,000 saves 40%.
inline constexpr double least_region_jump = 300;

/// [N]: labels that multigrid does not coarsen across, or nothing if the moduli [E] have no large jump. A stiff island
/// in soft surroundings moves as a rigid body at almost no cost, and a coarse level can represent that only if no
/// aggregate holds nodes of anything else. A node where two such regions hinge is a region of its own.
std::vector<std::int32_t> stiff_regions(const Mesh& mesh, std::span<const double> young);

}  // namespace fempinn::detail
