#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <algorithm>
#include <span>

namespace fempinn::test {

TEST_CASE("a program's own mirrored mesh is reordered") {
  const Case sound = tiny_case("cantilever");
  Case mirrored = sound;
  for (auto corners = mirrored.mesh.elements.begin(); corners != mirrored.mesh.elements.end(); corners += 8) {
    std::swap_ranges(corners, corners + 4, corners + 4);
  }
  std::string notes;
  Results expected, solved, predicted;
  solve(sound, expected);
  solve(mirrored, solved, {.note = [&](const std::string& line) { notes += line; }});
  CHECK(solved.samples.at(0).stress == expected.samples.at(0).stress);
  CHECK_THAT(notes, mentions("mirrored"));
  CHECK_NOTHROW(plan(mirrored));
  CHECK_NOTHROW(predict(model_of(mirrored), mirrored, predicted));
}

TEST_CASE("a program's own mesh is refused if an element has nodes to itself, unless it is joined") {
  Case cracked = tiny_case("cantilever");
  Mesh& mesh = cracked.mesh;
  const Index nodes = mesh.node_count();
  for (std::int32_t& node : std::span(mesh.elements).last(8)) {
    for (int axis = 0; axis < 3; ++axis) mesh.nodes.push_back(mesh.nodes[3 * node + axis]);
    node = static_cast<std::int32_t>(mesh.node_count() - 1);
  }
  cracked.fixed.resize(mesh.nodes.size());
  std::vector<double> forces(mesh.nodes.size());
  forces.back() = 1;
  cracked.forces = SampleField(forces);
  Results results;
  CHECK_THROWS_WITH(solve(cracked, results), mentions("6 faces touch"));

  cracked.settings.touching = Touching::join;
  solve(cracked, results);
  std::vector<double> young(mesh.element_count());
  cracked.young.read(0, young);
  Predictor predictor(model_of(cracked));
  const SampleResult& predicted = predictor.predict({.young = young, .forces = forces}, 1e-6);
  REQUIRE(std::ssize(predicted.displacement) == 3 * (nodes + 8));
  CHECK(predicted.displacement.back() > 0);
  CHECK(predicted.displacement.back() == Approx(results.samples.at(0).displacement.back()).epsilon(1e-4));
}

}  // namespace fempinn::test
