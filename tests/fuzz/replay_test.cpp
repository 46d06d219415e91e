#include <filesystem>
#include <fstream>
#include <iterator>

#include <support/test.hpp>

#include "targets.hpp"

namespace fempinn::fuzz {
namespace {

TEST_CASE("Every seed is read, but for those named bad, and none breaks a reader when it is cut short") {
  const std::pair<const char*, bool (*)(std::string_view)> targets[] = {
      {"deck", deck}, {"gmsh", gmsh}, {"vtu", vtu}, {"problem", problem}};
  for (const auto& [folder, target] : targets) {
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(FEMPINN_FUZZ_SEEDS) / folder)) {
      INFO(entry.path());
      std::ifstream file(entry.path(), std::ios::binary);
      const std::string seed(std::istreambuf_iterator<char>(file), {});
      CHECK(target(seed) == !entry.path().filename().string().starts_with("bad-"));
      for (std::size_t part = 0; part < 16; ++part) CHECK_NOTHROW(target(seed.substr(0, seed.size() * part / 16)));
    }
  }
}

}  // namespace
}  // namespace fempinn::fuzz
