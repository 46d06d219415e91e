#include <support/test.hpp>

#include <limits>

#include <fempinn/cpu/backend.hpp>
#include <fempinn/fem/elasticity.hpp>
#include "small_cases.hpp"

namespace fempinn::test {
namespace {

std::vector<double> assembled(const Mesh& mesh, const std::vector<double>& stress) {
  Engine engine(cpu_backend({.threads = 1, .reference = true}));
  const Body body(engine, mesh);
  const Variable given = engine.variable("stress", Role::data, {1, mesh.node_count(), 6}, DType::float64);
  const Variable force = engine.variable("force", Role::data, {1, mesh.node_count(), 3}, DType::float64);
  given.write(stress);
  engine.step([&](Tape& tape) { tape.assign(force, internal_force(body, tape.read(given))); });
  return force.values();
}

}  // namespace

TEST_CASE("equilibrium lowers the held-out residual, and stores the assembly of its stress") {
  const Case problem = small_case("equilibrium", 150);
  const Trained trained(problem);
  CHECK(*trained.report.residual < 0.6 * *Trained(small_case("equilibrium", 0)).report.residual);
  CHECK_THAT(trained.warnings, mentions("cannot fix six stresses"));
  CHECK(trained.results.losses.size() == 150);

  REQUIRE(trained.results.samples.size() == 4);
  double residual = 0;
  for (const KeptResults::Sample& result : trained.results.samples) {
    CHECK(result.sample >= 20);
    CHECK(relative_distance(result.internal_force, assembled(problem.mesh, result.stress)) < 1e-12);
    residual += relative_distance(result.internal_force, sample_of(problem.forces, result.sample)) / 4;
  }
  CHECK(*trained.report.residual == Approx(residual).epsilon(1e-5));

  KeptResults predicted;
  predict(trained.results.model, problem, predicted);
  CHECK(predicted.samples.back().stress == trained.results.samples.back().stress);
}

TEST_CASE("equilibrium trains alike in any units") {
  Case problem = small_case("equilibrium", 20);
  const Trained pascals(problem);
  for (double& coordinate : problem.mesh.nodes) coordinate = 1e3 * coordinate + 5e6;
  problem.forces = times(problem.forces, 1e-9 * 1e6);
  problem.inputs = times(problem.inputs, 1e7);
  const Trained scaled(problem);
  CHECK(relative_distance(scaled.results.losses, pascals.results.losses) < 1e-4);
  CHECK(scaled.results.samples[0].stress[7] == Approx(1e-9 * pascals.results.samples[0].stress[7]).epsilon(1e-2));
}

TEST_CASE("observed stresses, with gaps, fix what equilibrium leaves open") {
  Case problem = small_case("equilibrium", 200, {{4, 2, 2}, 1});
  std::vector<double> truth(6 * problem.mesh.node_count());
  for (std::size_t k = 0; k < truth.size(); ++k) truth[k] = 1e8 * std::sin(3 * problem.mesh.nodes[k / 2] + k % 6);
  problem.forces = SampleField(assembled(problem.mesh, truth));
  const double blind = relative_distance(Trained(problem).results.samples[0].stress, truth);

  std::vector<double> measured = truth;
  for (std::size_t k = 0; k < measured.size(); k += 7) measured[k] = std::numeric_limits<double>::quiet_NaN();
  problem.observed_stress = SampleField(measured);
  const Trained informed(problem);
  CHECK(relative_distance(informed.results.samples[0].stress, truth) < 0.5 * blind);
  CHECK_THAT(informed.warnings, !mentions("cannot fix six stresses"));
}

TEST_CASE("forces at supports are left out of the equilibrium loss, and of the network's input") {
  Case problem = small_case("equilibrium", 5, {{3, 2, 2}, 1});
  problem.inputs = {};
  problem.fixed.assign(3 * problem.mesh.node_count(), 0);
  problem.fixed[4] = 1;
  const Trained plain(problem);
  std::vector<double> forces = sample_of(problem.forces, 0);
  forces[4] = 1e12;
  problem.forces = SampleField(forces);
  CHECK(Trained(problem).results.losses == plain.results.losses);
}

}  // namespace fempinn::test
