#include "sources.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include <unistd.h>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/abaqus/deck.hpp>
#include <fempinn/io/problem/problem_file.hpp>

namespace fempinn::test {
namespace {

Index node_with_id(const Case& problem, std::int64_t id) {
  const std::vector<std::int64_t>& ids = problem.mesh.node_ids;
  const auto found = std::find(ids.begin(), ids.end(), id);
  REQUIRE(found != ids.end());
  return found - ids.begin();
}

}  // namespace

SourceFolder::SourceFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "fempinn-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

SourceFolder::~SourceFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path SourceFolder::write(const std::string& name, std::string_view text) const {
  std::filesystem::path path = path_ / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

const std::string bar_mesh = R"(*NODE, NSET=ALL
1, 0., 0., 0.
2, 0., 0., 4.
3, 0., 3., 0.
4, 0., 3., 4.
5, 1., 0., 0.
6, 1., 0., 4.
7, 1., 3., 0.
8, 1., 3., 4.
9, 2., 0., 0.
10, 2., 0., 4.
11, 2., 3., 0.
12, 2., 3., 4.
*ELEMENT, TYPE=C3D8, ELSET=BAR
1, 1, 5, 7, 3, 2, 6, 8, 4
2, 5, 9, 11, 7, 6, 10, 12, 8
*NSET, NSET=LEFT, GENERATE
1, 4
*NSET, NSET=RIGHT
9, 10, 11, 12
)";

const std::string bar_material = R"(*MATERIAL, NAME=STEEL
*ELASTIC
200., 0.25
*DENSITY
5.
*SOLID SECTION, ELSET=BAR, MATERIAL=STEEL
)";

std::string bar_deck(const std::string& history, const std::string& model) {
  return bar_mesh + bar_material + model + "*STEP\n*STATIC\n" + history + "*END STEP\n";
}

const std::string bar_gmsh = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
7
1 7 "edge"
2 1 "left"
2 3 "right"
2 4 "middle"
2 5 "nothing here"
3 1 "first"
3 2 "second"
$EndPhysicalNames
$Nodes
12
1 0 0 0
2 0 0 4
3 0 3 0
4 0 3 4
5 1 0 0
6 1 0 4
7 1 3 0
8 1 3 4
9 2 0 0
10 2 0 4
11 2 3 0
12 2 3 4
$EndNodes
$Elements
7
11 1 2 7 1 9 10
12 3 2 1 1 1 2 4 3
13 3 2 3 2 9 10 12 11
14 3 2 4 3 5 6 8 7
15 3 2 9 4 2 6 8 4
1 5 2 1 1 1 5 7 3 2 6 8 4
2 5 2 2 2 5 9 11 7 6 10 12 8
$EndElements
)";

Case read_deck_text(const std::string& deck) {
  Case problem = detail::read_deck(SourceFolder().write("bar.inp", deck));
  validate(problem);
  return problem;
}

Case read_problem_text(const std::string& body, const std::string& mesh, const std::string& mesh_name) {
  const SourceFolder folder;
  folder.write(mesh_name, mesh);
  Case problem = detail::read_problem(folder.write("bar.toml", "mesh = '" + mesh_name + "'\n" + body));
  validate(problem);
  return problem;
}

std::vector<double> values_of(const SampleField& field, Index sample) {
  std::vector<double> values(field.size());
  if (field) field.read(sample, values);
  return values;
}

Xyz total_force(const Case& problem) {
  const std::vector<double> forces = values_of(problem.forces);
  Xyz total{};
  for (std::size_t i = 0; i < forces.size(); ++i) total[i % 3] += forces[i];
  return total;
}

Xyz force_at(const Case& problem, std::int64_t id) {
  const std::vector<double> forces = values_of(problem.forces);
  const Index node = node_with_id(problem, id);
  return {forces[3 * node], forces[3 * node + 1], forces[3 * node + 2]};
}

std::string held_at(const Case& problem, std::int64_t id) {
  std::string held;
  for (int axis = 0; axis < 3; ++axis) {
    if (problem.fixed[3 * node_with_id(problem, id) + axis]) held += "xyz"[axis];
  }
  return held;
}

std::string notes_of(const Case& problem) { return detail::join(problem.notes, "\n"); }

bool nearly(const Xyz& a, const Xyz& b) {
  UNSCOPED_INFO("(" << a[0] << ", " << a[1] << ", " << a[2] << ") against (" << b[0] << ", " << b[1] << ", " << b[2]
                    << ")");
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) < 1e-11;
}

void check_same_case(const Case& a, const Case& b) {
  CHECK(a.mesh.nodes == b.mesh.nodes);
  CHECK(a.mesh.elements == b.mesh.elements);
  CHECK(a.mesh.node_ids == b.mesh.node_ids);
  CHECK(values_of(a.young) == values_of(b.young));
  CHECK(a.poisson == b.poisson);
  CHECK(a.fixed == b.fixed);
  CHECK(values_of(a.prescribed) == values_of(b.prescribed));
  CHECK(values_of(a.forces) == values_of(b.forces));
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace fempinn::test
