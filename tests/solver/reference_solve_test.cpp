#include <cmath>

#include <support/test.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

using detail::SolveMethod;

struct NamedPart {
  const char* name;
  Part part;
};

std::vector<NamedPart> awkward_parts() {
  Random random(3);
  Part distorted = cantilever({8, 4, 4}, {2, 1, 1});
  distorted.jitter(0.04, random);

  Part graded = cantilever({9, 4, 4}, {1, 1, 1});
  for (double& coordinate : graded.mesh.nodes) coordinate = std::pow(coordinate, 2.0);

  Part plate = cantilever({10, 10, 1}, {1, 1, 0.05});
  plate.rule.kind = ElementKind::incompatible;

  Part rollers = cantilever({4, 4, 4}, {1, 1, 1});
  std::fill(rollers.fixed.begin(), rollers.fixed.end(), 0);
  rollers.hold(0, 0, "x");
  rollers.hold(1, 0, "y");
  rollers.hold(2, 0, "z");
  rollers.rule = {ElementKind::bbar, 3};
  rollers.poisson = 0.45;

  Part bodies = cantilever({4, 2, 2}, {2, 1, 1});
  bodies.add_block({3, 3, 3}, {1, 1, 1}, {0, 2, 0});
  bodies.add_block({1, 1, 1}, {1, 1, 1}, {0, 4, 0});
  bodies.mesh.nodes.insert(bodies.mesh.nodes.end(), {9, 9, 9});
  bodies.fixed.resize(bodies.mesh.nodes.size());
  bodies.hold(0, 0);
  bodies.shuffle_nodes(random);

  return {{"distorted", distorted},
          {"graded", graded},
          {"plate", plate},
          {"rollers", rollers},
          {"bodies", bodies},
          {"flat elements", cantilever({4, 4, 12}, {1, 1, 0.5})},
          {"slender", cantilever({60, 1, 1}, {60, 1, 1})},
          {"one element", cantilever({1, 1, 1}, {1, 1, 1})}};
}

}  // namespace

TEST_CASE("the reference solve is symmetric, accurate, and zero where there is no unknown") {
  Random random(1);
  for (const auto& [name, part] : awkward_parts()) {
    const Values young = random_moduli(part, 4, random);
    const Values f = random_values(part.fixed.size(), random);
    const Values g = random_values(part.fixed.size(), random);
    const ExactSolver exact(part, young);
    const Values solution = exact.solve(f);
    for (const SolveMethod method : {SolveMethod::direct, SolveMethod::multigrid}) {
      for (const DType dtype : {DType::float32, DType::float64}) {
        Rig rig(part, young, {.dtype = dtype, .method = method});
        INFO(name << ", " << rig.reference.description());
        REQUIRE(rig.reference.method() == method);
        const Values u = rig.apply(f);
        const Values v = rig.apply(g);
        const double rounding = dtype == DType::float32 ? 1e-3 : 1e-7;
        CHECK(exact.error(u, solution) < (method == SolveMethod::direct ? rounding : 0.03));
        CHECK(std::abs(dot(g, u) - dot(f, v)) < rounding * std::sqrt(dot(f, u) * dot(g, v)));
        CHECK(std::equal(u.begin(), u.end(), solution.begin(), [](double a, double b) { return b != 0 || a == 0; }));
      }
    }
  }
}

TEST_CASE("on a plain block of voxels the reference solve is as accurate, and symmetric") {
  Random random(6);
  for (const auto& [kind, poisson] : {std::pair{ElementKind::full, 0.3}, {ElementKind::enhanced, 0.45}}) {
    Part part = cantilever({33, 12, 12}, {2.75, 1, 1});
    part.rule.kind = kind;
    part.poisson = poisson;
    const Values young = random_moduli(part, 10, random);
    const Values f = random_values(part.fixed.size(), random), g = random_values(part.fixed.size(), random);
    Rig rig(part, young, {.contrast = 10, .takes_voxels = true});
    REQUIRE(rig.reference.is_on_voxels());
    const Values u = rig.apply(f), v = rig.apply(g);
    const ExactSolver exact(part, young);
    CHECK(exact.error(u, exact.solve(f)) < 0.03);
    CHECK(std::abs(dot(g, u) - dot(f, v)) < 1e-3 * std::sqrt(dot(f, u) * dot(g, v)));
  }
}

TEST_CASE("a slender beam of voxels takes about as many iterations as a cube") {
  for (const std::array<Index, 3>& cells : {std::array<Index, 3>{17, 17, 17}, {128, 16, 16}, {60, 60, 10}}) {
    const Part part = cantilever(cells, {1.0 * cells[0], 1.0 * cells[1], 1.0 * cells[2]});
    const Values young(part.mesh.element_count(), 1);
    Rig rig(part, young, {.takes_voxels = true});
    REQUIRE(rig.reference.is_on_voxels());
    rig.load(0, young, Values(part.fixed.size(), 1), {}, {});
    rig.solver.reset();
    REQUIRE(rig.solver.converge(1e-8));
    CHECK(rig.solver.accuracy()[0].iterations <= 13);
  }
}

TEST_CASE("a block gets the multigrid of voxels when its faces are distorted too") {
  Random random(7);
  Part part = cantilever({17, 16, 15}, {17, 16, 15});
  part.jitter(0.2, random);
  const Values young = random_moduli(part, 10, random);
  Rig rig(part, young, {.takes_voxels = true});
  REQUIRE(rig.reference.is_on_voxels());
  rig.load(0, young, random_values(part.fixed.size(), random), {}, {});
  rig.solver.reset();
  REQUIRE(rig.solver.converge(1e-8));
  CHECK(rig.solver.accuracy()[0].iterations <= 30);
}

TEST_CASE("multigrid on three levels gives the same bits on any number of threads", "[threads]") {
  Random random(2);
  Part part = cantilever({20, 10, 10}, {2, 1, 1});
  part.jitter(0.02, random);
  const Values young = random_moduli(part, 10, random);
  const Values f = random_values(part.fixed.size(), random);
  const detail::ReferenceOptions options{.method = SolveMethod::multigrid, .factor_bytes = 0};
  Rig one(part, young, options, 1, 1);
  CHECK_THAT(one.reference.description(), mentions("3 levels"));
  CHECK(one.apply(f) == Rig(part, young, options, 1, 3).apply(f));

  one.load(0, young, f, {}, {});
  one.solver.reset();
  REQUIRE(one.solver.converge(1e-8));
  CHECK(one.solver.accuracy()[0].iterations <= 30);
}

TEST_CASE("the factor gives the same bits on any number of threads, and after a second factorisation", "[threads]") {
  Random random(4);
  const Part part = cantilever({10, 6, 6}, {2, 1, 1});
  const Values young = random_moduli(part, 10, random);
  const Values f = random_values(part.fixed.size(), random);
  Rig again(part, random_moduli(part, 10, random), {.refactorises = true}, 1, 3);
  again.reference.factorise(young);
  CHECK(again.apply(f) == Rig(part, young, {}).apply(f));

  // Threads share out the samples of a batch, too.
  Rig batch(part, young, {}, 4, 2);
  batch.load(3, young, f, {}, {});
  batch.apply(f);
  CHECK(batch.displacement(0) == again.displacement());
  CHECK(batch.displacement(3) == again.displacement());
}

TEST_CASE("a part too slender for float32 gets a float64 factor") {
  Part part = cantilever({1000, 1, 1}, {1000, 1, 1});
  part.rule.kind = ElementKind::incompatible;
  const Values young(1000, 1);
  Values f(part.fixed.size(), 0);
  for (std::size_t k = f.size() - 1; k > f.size() - 12; k -= 3) f[k] = 0.25;
  Rig rig(part, young, {});
  CHECK_THAT(rig.reference.description(), mentions("float64"));
  rig.load(0, young, f, {}, {});
  rig.solver.reset();
  REQUIRE(rig.solver.converge(1e-8));
  CHECK(rig.solver.accuracy()[0].iterations <= 6);
  CHECK(rig.displacement().back() == Approx(4e9).epsilon(1e-3));  // F L^3 / (3 E I)
}

TEST_CASE("a nearly incompressible body gets a factor where multigrid would be cheaper for another", "[threads]") {
  const auto method = [](double poisson) {
    const Part part = cantilever({18, 18, 18}, {1, 1, 1});
    Engine engine(cpu_backend({.threads = 1}));
    return detail::ReferenceSolve(Body(engine, part.mesh, {}, {&poisson, 1}), part.fixed, {.applications = 6}).method();
  };
  CHECK(method(0.3) == SolveMethod::multigrid);
  CHECK(method(0.4999) == SolveMethod::direct);
}

}  // namespace fempinn::test
