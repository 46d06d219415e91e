#pragma once

#include <fempinn/fem/mesh.hpp>

namespace fempinn::detail {

/// The mesh with a node in the middle of each edge of its linear elements. The new nodes follow its own, which keep
/// their numbers, and if it has ids they get further ones.
Mesh quadratic_mesh(const Mesh& mesh);

}  // namespace fempinn::detail
