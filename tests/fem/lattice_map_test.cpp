#include <numbers>

#include <support/test.hpp>

#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

#include "meshes.hpp"

namespace fempinn::test {
namespace {

Mesh bent_into_ring(const Mesh& block, double cells_a_turn) {
  return mapped(block, [&](const Point& x) {
    const double angle = 2 * std::numbers::pi * x[1] / cells_a_turn;
    return Point{(3 + x[0]) * std::cos(angle), (3 + x[0]) * std::sin(angle), x[2]};
  });
}

Mesh closed_ring() {
  Mesh ring = bent_into_ring(unit_cubes(2, 20, 1), 20);
  for (std::int32_t& node : ring.elements) node -= node / 2 % 21 == 20 ? 40 : 0;
  return ring;
}

Mesh notched(const Mesh& block) {
  return carved(block, [](const Point& x) { return x[0] < 2 && x[1] < 2; });
}

/// The coordinates on the lattice, and after coming back from it.
std::vector<Values> carried_coordinates(const Mesh& mesh, bool is_block) {
  Evaluation evaluation;
  const LatticeMap lattice(evaluation.engine, mesh);
  REQUIRE(lattice.is_block() == is_block);
  return evaluation.run([&](Tape&) {
    const Tensor image = lattice.to_lattice(evaluation.input({1, mesh.node_count(), 3}, mesh.nodes));
    return std::vector{image, lattice.from_lattice(image)};
  });
}

}  // namespace

TEST_CASE("a block is its own lattice, the same one however it is numbered") {
  Random random(GENERATE(1, 2, 3));
  const auto turned = [](const Point& x) { return Point{x[0] - x[1], x[0] + x[1], x[2]}; };
  for (const Mesh& mesh : {jittered(unit_cubes(5, 3, 4), random), unit_cubes(1, 1, 1), unit_cubes(4, 4, 1),
                           mapped(unit_cubes(3, 3, 2), turned), bent_into_ring(unit_cubes(2, 7, 3), 12),
                           bent_into_ring(unit_cubes(2, 12, 1), 12)}) {
    const Mesh renumbered = scrambled(mesh, random);
    validate(renumbered, "mesh");
    const auto original = carried_coordinates(mesh, true), results = carried_coordinates(renumbered, true);
    CHECK(results[0] == original[0]);
    CHECK(results[1] == renumbered.nodes);
  }
  const Mesh box = unit_cubes(5, 3, 4);
  CHECK(carried_coordinates(scrambled(box, random), true)[0] == box.nodes);
}

TEST_CASE("a block in its lattice's order needs no table") {
  const Mesh mesh = unit_cubes(9, 7, 8);
  Engine engine(cpu_backend({.threads = 1}));
  const LatticeMap lattice(engine, mesh);
  CHECK(lattice.extents() == std::array<Index, 3>{10, 8, 9});
  const Variable field = engine.variable("field", Role::data, {1, 720, 1}, DType::float32);
  engine.record("there and back", [&](Tape& tape) {
    tape.assign(field, 2 * lattice.from_lattice(lattice.to_lattice(tape.read(field))));
  });
  CHECK(engine.fit().arena_bytes < 3 * field.type().bytes());
}

TEST_CASE("unused nodes leave a block a block, and get zeros") {
  Mesh mesh = unit_cubes(2, 2, 2);
  Values expected = mesh.nodes;
  mesh.nodes.insert(mesh.nodes.end(), {7, 7, 7});
  expected.resize(mesh.nodes.size());
  CHECK(carried_coordinates(mesh, true)[1] == expected);
}

TEST_CASE("any other mesh is embedded, keeping constants and volume in a lattice of bounded size") {
  Random random(4);
  const auto graded = [](const Point& x) { return Point{std::pow(1.6, x[0]), std::pow(1.4, x[1]), x[2]}; };
  const auto diagonal = [](const Point& x) { return Point{x[0] - x[1], x[0] + x[1] - x[2], x[0] + x[2]}; };
  const auto distant = [](const Point& x) { return x + Point{1e4, 1e4, 1e4}; };
  Mesh wedge = unit_cubes(1, 1, 1);
  wedge.elements[3] = wedge.elements[0], wedge.elements[7] = wedge.elements[4];

  for (const Mesh& part :
       {jittered(notched(unit_cubes(6, 5, 4)), random), notched(unit_cubes(9, 9, 1)), closed_ring(),
        mapped(notched(unit_cubes(9, 8, 2)), graded), mapped(notched(unit_cubes(80, 3, 1)), diagonal),
        beside(unit_cubes(3, 2, 2), unit_cubes(3, 2, 2)),
        beside(unit_cubes(3, 2, 2), mapped(unit_cubes(2, 2, 2), distant)), wedge}) {
    const Mesh mesh = scrambled(part, random);
    validate(mesh, "mesh");
    const Index nodes = mesh.node_count(), elements = mesh.element_count();
    INFO(elements << " elements");
    Evaluation evaluation;
    const LatticeMap lattice(evaluation.engine, mesh);
    const LatticeMap cells(evaluation.engine, mesh, Located::in_elements);
    const auto [depth, height, width] = lattice.extents();
    CHECK_FALSE(lattice.is_block());
    CHECK(depth * height * width <= 4 * nodes);

    const auto results = evaluation.run([&](Tape& tape) {
      const Tensor nodal = lattice.to_lattice(evaluation.input({1, nodes, 1}, Values(nodes, 1)));
      const Tensor by_element = cells.to_lattice(evaluation.input({1, elements, 1}, Values(elements, 1)));
      return std::vector{lattice.from_lattice(nodal), cells.from_lattice(by_element),
                         lattice.occupancy(tape, DType::float64), nodal, by_element};
    });
    Values used(nodes);
    for (const Index node : mesh.elements) used[node] = 1;
    CHECK(largest_gap(results[0], used) < 1e-12);
    CHECK(largest_gap(results[1], Values(elements, 1)) < 1e-12);

    const auto [low, high] = detail::bounds(mesh);
    double volume = dot(results[2], Values(results[2].size(), 1));
    for (int k = 0; k < 3; ++k) volume *= (high[k] - low[k]) / static_cast<double>(lattice.extents()[k] - 1);
    CHECK(volume == Approx(dot(detail::element_volumes(mesh), Values(elements, 1))));

    int holes = 0;  // Inside large elements.
    for (std::size_t k = 0; k < results[2].size(); ++k)
      holes += results[2][k] > 0.4 && results[3][k] * results[4][k] < 0.5;
    CHECK(holes == 0);
  }
}

TEST_CASE("the support holds all that the maps reach, where the mesh leaves much of its lattice empty") {
  const Mesh angle = carved(unit_cubes(12, 12, 2), [](const Point& x) { return x[0] > 3 && x[1] > 3; });
  const Mesh nearly_full = notched(unit_cubes(9, 9, 2));
  Evaluation evaluation;
  const LatticeMap lattice(evaluation.engine, angle), dense(evaluation.engine, nearly_full);
  const Index nodes = angle.node_count();
  const auto results = evaluation.run([&](Tape& tape) {
    CHECK_FALSE(dense.support(tape, DType::float64));
    const Tensor support = lattice.support(tape, DType::float64);
    return std::vector{support, lattice.to_lattice(evaluation.input({1, nodes, 1}, Values(nodes, 1))),
                       lattice.from_lattice(1 - support)};
  });
  CHECK(std::count(results[0].begin(), results[0].end(), 1) == 3 * (13 * 13 - 9 * 9));
  CHECK(largest_gap(results[0], results[1]) < 1e-12);
  CHECK(results[2] == Values(nodes, 0));
}

TEST_CASE("a lattice follows flat elements, and gives linear fields back exactly") {
  const Mesh mesh = mapped(notched(unit_cubes(8, 6, 1)), [](const Point& x) {
    return Point{x[0], 2 * x[1], 0.01 * x[2]};
  });
  const Values points = block_mesh({8, 6, 1}, {8, 12, 0.01}).nodes;
  Evaluation evaluation;
  const LatticeMap lattice(evaluation.engine, mesh, Located::in_elements);
  REQUIRE(lattice.extents() == std::array<Index, 3>{9, 7, 2});
  CHECK(LatticeMap(evaluation.engine, mesh, Located::in_elements, 2).extents() == std::array<Index, 3>{5, 4, 2});
  CHECK_THROWS_WITH(LatticeMap(evaluation.engine, mesh, Located::in_elements, 0), mentions("must be positive"));
  const auto results = evaluation.run([&](Tape&) {
    return std::vector{lattice.from_lattice(evaluation.input({1, 9, 7, 2, 3}, points))};
  });
  CHECK(largest_gap(results[0], detail::centroids(mesh)) < 1e-12);
}

TEST_CASE("a block's elements are a lattice too, however they are numbered") {
  Random random(5);
  const Mesh box = unit_cubes(4, 2, 3), mesh = scrambled(box, random);
  Evaluation evaluation;
  const LatticeMap lattice(evaluation.engine, mesh, Located::in_elements);
  CHECK(lattice.extents() == std::array<Index, 3>{4, 2, 3});
  const auto results = evaluation.run([&](Tape& tape) {
    CHECK_THROWS_WITH(lattice.to_lattice(tape.constant(0, DType::float64, {1, 2, 1})), mentions("expected [B, 24, C]"));
    const Tensor image = lattice.to_lattice(evaluation.input({1, 24, 3}, detail::centroids(mesh)));
    return std::vector{image, lattice.from_lattice(image), lattice.occupancy(tape, DType::float64)};
  });
  CHECK(results[0] == detail::centroids(box));
  CHECK(results[1] == detail::centroids(mesh));
  CHECK(results[2] == Values(24, 1));
}

}  // namespace fempinn::test
