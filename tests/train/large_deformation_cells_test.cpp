// Large deformation on every cell, and on meshes that mix them.
#include <support/cut_blocks.hpp>
#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/physics/large_deformation/follower_pressure.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>

#include "small_cases.hpp"

namespace fempinn::test {
namespace {

KeptResults::Sample solution_of(const Case& problem) {
  KeptResults results;
  solve(problem, results);
  return results.samples.at(0);
}

double largest_miss(const Values& stress, const std::array<double, 6>& expected) {
  double miss = stress.empty() ? INFINITY : 0;
  for (std::size_t k = 0; k < stress.size(); ++k) miss = std::max(miss, std::abs(stress[k] - expected[k % 6]));
  return miss;
}

/// The force that squeezes a neo-Hookean pad of 2 x 2 x 1, which is bonded to two plates, by a tenth. The mesh is of an
/// eighth of it.
double pad_force(const Cut& cut, const std::array<Index, 3>& cells) {
  Case pad = cut_body(cut, cells, {1, 1, 0.5}, 1, 0.499);
  pad.material = NeoHookean{};
  pad.settings.tolerance = 1e-4;
  Values prescribed(pad.fixed.size());
  for (std::size_t k = 0; k < prescribed.size(); ++k) {
    const bool is_bonded = pad.mesh.nodes[k - k % 3 + 2] == 0.5;
    pad.fixed[k] = is_bonded || pad.mesh.nodes[k] == 0 ? 1 : 0;
    prescribed[k] = is_bonded && k % 3 == 2 ? -0.05 : 0;
  }
  pad.prescribed = SampleField(prescribed);
  return 4 * dot(solution_of(pad).internal_force, prescribed) / 0.05;
}

TEST_CASE("on every cell, forces and tangents are the derivatives of the energy and of the pressure's work") {
  const Cut cut = GENERATE(from_range(all_cuts));
  INFO(cut.name);
  Random random(5);
  Mesh mesh = cut.of_block({1, 2, 1}, {1, 2, 1});
  for (double& x : mesh.nodes) x += random.uniform(-0.03, 0.03);
  Values poisson(mesh.element_count(), 0.499);
  poisson[0] = 0.3;
  const std::vector<detail::Face> faces = detail::free_faces(mesh);
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, mesh, {cut.kind.value_or(ElementKind::enhanced)}, poisson);
  const detail::Solid solid(body, NeoHookean{});
  const detail::FollowerPressure follower(body, faces);
  const auto nodal = [&] {
    const Variable variable = engine.variable("nodal", Role::data, {2, mesh.node_count(), 3}, DType::float64);
    variable.write(random_values(6 * mesh.node_count(), random, -0.04, 0.04));
    return variable;
  };
  const Variable u = nodal(), v = nodal(), force = nodal(), slope = nodal(), tangent = nodal(), difference = nodal();
  const Variable moduli = random_variable(engine, random, {2, mesh.element_count()}, DType::float64);
  const Variable pressures = random_variable(engine, random, {2, follower.face_count()}, DType::float64);
  engine.step([&](Tape& tape) {
    using Part = detail::FollowerPressure::Part;
    const Tensor young = 2 + tape.read(moduli), p = tape.read(pressures), x = tape.read(u), h = 1e-5 * tape.read(v);
    const auto state = [&](const Tensor& at) { return solid.deformation(at, point_gradient(body, at)); };
    const auto net = [&](const Tensor& at) { return solid.internal_force(state(at), young) + follower.forces(p, at); };
    tape.backward(sum(solid.energy(state(x), young)), std::array{u});
    tape.assign(slope, tape.gradient(u));
    tape.assign(force, solid.internal_force(state(x), young));
    tape.assign(tangent, 2 * (solid.tangent_product(state(x), young, h) + follower.rate(Part::symmetric, p, x, h) +
                              follower.rate(Part::skew, p, x, h)));
    tape.assign(difference, net(x + h) - net(x - h));
  });
  CHECK(relative_distance(force.values(), slope.values()) < 1e-11);
  CHECK(relative_distance(tangent.values(), difference.values()) < 1e-8);
}

TEST_CASE("on every cell, simple shear has the analytic stress") {
  const Cut cut = GENERATE(from_range(all_cuts));
  INFO(cut.name);
  constexpr double poisson = 0.499;
  Case cube = cut_body(cut, {2, 2, 2}, {1, 1, 1}, 2 * (1 + poisson), poisson);
  cube.material = NeoHookean{};
  Values prescribed(cube.fixed.size());
  for (std::size_t k = 0; k < prescribed.size(); ++k) {
    const auto at = std::span(cube.mesh.nodes).subspan(k - k % 3, 3);
    cube.fixed[k] = std::ranges::any_of(at, [](double x) { return x == 0 || x == 1; }) ? 1 : 0;
    prescribed[k] = cube.fixed[k] != 0 && k % 3 == 1 ? 2 * at[2] : 0;
  }
  cube.prescribed = SampleField(prescribed);
  CHECK(largest_miss(solution_of(cube).stress, {0, 4, 0, 0, 2, 0}) < 1e-5);
}

TEST_CASE("a pressure on every kind of facet is the Cauchy stress of the body that it surrounds") {
  const Cut cut = GENERATE(from_range(all_cuts));
  INFO(cut.name);
  Case cube = cut_body(cut, {1, 2, 1}, {1, 1, 1}, 1, 0.3);
  cube.material = NeoHookean{};
  for (std::size_t k = 0; k < cube.fixed.size(); ++k) cube.fixed[k] = cube.mesh.nodes[k] == 0 ? 1 : 0;
  Values pressure(detail::element_sides * cube.mesh.element_count());
  for (const detail::Face face : detail::free_faces(cube.mesh)) pressure[face] = 0.2;
  cube.pressure = SampleField(pressure);
  CHECK(largest_miss(solution_of(cube).stress, {-0.2, -0.2, -0.2, 0, 0, 0}) < 1e-6);
}

TEST_CASE("a pressure on a face that the cell lacks is refused") {
  Case cube = cut_cantilevers(tet10_cut, {1, 1, 1}, 1, 0.01);
  cube.material = NeoHookean{};
  Values pressure(detail::element_sides * cube.mesh.element_count());
  pressure[10] = 1;
  cube.pressure = SampleField(pressure);
  CHECK_THROWS_WITH(solution_of(cube), mentions("face S5 of element 1; the element has no such face"));
}

TEST_CASE("under small loads every cell is its linear element") {
  const Cut cut = GENERATE(from_range(all_cuts));
  INFO(cut.name);
  Case beam = cut_cantilevers(cut, {2, 2, 2}, 1, 1e-11);
  const KeptResults::Sample linear = solution_of(beam);
  beam.material = NeoHookean{};
  const KeptResults::Sample large = solution_of(beam);
  CHECK(relative_distance(large.displacement, linear.displacement) < 1e-6);
  CHECK(relative_distance(large.stress, linear.stress) < 1e-6);
}

TEST_CASE("a bonded pad of rubber does not lock on quadratic cells") {
  // Eight-node hexahedra give 0.807 on these cells, and this on 12 x 12 x 6. A `full` 20-node one gives 0.881.
  constexpr double fine_force = 0.768;
  CHECK(pad_force(tet10_cut, {4, 4, 2}) == Approx(fine_force).epsilon(0.01));
  CHECK(pad_force(hex20_cut, {4, 4, 2}) == Approx(fine_force).epsilon(0.05));
}

TEST_CASE("the rotating stages train on other cells, and Newton's method goes on from them") {
  const Cut cut = GENERATE(tet10_cut, mixed_linear_cut);
  INFO(cut.name);
  Case beam = cut_cantilevers(cut, {3, 2, 1}, 12, 0.005);
  beam.material = NeoHookean{};
  beam.settings.steps = 40;
  const Trained trained(beam);
  const std::vector<MethodFigures>& methods = trained.report.methods;
  REQUIRE(methods.size() == 3);
  CHECK(methods[0].error_bound < 0.8 * methods[1].error_bound);

  Predictor predictor(trained.results.model, {.device = Device::cpu, .threads = 1});
  const Values young = sample_of(beam.young, 0), forces = sample_of(beam.forces, 0);
  beam.young = SampleField(young);
  beam.forces = SampleField(forces);
  beam.settings.held_out.reset();
  CHECK(relative_distance(predictor.predict({young, forces}, 1e-8).displacement, solution_of(beam).displacement) <
        1e-6);
}

}  // namespace
}  // namespace fempinn::test
