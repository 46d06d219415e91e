#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>

namespace fempinn::detail {

/// Extends the supports [N, 3] of a mesh to the nodes that raising has added. Such a node is held along an axis if its
/// edge lies within a support, and not if it merely runs from one held node to another. `surface` is the free faces.
/// An edge lies within a support if both its ends are held, and it is on a free face whose vertices are all held, on a
/// held line of the surface, or in a support that reaches into the body.
std::vector<std::uint8_t> raised_supports(const Mesh& raised, const EdgeNodes& edges, std::span<const Face> surface,
                                          std::span<const std::uint8_t> fixed);

}  // namespace fempinn::detail
