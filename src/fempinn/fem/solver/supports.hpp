#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <fempinn/fem/mesh.hpp>

namespace fempinn::detail {

/// Refuses a mesh with a body that could move without straining, naming one of its elements and the motion. Parts
/// joined only at a node or along an edge count as bodies. `fixed` is [N, 3], or empty; `name` starts the message.
void check_supports(const Mesh& mesh, std::span<const std::uint8_t> fixed, const std::string& name);

}  // namespace fempinn::detail
