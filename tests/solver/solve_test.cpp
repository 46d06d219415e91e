#include <cmath>
#include <numeric>

#include <support/test.hpp>

#include <fempinn/solve/results/reports.hpp>
#include <fempinn/train/commands.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

struct Solutions final : ResultSink {
  struct Sample {
    Values displacement, reaction, stress, von_mises, error_density;
    double bound;
  };

  explicit Solutions(const Case& problem)
      : report(detail::require_all_samples(detail::solve(problem, cpu_backend({.threads = 1}), *this, {}))) {}

  void add_sample(const SampleResult& result) override {
    const auto copy = [](std::span<const double> values) { return Values(values.begin(), values.end()); };
    REQUIRE(result.sample == std::ssize(samples));
    samples.push_back({copy(result.displacement), copy(result.reaction), copy(result.stress), copy(result.von_mises),
                       copy(result.error_density), result.error_bound.value_or(-1)});
  }

  std::vector<Sample> samples;
  SolveReport report;
};

Case case_of(const Part& part, const std::vector<Values>& young, const std::vector<Values>& forces) {
  const auto field = [](const std::vector<Values>& samples) {
    Values all;
    for (const Values& sample : samples) all.insert(all.end(), sample.begin(), sample.end());
    return samples.empty() ? SampleField() : SampleField(all, std::ssize(samples));
  };
  Case problem{.mesh = part.mesh, .young = field(young), .fixed = part.fixed, .forces = field(forces)};
  problem.poisson.assign(part.mesh.element_count(), part.poisson);
  problem.settings.element = part.rule.kind;
  problem.settings.threads = 1;
  return problem;
}

}  // namespace

TEST_CASE("solve answers every sample in the case's units, with a shared factor or one for each") {
  Random random(5);
  Part part = cantilever({6, 3, 3}, {600, 300, 300});
  part.jitter(10, random);
  for (double& coordinate : part.mesh.nodes) coordinate += 5e4;
  const double contrast = GENERATE(3.0, 1e6);
  std::vector<Values> young;
  std::vector<Values> forces;
  for (int sample = 0; sample < 6; ++sample) {
    young.push_back(random_moduli(part, contrast, random));
    forces.push_back(random_values(part.fixed.size(), random));
    for (double& value : young.back()) value *= 2e5;
    for (double& value : forces.back()) value *= std::pow(1e5, sample - 3);
  }
  const Solutions solutions(case_of(part, young, forces));
  REQUIRE(solutions.samples.size() == 6);
  CHECK(solutions.report.unknowns == 3 * 6 * 16);
  CHECK(solutions.report.iterations <= 20);
  for (int sample = 0; sample < 6; ++sample) {
    const ExactSolver exact(part, young[sample]);
    CHECK(solutions.samples[sample].bound <= 1e-8);
    CHECK(exact.error(solutions.samples[sample].displacement, exact.solve(forces[sample])) < 1e-8);
  }
  for (int axis = 0; axis < 3; ++axis) {
    CHECK(solutions.report.total_reaction[axis] == Approx(-solutions.report.total_load[axis]).epsilon(1e-6));
  }
}

TEST_CASE("solve stretches a bar to its exact stress") {
  Part part;
  part.add_block({4, 2, 2}, {2, 1, 0.5}, {});
  for (const int axis : {0, 1, 2}) part.hold(axis, 0, {"xyz"[axis]});
  part.hold(0, 2, "x");
  part.rule.kind = GENERATE(ElementKind::full, ElementKind::bbar, ElementKind::incompatible);
  part.poisson = GENERATE(0.3, 0.4999);
  Case problem = case_of(part, {Values(16, 200e9)}, {});
  Values prescribed(part.fixed.size(), 0);
  for (std::size_t k = 0; k < prescribed.size(); k += 3) prescribed[k] = 1e-3 * part.mesh.nodes[k];
  problem.prescribed = SampleField(prescribed);

  const Solutions::Sample result = Solutions(problem).samples[0];
  double pull = 0;
  for (Index node = 0; node < part.mesh.node_count(); ++node) {
    CHECK(result.stress[6 * node] == Approx(200e6));
    CHECK(result.von_mises[node] == Approx(200e6));
    if (part.mesh.nodes[3 * node] != 2) continue;
    CHECK(result.displacement[3 * node] == prescribed[3 * node]);
    pull += result.reaction[3 * node];
  }
  CHECK(pull == Approx(100e6));
}

TEST_CASE("the error density adds up to the bound") {
  Random random(6);
  const Part part = cantilever({6, 2, 2}, {6, 2, 2});
  Case problem = case_of(part, {random_moduli(part, 10, random), random_moduli(part, 10, random)},
                         {random_values(part.fixed.size(), random)});
  problem.settings.tolerance = 0.05;
  for (const Solutions::Sample& sample : Solutions(problem).samples) {
    CHECK(std::sqrt(std::accumulate(sample.error_density.begin(), sample.error_density.end(), 0.0)) ==
          Approx(sample.bound).epsilon(0.03));
  }
}

TEST_CASE("a mesh whose every node is held has reactions alone") {
  Part part = cantilever({1, 1, 1}, {1, 1, 1});
  part.hold(0, 1);
  const Solutions solutions(case_of(part, {{1.0}}, {Values(24, 2)}));
  CHECK(solutions.samples[0].bound == 0);
  CHECK(solutions.samples[0].reaction == Values(24, -2));
}

TEST_CASE("solve says why it cannot") {
  Part part = cantilever({4, 2, 2}, {2, 1, 1});
  part.mesh.nodes.insert(part.mesh.nodes.end(), {9, 9, 9});
  part.fixed.resize(part.mesh.nodes.size());
  Values forces(part.fixed.size(), 1);
  const auto failure_of = [](const Case& problem, const std::string& cause) {
    try {
      return static_cast<int>(Solutions(problem).samples.size()) - 100;
    } catch (const Error& error) {
      CHECK_THAT(error.what(), mentions(cause));
      return static_cast<int>(error.failure());
    }
  };

  std::fill_n(forces.end() - 3, 3, 0);
  Case problem = case_of(part, {Values(16, 1)}, {forces});
  problem.settings.tolerance = 1e-17;
  CHECK(failure_of(problem, "sample 0 did not converge") == 1);
  problem.settings.memory = 1 << 20;
  CHECK(failure_of(problem, "The smallest budget that would do") == 3);
}

}  // namespace fempinn::test
