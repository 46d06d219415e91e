#include <sstream>

#include <fempinn/io/gmsh/gmsh.hpp>

#include "sources.hpp"

namespace fempinn::test {
namespace {

/// Writes a file from lines of words. In a line that starts with '>', each value has a letter for its type: i for int,
/// s for size_t and d for double.
std::string gmsh_file(const std::string& lines, bool binary) {
  std::istringstream in(lines);
  std::string file;
  const auto put = [&](auto value) { file.append(reinterpret_cast<const char*>(&value), sizeof value); };
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with('>')) {
      file += (binary && line.starts_with("$End") && file.back() != '\n' ? "\n" : "") + line + "\n";
      continue;
    }
    std::istringstream words(line.substr(1));
    char type = 0;
    for (std::string word; words >> word;) {
      if (word == "i" || word == "s" || word == "d") {
        type = word[0];
      } else if (!binary) {
        file += word + " ";
      } else if (type == 'd') {
        put(std::stod(word));
      } else {
        type == 's' ? put(std::int64_t{std::stoll(word)}) : put(std::int32_t{std::stoi(word)});
      }
    }
    if (!binary) file += "\n";
  }
  return file;
}

std::string gmsh_heading(const std::string& version, bool binary) {
  return "$MeshFormat\n" + version + (binary ? " 1 8\n> i 1\n" : " 0 8\n") +
         "$EndMeshFormat\n$PhysicalNames\n2\n2 1 \"top face\"\n3 1 \"solid\"\n$EndPhysicalNames\n"
         "$Comments\n$Nodes 3\n$EndComments\n";
}

// One cube with tags out of order. It is in volumes 1 and 6, its top in surface 1, and a corner in point 1.

std::string cube_version_2(bool binary) {
  const std::string elements = binary ? "> i 15 1 2 1 1 1 80\n> i 3 1 2 2 1 1 5 6 7 8\n"
                                        "> i 5 2 2 3 1 1 80 2 3 4 5 6 7 8 4 6 1 80 2 3 4 5 6 7 8\n"
                                      : "1 15 2 1 1 80\n2 3 2 1 1 5 6 7 8\n3 5 2 1 1 80 2 3 4 5 6 7 8\n"
                                        "4 5 4 6 1 1 2 80 2 3 4 5 6 7 8\n";
  return gmsh_file(gmsh_heading("2.2", binary) +
                       "$Nodes\n8\n> i 80 d 0 0 0\n> i 8 d 0 1 1\n> i 7 d 1 1 1\n> i 6 d 1 0 1\n> i 5 d 0 0 1\n"
                       "> i 2 d 1 0 0\n> i 3 d 1 1 0\n> i 4 d 0 1 0\n$EndNodes\n$Elements\n4\n" +
                       elements + "$EndElements\n",
                   binary);
}

std::string cube_version_4(bool binary) {
  return gmsh_file(gmsh_heading("4.1", binary) + R"($Entities
> s 1 0 1 1
> i 1 d 0 0 0 s 1 i 1
> i 1 d 0 0 1 1 1 1 s 2 i 1 -1 s 0
> i 1 d 0 0 0 1 1 1 s 2 i 1 6 s 1 i 1
$EndEntities
$Nodes
> s 3 8 2 80
> i 0 1 0 s 1 80 d 0 0 0
> i 2 1 1 s 4 8 7 6 5 d 0 1 1 .1 .2 1 1 1 .3 .4 1 0 1 .5 .6 0 0 1 .7 .8
> i 3 1 0 s 3 2 3 4 d 1 0 0 1 1 0 0 1 0
$EndNodes
$Elements
> s 3 3 1 3
> i 0 1 15 s 1 1 80
> i 2 1 3 s 1 2 5 6 7 8
> i 3 1 5 s 1 3 80 2 3 4 5 6 7 8
$EndElements
)",
                   binary);
}

detail::GroupedMesh read_gmsh_text(const std::string& text) {
  return detail::read_gmsh(SourceFolder().write("cube.msh", text));
}

}  // namespace

TEST_CASE("The four Gmsh formats give one mesh") {
  for (const std::string& file : {cube_version_2(false), cube_version_2(true), cube_version_4(false),
                                  cube_version_4(true), replaced(cube_version_4(false), "\n", " \r\n\r\n")}) {
    const detail::GroupedMesh cube = read_gmsh_text(file);
    CHECK(cube.mesh.node_ids == std::vector<std::int64_t>{80, 8, 7, 6, 5, 2, 3, 4});
    CHECK(cube.mesh.nodes ==
          std::vector<double>{0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 0});
    CHECK(cube.mesh.elements == std::vector<std::int32_t>{0, 5, 6, 7, 4, 3, 2, 1});
    CHECK(cube.mesh.element_ids == std::vector<std::int64_t>{3});
    REQUIRE(cube.groups.size() == 4);
    CHECK(cube.groups[0].name == "point 1");
    CHECK(cube.groups[0].nodes == std::vector<std::int32_t>{0});
    CHECK(cube.groups[1].name == "top face");
    CHECK(cube.groups[1].faces == std::vector<std::int32_t>{1});
    CHECK(cube.groups[2].name == "solid");
    CHECK(cube.groups[3].name == "volume 6");
    CHECK(cube.groups[3].elements == std::vector<std::int32_t>{0});
  }
}

TEST_CASE("A Gmsh file that is cut short is refused, wherever the cut is") {
  const SourceFolder folder;
  for (const std::string& file :
       {cube_version_2(false), cube_version_2(true), cube_version_4(false), cube_version_4(true)}) {
    for (std::size_t size = 0; size + 1 < file.size(); size += 3) {
      CHECK_THROWS_AS(detail::read_gmsh(folder.write("cut.msh", file.substr(0, size))), Error);
    }
  }
}

TEST_CASE("Faults in a Gmsh file are named") {
  const auto changed = [](const char* from, const char* to) { return read_gmsh_text(replaced(bar_gmsh, from, to)); };
  CHECK_THROWS_WITH(changed("2 5 2 2 2", "2 7 2 2 2"), mentions("line 37: the mesh has pyramids"));
  CHECK_THROWS_WITH(changed("2 5 2 2 2", "2 92 2 2 2"), mentions("element type 92"));
  CHECK_THROWS_WITH(changed("10 12 8\n$", "10 13 8\n$"), mentions("line 37: element 2 has node 13"));
  CHECK_THROWS_WITH(changed("12 2 3 4", "11 2 3 4"), mentions("node 11 is defined twice"));
  CHECK_THROWS_WITH(changed("12 2 3 4", "12 2 3 4,5"), mentions("line 27: expected a finite number"));
  CHECK_THROWS_WITH(changed("$Nodes\n12", "$Nodes\n999999999999"), mentions("line 15: $Nodes declares a count"));
  CHECK_THROWS_WITH(changed("$Elements\n7", "$Elements\n6"), mentions("holds more than it declares"));
  CHECK_THROWS_WITH(
      read_gmsh_text(replaced(replaced(cube_version_4(false), "2 1 1 4", "9000000000000000 1 1 4"), " .1", " \b")),
      mentions("the file ends inside $Nodes"));
  CHECK_THROWS_WITH(changed("2.2 0 8", "4 0 8"), mentions("format '4' is not supported"));
  CHECK_THROWS_WITH(changed("$MeshFormat", "(0 \"Fluent\")"), mentions("not a Gmsh file"));
  CHECK_THROWS_WITH(read_gmsh_text(bar_gmsh.substr(0, bar_gmsh.find("$Elements"))), mentions("no volume elements"));
}

}  // namespace fempinn::test
