#pragma once

#include <filesystem>
#include <string>

#include <fmt/core.h>

namespace fempinn::detail {

/// The end of a message about a mesh in a foreign format. Its command runs as it is, in the working folder.
inline std::string conversion_advice(const std::filesystem::path& mesh) {
  const auto shell_word = [](const std::filesystem::path& path) {
    std::string word;
    for (const char c : path.string()) {
      if (std::string_view(" \t!\"#$&'()*;<>?[\\]^`{|}~").find(c) != std::string_view::npos) word += '\\';
      word += c;
    }
    return word.starts_with('-') ? "./" + word : word;
  };
  return fmt::format("If meshio reads its format, name the .vtu that this makes: meshio convert {} {}",
                     shell_word(mesh), shell_word(std::filesystem::path(mesh).replace_extension(".vtu")));
}

}  // namespace fempinn::detail
