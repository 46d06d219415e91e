#include <support/test.hpp>
#include <support/values.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>
#include <fempinn/physics/laws/st_venant_kirchhoff.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>

#include "small_cases.hpp"

namespace fempinn::test {
namespace {

/// No real material: it has every function of a dual number, and every invariant in a product with another.
struct EveryFunction {
  static constexpr const char* name = "every function";

  template <class Real>
  Real energy(const Invariants<Real>& c, const Real& lambda, const Real& mu) const {
    return mu * exp(-c.i1 * c.log_j) + lambda * log(3 + c.i2) / sqrt(3 + c.i1) + pow(4 + c.i2 + c.log_j, 1.5);
  }
};

using Motion = std::function<std::array<double, 3>(double x, double y, double z)>;

/// A unit cube with E = 2.6 and nu = 0.3, so mu = 1 and lambda = 1.5. The nodes of its surface are displaced.
Case moved_cube(Index cells, const Material& material, const Motion& motion) {
  Case cube{.mesh = block_mesh({cells, cells, cells}, {1, 1, 1}), .material = material};
  cube.young = SampleField(std::vector<double>(cube.mesh.element_count(), 2.6));
  cube.poisson.assign(cube.mesh.element_count(), 0.3);
  std::vector<double> prescribed;
  for (Index node = 0; node < cube.mesh.node_count(); ++node) {
    const double* at = &cube.mesh.nodes[3 * node];
    const bool is_outer = std::any_of(at, at + 3, [](double x) { return std::abs(x - 0.5) > 0.499; });
    for (const double value : motion(at[0], at[1], at[2])) {
      cube.fixed.push_back(is_outer ? 1 : 0);
      prescribed.push_back(is_outer ? value : 0);
    }
  }
  cube.prescribed = SampleField(prescribed);
  cube.settings.device = Device::cpu;
  cube.settings.threads = 1;
  return cube;
}

Motion squeezed_by(double share) {
  return [=](double, double, double z) { return std::array{0.0, 0.0, -share * z}; };
}

struct NewtonSolved {
  explicit NewtonSolved(const Case& problem) : report(solve(problem, results)) {}
  void check_stress(const std::array<double, 6>& expected) const {
    const std::vector<double>& stress = results.samples.at(0).stress;
    for (std::size_t k = 0; k < stress.size(); ++k)
      REQUIRE(stress[k] == Approx(expected[k % 6]).epsilon(1e-7).margin(1e-7));
  }

  KeptResults results;
  SolveReport report;
};

TEST_CASE("a material's force and tangent are the derivatives of its energy") {
  const Material material = GENERATE(Material(NeoHookean{}), Material(StVenantKirchhoff{}), Material(EveryFunction{}));
  INFO(material.name());
  Random random(5);
  Mesh mesh = block_mesh({2, 2, 1}, {2, 2, 1});
  for (double& x : mesh.nodes) x += random.uniform(-0.1, 0.1);
  mesh.element_kinds = {ElementKind::enhanced, ElementKind::full, ElementKind::bbar, ElementKind::incompatible};
  const ElementKind kind = GENERATE(ElementKind::full, ElementKind::bbar, ElementKind::enhanced, ElementKind::listed);
  INFO(name_of(kind));
  Engine engine(cpu_backend({.threads = 1}));
  const detail::Solid solid(Body(engine, mesh, {kind, GENERATE(2, 3)}, std::array{0.1, 0.2, 0.3, 0.4}), material);
  const auto nodal = [&] {
    const Variable variable = engine.variable("nodal", Role::data, {2, 18, 3}, DType::float64);
    variable.write(random_values(108, random, -0.15, 0.15));
    return variable;
  };
  const Variable u = nodal(), v = nodal(), force = nodal(), slope = nodal(), tangent = nodal(), difference = nodal();
  const Variable moduli = random_variable(engine, random, {2, 4}, DType::float64);
  engine.step([&](Tape& tape) {
    const Tensor young = 2 + tape.read(moduli), x = tape.read(u), h = 1e-5 * tape.read(v);
    const auto state = [&](const Tensor& at) { return solid.deformation(at, point_gradient(solid.body(), at)); };
    tape.backward(sum(solid.energy(state(x), young)), std::array{u});
    tape.assign(slope, tape.gradient(u));
    tape.assign(force, solid.internal_force(state(x), young));
    tape.assign(tangent, solid.tangent_product(state(x), young, 2 * h));
    tape.assign(difference, solid.internal_force(state(x + h), young) - solid.internal_force(state(x - h), young));
  });
  CHECK(relative_distance(force.values(), slope.values()) < 1e-12);
  CHECK(relative_distance(tangent.values(), difference.values()) < 1e-8);
}

TEST_CASE("no element's energy changes when the deformed body is turned") {
  Random random(7);
  Mesh mesh = block_mesh({2, 2, 1}, {2, 2, 1});
  for (double& x : mesh.nodes) x += random.uniform(-0.1, 0.1);
  mesh.element_kinds = {ElementKind::enhanced, ElementKind::full, ElementKind::bbar, ElementKind::incompatible};
  std::vector<double> u = random_values(54, random, -0.2, 0.2);
  for (int k = 0; k < 54; ++k) {
    const int next = k - k % 3 + (k + 1) % 3;  // A third of a turn about (1, 1, 1).
    u.push_back(mesh.nodes[next] + u[next] - mesh.nodes[k]);
  }
  Engine engine(cpu_backend({.threads = 1}));
  const detail::Solid solid(Body(engine, mesh, {ElementKind::listed}, std::array{0.45}), NeoHookean{});
  const Variable both = engine.variable("both", Role::data, {2, 18, 3}, DType::float64);
  const Variable energies = engine.variable("energies", Role::data, {2, 4}, DType::float64);
  both.write(u);
  engine.step([&](Tape& tape) {
    const detail::Deformation state = solid.deformation(tape.read(both), point_gradient(solid.body(), tape.read(both)));
    tape.assign(energies, solid.element_energy(state, tape.constant(1, DType::float64, {1, 4})));
  });
  const std::vector<double> found = energies.values();
  for (int element = 0; element < 4; ++element) CHECK(found[4 + element] == Approx(found[element]).epsilon(1e-12));
}

TEST_CASE("the Laplacian's inverse finds a displacement from its gradient") {
  const auto method = GENERATE(detail::SolveMethod::direct, detail::SolveMethod::multigrid);
  const Case beam = example_case("rubber", {{9, 5, 4}, 1});
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, beam.mesh, {}, beam.poisson);
  detail::ReferenceSolve inverse(body, beam.fixed, {.method = method, .threads = 1, .laplacian = true});
  Random random(6);
  const Variable u = random_variable(engine, random, {1, 300, 3}),
                 fitted = random_variable(engine, random, {1, 300, 3});
  const Program fit = engine.record("fit", [&](Tape& tape) {
    tape.assign(u, inverse.dofs().free(tape, DType::float32) * tape.read(u));
    tape.assign(fitted, inverse(point_stress_force(body, point_gradient(body, tape.read(u)),
                                                   inverse.young(tape, DType::float32))));
  });
  engine.bind();
  inverse.factorise(sample_of(times(beam.young, 1e-6), 0));
  engine.run(fit);
  CHECK(relative_distance(fitted.values(), u.values()) < (method == detail::SolveMethod::direct ? 1e-4 : 2e-2));
}

TEST_CASE("an element with its sides held, squeezed by 90%, has the analytic stress") {
  const double side = 1.5 * std::log(0.1) / 0.1;
  NewtonSolved(moved_cube(1, NeoHookean{}, squeezed_by(0.9)))
      .check_stress({side, side, side + (0.01 - 1) / 0.1, 0, 0, 0});
  const double green = (0.01 - 1) / 2;
  NewtonSolved(moved_cube(1, StVenantKirchhoff{}, squeezed_by(0.9)))
      .check_stress({1.5 * green / 0.1, 1.5 * green / 0.1, 0.1 * 3.5 * green, 0, 0, 0});
}

TEST_CASE("an element that is squeezed by 110% is named") {
  Case cube = moved_cube(1, GENERATE(Material(NeoHookean{}), Material(StVenantKirchhoff{})), squeezed_by(1.1));
  cube.mesh.element_ids = {77};
  CHECK_THROWS_WITH(NewtonSolved(cube), mentions("element 77 is inverted by any more than 90.9% of the load"));
  cube.settings.steps = 1;
  CHECK_THROWS_WITH(Trained(cube), mentions("element 77 is inverted"));
}

TEST_CASE("simple shear has the analytic stress") {
  const NewtonSolved sheared(moved_cube(3, NeoHookean{}, [](double, double, double z) {
    return std::array{0.0, 2 * z, 0.0};
  }));
  sheared.check_stress({0, 4, 0, 0, 2, 0});
}

TEST_CASE("a rigid rotation gives no stress") {
  const double angle = GENERATE(0.5, 2.5);
  const auto rotation = [=](double x, double y, double) {
    return std::array{x * std::cos(angle) - y * std::sin(angle) - x, x * std::sin(angle) + y * std::cos(angle) - y,
                      0.3};
  };
  Case cube = moved_cube(3, GENERATE(Material(NeoHookean{}), Material(StVenantKirchhoff{})), rotation);
  NewtonSolved(cube).check_stress({});

  // Held by one face, the rest has to follow.
  std::vector<double> prescribed = sample_of(cube.prescribed, 0);
  for (std::size_t k = 0; k < prescribed.size(); ++k) {
    if (cube.mesh.nodes[k / 3 * 3 + 2] > 0) prescribed[k] = cube.fixed[k] = 0;
  }
  cube.prescribed = SampleField(prescribed);
  NewtonSolved(cube).check_stress({});
}

TEST_CASE("under small loads every material and element is the linear one, to the full tolerance") {
  Case beam = small_case("rubber", 0, {{5, 2, 2}, 1});
  beam.forces = times(beam.forces, 1e-9);
  beam.material = GENERATE(Material(NeoHookean{}), Material(StVenantKirchhoff{}));
  Random random(9);
  for (double& x : beam.mesh.nodes) x *= random.uniform(0.98, 1.02);
  for (int k = 0; k < beam.mesh.element_count(); ++k)
    beam.mesh.element_kinds.push_back(static_cast<ElementKind>(k % 4));
  beam.settings.element = GENERATE(ElementKind::full, ElementKind::bbar, ElementKind::incompatible,
                                   ElementKind::enhanced, ElementKind::listed);
  const NewtonSolved large(beam);
  beam.material.reset();
  const NewtonSolved linear(beam);
  CHECK(large.report.newton.value().residual <= 1e-8);
  CHECK(relative_distance(large.results.samples[0].displacement, linear.results.samples[0].displacement) < 1e-7);
  CHECK(relative_distance(large.results.samples[0].stress, linear.results.samples[0].stress) < 1e-7);
}

TEST_CASE("large deformation refuses a tolerance under rounding") {
  Case beam = small_case("rubber", 1, {{4, 2, 2}, 2});
  beam.settings.tolerance = 1e-18;
  CHECK_THROWS_WITH(NewtonSolved(beam), mentions("Rounding in float64"));
}

TEST_CASE("the inverse formulation refuses a hyperelastic material") {
  Case block = example_case("inclusion", {{2, 2, 2}, 2});
  block.settings.device = Device::cpu;
  block.material = NeoHookean{};
  CHECK_THROWS_WITH(plan(block), mentions("needs a linear material, and this one is neo-hookean"));
}

TEST_CASE("training improves the rotating stages, and Newton's method goes on from them") {
  Case beam = small_case("rubber", 60, {{6, 2, 2}, 24});
  const NewtonSolved exact(beam);
  beam.settings.tolerance = raw_prediction;
  const Trained trained(beam);
  const std::vector<MethodFigures>& methods = trained.report.methods;
  REQUIRE(methods.size() == 3);
  CHECK(methods[0].is_estimate);
  CHECK(methods[0].error_bound < 0.7 * methods[1].error_bound);
  CHECK(methods[2].error_bound <= methods[0].error_bound);
  for (const auto& sample : trained.results.samples) {
    CHECK(relative_distance(sample.displacement, exact.results.samples[sample.sample].displacement) < 0.02);
  }

  beam.settings.tolerance = 1e-8;
  KeptResults refined;
  const SolveReport report = predict(trained.results.model, beam, refined);
  CHECK(report.newton.value().residual <= 1e-8);
  CHECK(report.newton.value().mean_iterations < exact.report.newton.value().mean_iterations);
  CHECK(relative_distance(refined.samples[3].displacement, exact.results.samples[3].displacement) < 1e-7);
}

TEST_CASE("stages under loads that would invert elements stay finite") {
  Case beam = small_case("rubber", 5, {{4, 2, 2}, 6});
  beam.forces = times(beam.forces, 30);
  beam.settings.tolerance = raw_prediction;
  const Trained trained(beam);
  CHECK(std::isfinite(trained.report.loss));
  for (const double stress : trained.results.samples.at(0).stress) REQUIRE(std::isfinite(stress));
}

}  // namespace
}  // namespace fempinn::test
