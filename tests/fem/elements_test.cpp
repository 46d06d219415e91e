#include <support/test.hpp>

#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/hex8/block_summaries.hpp>
#include <fempinn/fem/hex8/element_matrix.hpp>

#include "meshes.hpp"

namespace fempinn::test {
namespace {

ElementRule any_rule_with_stiffness() {
  const ElementKind kind =
      GENERATE(ElementKind::full, ElementKind::bbar, ElementKind::incompatible, ElementKind::enhanced);
  return {kind, GENERATE(2, 3)};
}

/// The box [0, 4] x [0, 3] x [0, 3], with every inner node moved.
Mesh distorted_patch(Random& random) {
  return mapped(unit_cubes(4, 3, 3), [&](Point x) {
    if (x[0] == 0 || x[0] == 4 || x[1] == 0 || x[1] == 3 || x[2] == 0 || x[2] == 3) return x;
    return x + Point{random.uniform(-0.3, 0.3), random.uniform(-0.3, 0.3), random.uniform(-0.3, 0.3)};
  });
}

/// The nodal forces of a constant stress on that box: the traction times each node's share of a face, and none inside.
Values patch_forces(const Mesh& mesh, const Values& stress) {
  const Point size{4, 3, 3};
  detail::Voigt<double> tensor;
  std::copy_n(stress.begin(), 6, tensor.values);
  const auto forces = [&](const Point& x) {
    Point normal, area;
    for (int k = 0; k < 3; ++k) normal[k] = x[k] == 0 ? -1 : x[k] == size[k] ? 1 : 0;
    for (int k = 0; k < 3; ++k) {
      area[k] = normal[k] * (normal[(k + 1) % 3] == 0 ? 1 : 0.5) * (normal[(k + 2) % 3] == 0 ? 1 : 0.5);
    }
    return traction(tensor, area);
  };
  return mapped(mesh, forces).nodes;
}

}  // namespace

TEST_CASE("a constant stress loads only the surface of a distorted mesh") {
  // One point integrates the faces of a warped element inexactly, so it passes on affine elements alone.
  const int order = GENERATE(1, 2, 3);
  Random random(order);
  const Mesh mesh = order == 1 ? unit_cubes(4, 3, 3) : distorted_patch(random);
  const Values stress = random_values(6, random);
  const Index nodes = mesh.node_count(), elements = mesh.element_count();

  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, {ElementKind::full, order});
  const auto results = evaluation.run([&](Tape&) {
    return std::vector{internal_force(body, evaluation.input({1, nodes, 6}, repeated(stress, nodes))),
                       element_stress_force(body, evaluation.input({1, elements, 6}, repeated(stress, elements)))};
  });
  CHECK(largest_gap(results[0], patch_forces(mesh, stress)) < 1e-13);
  CHECK(largest_gap(results[1], patch_forces(mesh, stress)) < 1e-13);
}

TEST_CASE("one Gauss point balances a constant stress inside a mesh that is distorted in plan") {
  Random random(9);
  const Mesh mesh = mapped(unit_cubes(4, 3, 3), [](const Point& x) {
    return x + 0.25 * Point{std::sin(7 * x[0] + 3 * x[1]), std::cos(5 * x[0] * x[1]), 0};
  });
  const Index nodes = mesh.node_count();
  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, {ElementKind::full, 1});
  const auto results = evaluation.run([&](Tape&) {
    const Tensor stress = evaluation.input({1, nodes, 6}, repeated(random_values(6, random), nodes));
    const Tensor force = reshape(internal_force(body, stress), {5, 4, 4, 3});
    return std::vector{force, slice(slice(slice(force, 0, 1, 4), 1, 1, 3), 2, 1, 3)};
  });
  CHECK(largest(results[0]) > 0.1);
  CHECK(largest(results[1]) < 1e-13);
}

TEST_CASE("every element passes the distorted patch test, whatever rigid motion is added") {
  const ElementRule rule = any_rule_with_stiffness();
  Random random(4);
  const Mesh mesh = scrambled(distorted_patch(random), random);
  const Index nodes = mesh.node_count(), elements = mesh.element_count();
  // With a Poisson's ratio of 1/4, lambda and mu are both 0.4.
  const Values strain{1, 2, -4, 0.5, 1.5, -1}, stress{0.4, 1.2, -3.6, 0.2, 0.6, -0.4};
  const Values u = mapped(mesh, [](const Point& x) {
                     return Point{x[0] + 0.5 * x[1], 2 * x[1] + 1.5 * x[2], -4 * x[2] - x[0]} + Point{3, 1, -2} +
                            cross(Point{0.7, -0.2, 1.1}, x);
                   }).nodes;

  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, rule, Values{0.25});
  const auto results = evaluation.run([&](Tape&) {
    const Tensor x = evaluation.input({1, nodes, 3}, u), recovered = recovered_stress(body, x);
    return std::vector{stiffness_product(body, x), internal_force(body, recovered), recovered,
                       element_stress(body, x),    element_strain(body, x),         sum(element_energy(body, x, x)),
                       von_mises(recovered)};
  });
  CHECK(largest_gap(results[0], patch_forces(mesh, stress)) < 1e-12);
  CHECK(largest_gap(results[1], patch_forces(mesh, stress)) < 1e-12);
  CHECK(largest_gap(results[2], repeated(stress, nodes)) < 1e-12);
  CHECK(largest_gap(results[3], repeated(stress, elements)) < 1e-12);
  CHECK(largest_gap(results[4], repeated(strain, elements)) < 1e-12);
  CHECK(results[5][0] == Approx(36 * dot(stress, strain)).epsilon(1e-13));
  CHECK(largest_gap(results[6], Values(nodes, std::sqrt((0.64 + 23.04 + 16) / 2 + 3 * 0.56))) < 1e-12);
}

TEST_CASE("the stiffness product is the assembly of the element matrices, and is symmetric") {
  const ElementRule rule = any_rule_with_stiffness();
  Random random(5);
  const std::string kind = GENERATE("distorted", "parallelepipeds", "nearly parallelepipeds", "both", "uniform");
  INFO(kind);
  Mesh mesh = mapped(unit_cubes(6, 4, 3), [](const Point& x) {
    return Point{x[0] + 0.05 * x[0] * x[0] + 0.3 * x[1], 0.7 * x[1] - 0.2 * x[2], 1.1 * x[2] + 0.4 * x[1]};
  });
  if (kind == "distorted") {
    mesh = jittered(mesh, random, 0.15);
    mesh.elements[3] = mesh.elements[0], mesh.elements[7] = mesh.elements[4];  // A wedge.
  } else if (kind == "nearly parallelepipeds") {
    mesh = jittered(mesh, random, 1e-10);
  } else if (kind == "both") {
    mesh.nodes[3 * 72] += 0.2;
  } else if (kind == "uniform") {
    mesh = block_mesh({6, 4, 3}, {1, 0.7, 0.3});
  }
  validate(mesh, "mesh", rule.gauss_order);
  const Index nodes = mesh.node_count(), elements = mesh.element_count();
  const Values u = random_values(3 * nodes, random), v = random_values(3 * nodes, random);
  const Values young = random_values(elements, random, 1, 10);
  Values poisson = random_values(elements, random, -0.3, 0.49);
  if (kind == "uniform") std::copy_n(poisson.begin(), 32, poisson.begin() + 32);

  Values product(3 * nodes), energies(elements);
  for (Index element = 0; element < elements; ++element) {
    const detail::ElementMatrix matrix = detail::element_stiffness(mesh, element, poisson[element], rule);
    const auto unknown = [&](int k) { return 3 * mesh.elements[8 * element + k / 3] + k % 3; };
    for (int k = 0; k < 576; ++k) {
      product[unknown(k / 24)] += young[element] * matrix[k] * u[unknown(k % 24)];
      energies[element] += v[unknown(k / 24)] * matrix[k] * u[unknown(k % 24)];
    }
  }

  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, rule, poisson);
  const auto results = evaluation.run([&](Tape&) {
    const Tensor x = evaluation.input({1, nodes, 3}, u), y = evaluation.input({1, nodes, 3}, v);
    const Tensor moduli = evaluation.input({1, elements}, young);
    return std::vector{stiffness_product(body, x, moduli), stiffness_product(body, y, moduli),
                       element_energy(body, x, y)};
  });
  CHECK(largest_gap(results[0], product) < 1e-12 * largest(product));
  CHECK(largest_gap(results[2], energies) < 1e-12 * largest(energies));
  CHECK(dot(results[0], v) == Approx(dot(results[1], u)).epsilon(1e-12));
}

TEST_CASE("elements count as parallelepipeds, and as copies of each other, only if they are so to rounding") {
  using Counts = std::array<int, 2>;
  const auto affine_and_copies = [](const Mesh& mesh, const Values& poisson = {}) {
    Counts counts{};
    Index first = 0;
    for (const detail::BlockSummary& block : detail::block_summaries(mesh, poisson)) {
      counts[0] += block.affine;
      counts[1] += block.original != first ? 1 : 0;
      first += detail::element_block;
    }
    return counts;
  };
  Random random(10);
  const Mesh block = block_mesh({20, 5, 5}, {3, 0.7, 1});
  const auto turned = [](const Point& x) { return Point{0.6 * x[0] - 0.8 * x[1], 0.8 * x[0] + 0.6 * x[1], x[2]}; };
  const auto graded = [](const Point& x) { return Point{x[0] + 1e-12 * x[0] * x[0], x[1], x[2]}; };
  CHECK(affine_and_copies(block) == Counts{16, 15});
  CHECK(affine_and_copies(mapped(block, turned)) == Counts{16, 15});
  CHECK(affine_and_copies(mapped(block, graded)) == Counts{16, 0});
  CHECK(affine_and_copies(jittered(block, random, 1e-13)) == Counts{0, 0});

  Values poisson(500, 0.3);
  poisson[499] = 0.31;
  CHECK(affine_and_copies(block, poisson) == Counts{16, 14});
  // What is rounding beside the whole mesh is not so beside a tiny element.
  const Mesh speck = jittered(block_mesh({1, 1, 1}, {1e-9, 1e-9, 1e-9}), random, 1e-17);
  CHECK(affine_and_copies(beside(block, speck)) == Counts{15, 14});
}

TEST_CASE("an element matrix has the six rigid motions as its only modes without energy") {
  const ElementRule rule = any_rule_with_stiffness();
  Random random(6);
  const Mesh mesh = jittered(unit_cubes(1, 1, 1), random);
  detail::ElementMatrix matrix = detail::element_stiffness(mesh, 0, 0.3, rule);
  // Cholesky's method with pivoting stops at the rank.
  int rank = 0;
  for (;; ++rank) {
    int pivot = 0;
    for (int k = 0; k < 24; ++k) pivot = matrix[25 * k] > matrix[25 * pivot] ? k : pivot;
    if (matrix[25 * pivot] < 1e-10) break;
    const detail::ElementMatrix before = matrix;
    for (int k = 0; k < 576; ++k) {
      matrix[k] -= before[24 * pivot + k / 24] * before[24 * pivot + k % 24] / before[25 * pivot];
    }
  }
  CHECK(rank == 18);
  CHECK(largest({matrix.begin(), matrix.end()}) < 1e-13);
}

TEST_CASE("on one element, assembling the recovered stress gives K u") {
  const ElementKind kind =
      GENERATE(ElementKind::full, ElementKind::bbar, ElementKind::incompatible, ElementKind::enhanced);
  Random random(7);
  const Mesh mesh = jittered(unit_cubes(1, 1, 1), random);
  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, {kind, 2}, Values{0.45});
  const auto results = evaluation.run([&](Tape&) {
    const Tensor u = evaluation.input({2, 8, 3}, random_values(48, random));
    return std::vector{internal_force(body, recovered_stress(body, u)), stiffness_product(body, u)};
  });
  CHECK(largest_gap(results[0], results[1]) < 1e-13);
}

TEST_CASE("one layer of incompatible elements is exact in pure bending") {
  const Mesh mesh = mapped(block_mesh({3, 1, 1}, {9, 1, 1}), [](const Point& x) { return x - Point{0, 0.5, 0.5}; });
  const Values u =
      mapped(mesh, [](const Point& x) {
        return Point{x[0] * x[2], -0.3 * x[1] * x[2], -(x[0] * x[0] + 0.3 * (x[2] * x[2] - x[1] * x[1])) / 2};
      }).nodes;
  Values stress(6 * mesh.node_count());
  for (Index node = 0; node < mesh.node_count(); ++node) stress[6 * node] = mesh.nodes[3 * node + 2];

  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, {ElementKind::incompatible, 2}, Values{0.3});
  const auto results = evaluation.run([&](Tape&) {
    return std::vector{recovered_stress(body, evaluation.input({1, mesh.node_count(), 3}, u))};
  });
  CHECK(largest_gap(results[0], stress) < 1e-12);
}

TEST_CASE("assembly gives the same bits on any number of threads", "[threads]") {
  Random random(8);
  const bool scramble = GENERATE(false, true);
  const Index batch = GENERATE(1, 2);
  const double distortion = GENERATE(0.0, 0.2);
  const Mesh block = jittered(unit_cubes(21, 7, 9), random, distortion),
             mesh = scramble ? scrambled(block, random) : block;
  const Values u = random_values(batch * 3 * mesh.node_count(), random);
  const auto on_threads = [&](int threads) {
    Evaluation evaluation(DType::float32, threads);
    const Body body(evaluation.engine, mesh, {}, Values{0.3});
    return evaluation.run([&](Tape&) {
      const Tensor x = evaluation.input({batch, mesh.node_count(), 3}, u);
      return std::vector{stiffness_product(body, x), internal_force(body, strain_moments(body, x)),
                         element_energy(body, x, x)};
    });
  };
  const bool same = on_threads(1) == on_threads(2) && on_threads(1) == on_threads(5);
  CHECK(same);
}

TEST_CASE("a body holds only the tables that its operations read") {
  const Mesh mesh = unit_cubes(16, 16, 16);
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, mesh);
  const Variable stress = engine.variable("stress", Role::data, {1, mesh.node_count(), 6}, DType::float32);
  const Variable force = engine.variable("force", Role::data, {1, mesh.node_count(), 3}, DType::float32);
  engine.record("assemble", [&](Tape& tape) { tape.assign(force, internal_force(body, tape.read(stress))); });
  // Four bytes each: 21 modes, 9 rows of connectivity and 8 corners an element; an offset and 6 + 3 + 3 values a node.
  CHECK(engine.fit().arena_bytes <
        static_cast<std::size_t>(152 * mesh.element_count() + 52 * mesh.node_count() + 4096));
}

TEST_CASE("element operations name what is wrong with their operands") {
  const Mesh mesh = unit_cubes(2, 1, 1);
  Engine engine(cpu_backend({.threads = 1}));
  CHECK_THROWS_WITH(Body(engine, mesh, {}, Values{0.3, 0.5}), mentions("0.5 in element 1"));
  CHECK_THROWS_WITH(Body(engine, mesh, {}, Values{0.3, 0.3, 0.3}), mentions("3 Poisson's ratios for 2 elements"));
  CHECK_THROWS_WITH(Body(engine, mesh, {ElementKind::full, 1}, Values{0.3}), mentions("hourglass"));
  CHECK_THROWS_WITH(Body(engine, mesh, {ElementKind::full, 4}), mentions("gauss_order is 4"));
  CHECK_THROWS_WITH(Body(engine, mesh, {ElementKind::bbar, 2}), mentions("need a Poisson's ratio"));

  const Body body(engine, mesh);
  engine.record("mistakes", [&](Tape& tape) {
    const Tensor u = tape.constant(0, DType::float32, {2, 12, 3});
    CHECK_THROWS_WITH(internal_force(body, u), mentions("[B, 12, 6], but got float32 [2, 12, 3]"));
    CHECK_THROWS_WITH(strain_moments(body, u, tape.constant(1, DType::float32, {3, 2})), mentions("[2 or 1, 2]"));
    CHECK_THROWS_WITH(strain_moments(body, u, tape.constant(1, DType::float64, {2, 2})), mentions("got float64"));
    CHECK_THROWS_WITH(stiffness_product(body, u), mentions("stiffness_product: the body has no Poisson's ratio"));
  });
}

}  // namespace fempinn::test
