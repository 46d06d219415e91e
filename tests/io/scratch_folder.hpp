#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace fempinn::test {

/// A temporary folder that goes with its files.
struct ScratchFolder {
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "fempinn-XXXXXX";
    path = mkdtemp(name.data());
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  std::filesystem::path path;
};

}  // namespace fempinn::test
