// Small decks and meshes, and ways to look at the case that one gives.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <support/test.hpp>

#include <fempinn/case/case.hpp>

namespace fempinn::test {

/// A temporary folder that goes with its files.
class SourceFolder {
 public:
  SourceFolder();
  ~SourceFolder();
  SourceFolder(const SourceFolder&) = delete;
  SourceFolder& operator=(const SourceFolder&) = delete;

  std::filesystem::path write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

/// Two bricks along x, from (0, 0, 0) to (2, 3, 4). Node 1 + 4 i + 2 j + k is at (i, 3 j, 4 k). The node sets are ALL,
/// LEFT and RIGHT, and the element set is BAR. It has 20 lines.
extern const std::string bar_mesh;
/// STEEL (E = 200, nu = 0.25, density 5) on BAR, in 6 lines.
extern const std::string bar_material;
/// The mesh, the material, `model`, and a step that holds `history`. `model` starts at line 27, and with no model,
/// `history` starts at line 29.
std::string bar_deck(const std::string& history, const std::string& model = "");

/// The same bar from Gmsh, in version 2.2. Its groups are the faces "left", "right" and "middle", the edge "edge",
/// surface 9 (the top of the first brick), and the volumes "first" and "second". Surface 1 is "left", volume 1 "first".
extern const std::string bar_gmsh;

Case read_deck_text(const std::string& deck);
/// `body` follows the line that names the mesh, so it starts at line 2.
Case read_problem_text(const std::string& body, const std::string& mesh = bar_gmsh,
                       const std::string& mesh_name = "bar.msh");

using Xyz = std::array<double, 3>;
std::vector<double> values_of(const SampleField& field, Index sample = 0);
Xyz total_force(const Case& problem);
Xyz force_at(const Case& problem, std::int64_t id);
/// The components that are held at a node, as "xz".
std::string held_at(const Case& problem, std::int64_t id);
std::string notes_of(const Case& problem);
bool nearly(const Xyz& a, const Xyz& b);
void check_same_case(const Case& a, const Case& b);

/// `from` must occur.
std::string replaced(std::string text, std::string_view from, std::string_view to);

}  // namespace fempinn::test
