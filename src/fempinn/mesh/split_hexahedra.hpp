#pragma once

#include <span>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// A block_mesh with each hexahedron cut into cells of the number of `vertices` that it is given in turn: 4 for six
/// tetrahedra, 6 for two wedges, and 8 to stay as it is. The cuts of like cells fit together, and so do those of wedges
/// and hexahedra that are the same all along z.
Mesh split_hexahedra(const Mesh& block, std::span<const int> vertices);

}  // namespace fempinn::detail
