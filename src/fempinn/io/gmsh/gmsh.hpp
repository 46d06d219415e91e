#pragma once

#include <filesystem>

#include <fempinn/io/model/grouped_mesh.hpp>

namespace fempinn::detail {

/// Reads the volume elements and the physical groups of a Gmsh file: version 2.2 or 4.1, text or binary. A group with
/// no name is called as "surface 3", and every group has its number as an alias.
GroupedMesh read_gmsh(const std::filesystem::path& path);

}  // namespace fempinn::detail
