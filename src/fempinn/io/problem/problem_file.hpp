#pragma once

#include <filesystem>

#include <fempinn/case/case.hpp>

namespace fempinn::detail {

/// Reads a TOML problem file and the mesh that it names (Gmsh, or a deck). The samples of a [family] are made as they
/// are read.
Case read_problem(const std::filesystem::path& path);

}  // namespace fempinn::detail
