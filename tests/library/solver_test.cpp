#include <cmath>

#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <fempinn/fempinn.h>

namespace fempinn::test {
namespace {

Case solver_case(const char* example, const std::array<Index, 3>& cells) {
  Case problem = example_case(example, {cells, 3});
  problem.settings = {.device = Device::cpu, .threads = 2};
  return problem;
}

double relative_gap(std::span<const double> found, std::span<const double> expected) {
  REQUIRE(found.size() == expected.size());
  double gap = 0, size = 0;
  for (std::size_t k = 0; k < found.size(); ++k) {
    gap = std::max(gap, std::abs(found[k] - expected[k]));
    size = std::max(size, std::abs(expected[k]));
  }
  return gap / size;
}

TEST_CASE("a Solver gives each sample what solve does", "[threads]") {
  const Case problem = solver_case(GENERATE("cantilever", "bent", "rubber"), {5, 3, 2});
  Results expected;
  solve(problem, expected);
  Solver solver(problem);
  CHECK(relative_gap(solver.solve().displacement, expected.samples[0].displacement) < 1e-6);
  for (const Index sample : {2, 1}) {
    const SampleResult& found = solver.solve(SampleArrays(problem, sample));
    CHECK(relative_gap(found.displacement, expected.samples[sample].displacement) < 1e-6);
    CHECK(relative_gap(found.stress, expected.samples[sample].stress) < 1e-6);
  }
}

TEST_CASE("a Solver of voxels starts from a guess, and gives the same bits on any threads") {
  Case problem = solver_case("cantilever", {32, 12, 12});
  Solver solver(problem);
  const std::vector<double> u = copy_of(solver.solve({}, 1e-6).displacement);
  const int from_rest = solver.iterations();
  CHECK(solver.solve({.guess = u}, 1e-4).error_bound.value() <= 1e-4);
  CHECK(solver.iterations() < from_rest / 3);
  problem.settings.threads = 1;
  CHECK(copy_of(Solver(problem).solve({}, 1e-6).displacement) == u);
}

TEST_CASE("a Solver refuses a bad sample, and takes the next") {
  const Case problem = solver_case("cantilever", {4, 2, 2});
  Solver solver(problem);
  std::vector<double> young(16, 1e9);
  CHECK_THROWS_WITH(solver.solve({.young = std::span(young).first(15)}), mentions("young has 15 values"));
  young[3] = -1;
  CHECK_THROWS_WITH(solver.solve({.young = young}), mentions("young is -1 at element 3"));
  CHECK_THROWS_WITH(solver.solve({.pressure = young}), mentions("takes no pressure"));
  CHECK_THROWS_WITH(solver.solve({.guess = std::vector<double>(135, NAN)}), mentions("guess is not finite"));
  CHECK(solver.solve().error_bound.value() <= 1e-8);
}

TEST_CASE("a Solver takes temperatures, and an Adjoint gives the gradients of its answer") {
  Case problem{.mesh = block_mesh({3, 2, 1}, {3, 2, 1}), .settings = {.tolerance = 1e-12, .device = Device::cpu}};
  problem.laws = {.list = {expanding(laws::IsotropicElasticity{})}, .fields = {5, 0.3, 0.1, 0.2, 0.3, 0, 0, 0, 0}};
  for (std::size_t k = 0; k < problem.mesh.nodes.size(); ++k)
    problem.fixed.push_back(problem.mesh.nodes[k - k % 3] == 0);
  std::vector<double> young{1, 2, 3, 1, 2, 3}, temperature(24, 1), slope(72);
  slope[70] = 1;
  Solver solver(problem);
  const auto answer = [&] { return copy_of(solver.solve({.young = young, .temperature = temperature}).displacement); };
  Adjoint adjoint(problem);
  const Adjoint::Gradients found = adjoint({.young = young, .temperature = temperature}, answer(), slope);
  for (const auto& [value, gradient] :
       {std::pair(&young[4], found.young.at(4)), {&temperature[20], found.temperature.at(20)}}) {
    *value += 1e-4;
    const double above = answer()[70];
    *value -= 2e-4;
    CHECK((above - answer()[70]) / 2e-4 == Approx(gradient).epsilon(1e-5));
    *value += 1e-4;
  }
  CHECK_THROWS_WITH(adjoint({}, young, slope), mentions("the solution has 6 values"));
}

TEST_CASE("the C interface solves conduction in the caller's arrays") {
  const Mesh mesh = block_mesh({2, 1, 1}, {2, 1, 1});
  const std::vector<std::int32_t> fixed{1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1};
  const std::vector<double> prescribed{0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8}, conductivity{1, 3};
  fempinn_body body{12, 2, 8, 0, mesh.nodes.data(), mesh.elements.data(), nullptr, fixed.data()};
  const fempinn_options options{.size = sizeof options, .device = FEMPINN_DEVICE_CPU, .threads = 1};
  fempinn_solver* solver = nullptr;
  REQUIRE(fempinn_solver_create(&body, &options, &solver) == FEMPINN_OK);
  std::vector<double> temperature(fempinn_solver_count(solver, FEMPINN_TEMPERATURE));
  CHECK(fempinn_solver_get(solver, FEMPINN_TEMPERATURE, temperature.data(), 12) == FEMPINN_BAD_INPUT);
  CHECK(fempinn_solver_set(solver, FEMPINN_YOUNG, conductivity.data(), 2) == FEMPINN_OK);
  CHECK(fempinn_solver_set(solver, FEMPINN_PRESCRIBED, prescribed.data(), 12) == FEMPINN_OK);
  CHECK(fempinn_solver_solve(solver, 0) == FEMPINN_OK);
  CHECK(fempinn_solver_get(solver, FEMPINN_TEMPERATURE, temperature.data(), 12) == FEMPINN_OK);
  CHECK(temperature.at(5) == Approx(6));
  CHECK(fempinn_solver_count(solver, FEMPINN_STRESS) == 0);
  fempinn_solver_close(solver);

  body.index_base = 1;
  CHECK(fempinn_solver_create(&body, &options, &solver) == FEMPINN_BAD_INPUT);
  CHECK(solver == nullptr);
}

}  // namespace
}  // namespace fempinn::test
