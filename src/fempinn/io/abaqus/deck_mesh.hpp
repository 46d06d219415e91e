#pragma once

#include <filesystem>

#include <fempinn/io/model/grouped_mesh.hpp>

namespace fempinn::detail {

/// Takes only the mesh from a deck, whatever analysis it holds, unless anything but its solids passes force between
/// nodes. A node set, an element set and a surface of one name make one group, and so does each instance.
GroupedMesh read_deck_mesh(const std::filesystem::path& path);

}  // namespace fempinn::detail
