#pragma once

#include <filesystem>

#include <fempinn/case/case.hpp>

namespace fempinn::detail {

/// Reads an Abaqus or CalculiX deck of static or steady heat steps, on solid or plane elements. Whatever would change
/// the answer and is not supported is refused, with its keyword, file and line.
Case read_deck(const std::filesystem::path& path);

}  // namespace fempinn::detail
