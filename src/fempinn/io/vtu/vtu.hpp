#pragma once

#include <filesystem>

#include <fempinn/io/model/grouped_mesh.hpp>

namespace fempinn::detail {

/// Reads the solid cells of VTK's XML unstructured grid. Each value of each array of whole-number cell data makes a
/// group, which is called as "material 2" and has its number as an alias. Ids are VTK's, which count from 0. A bare
/// number means an array of integers before one of reals, and gmsh:physical before gmsh:geometrical. Point data, and
/// arrays with more than 20,000 values, make no groups. A cell that repeats an earlier one counts once.
GroupedMesh read_vtu(const std::filesystem::path& path);

}  // namespace fempinn::detail
