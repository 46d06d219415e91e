#include <support/test.hpp>

#include <algorithm>

#include <fempinn/api/inclusion_example.hpp>
#include <fempinn/core/random.hpp>
#include "small_cases.hpp"

namespace fempinn::test {
namespace {

Case hidden_sphere(Index cells = 6, Index steps = 80) {
  Case problem = example_case("inclusion", {{cells, cells, cells}, 3, 3, 7});
  problem.settings.device = Device::cpu;
  problem.settings.threads = 1;
  problem.settings.steps = steps;
  return problem;
}

SampleField edited(const SampleField& field, const std::function<double(Index sample, Index k, double value)>& edit) {
  std::vector<double> values;
  for (Index sample = 0; sample < field.samples(); ++sample) {
    const std::vector<double> own = sample_of(field, sample);
    for (Index k = 0; k < field.size(); ++k) values.push_back(edit(sample, k, own[k]));
  }
  return SampleField(values, field.samples());
}

const std::vector<double>& found_young(const Trained& trained) {
  return trained.results.model.arrays.at("young").values;
}

double young_error(const Trained& trained) {
  return relative_distance(found_young(trained), detail::inclusion_young(trained.results.model.mesh, 3));
}

}  // namespace

TEST_CASE("the inverse formulation finds a hidden sphere and the noise, from any first guess") {
  Case problem = hidden_sphere();
  problem.young = times(problem.young, GENERATE(1.0, 1e7));
  const Trained trained(problem);
  CHECK(trained.warnings.empty());
  CHECK(young_error(trained) < 0.08);
  for (const double noise : trained.report.inverse->noise) CHECK(noise == Approx(0.009).margin(0.0015));
  CHECK(trained.report.inverse->poisson.value() == Approx(0.3).margin(0.005));
  REQUIRE(trained.results.samples.size() == 3);
  CHECK(relative_distance(trained.results.samples[2].displacement, sample_of(problem.observed_displacement, 2)) <
        0.011);

  KeptResults predicted;
  predict(trained.results.model, problem, predicted);
  CHECK(relative_distance(predicted.samples[1].stress, trained.results.samples[1].stress) < 1e-6);
}

TEST_CASE("gaps and a noisy load cost the inverse formulation little") {
  Case problem = hidden_sphere();
  Random random(1);
  const double size = std::abs(sample_of(problem.observed_displacement, 0).end()[-3]);
  problem.observed_displacement = edited(problem.observed_displacement, [&](Index sample, Index, double value) {
    return random.uniform() < 0.5 ? std::nan("") : value + (sample == 0 ? 0.05 * size * random.normal() : 0);
  });
  const Trained trained(problem);
  CHECK(young_error(trained) < 0.13);
  CHECK(trained.report.inverse->noise[0] > 10 * trained.report.inverse->noise[2]);
}

TEST_CASE("prescribed displacements give the ratios of the moduli, and a warning") {
  Case problem = hidden_sphere(4);
  const SampleField guess = problem.young;
  const std::vector<double> truth = detail::inclusion_young(problem.mesh, 3);
  for (std::size_t k = 0; k < problem.fixed.size(); ++k) problem.fixed[k] |= problem.mesh.nodes[k / 3 * 3 + 2] > 0.99;
  problem.prescribed = edited(problem.forces, [](Index, Index, double force) { return force != 0 ? 0.01 : 0; });
  problem.forces = {};
  problem.young = SampleField(truth);
  KeptResults exact;
  solve(problem, exact);
  problem.young = guess;
  problem.observed_displacement = edited(problem.observed_displacement, [&](Index sample, Index k, double) {
    return exact.samples[sample].displacement[k];
  });

  const Trained trained(problem);
  CHECK_THAT(trained.warnings, mentions("cannot fix the level"));
  double log_level = 0;
  for (const double young : truth) log_level += std::log(2e4 / young) / static_cast<double>(truth.size());
  CHECK(relative_distance(found_young(trained), sample_of(times(SampleField(truth), std::exp(log_level)), 0)) < 0.02);
}

TEST_CASE("a regularization that is set is the one that is used") {
  Case problem = hidden_sphere(4, 40);
  problem.settings.regularization = 1;
  const InverseFigures found = Trained(problem).report.inverse.value();
  CHECK(found.regularization == 1);
  CHECK(found.largest_young < 1.01 * found.least_young);
}

TEST_CASE("a network, or another optimiser, finds the moduli too") {
  Case problem = hidden_sphere(4, 120);
  SECTION("network") { problem.settings.network = NetworkKind::cnn; }
  SECTION("adam") {
    problem.settings.optimizer = OptimizerKind::adam;
    problem.settings.learning_rate = 0.1;
  }
  CHECK(young_error(Trained(problem)) < 0.2);  // The best uniform body is off by 0.4.
}

TEST_CASE("a case that cannot be inverted is told why") {
  Case problem = hidden_sphere(2, 3);
  SECTION("no observations") {
    problem.observed_displacement = {};
    CHECK_THROWS_WITH(Trained(problem), mentions("/observations/displacement is missing"));
  }
  SECTION("only gaps") {
    problem.observed_displacement = times(problem.observed_displacement, std::nan(""));
    CHECK_THROWS_WITH(Trained(problem), mentions("holds no measurement"));
  }
  SECTION("no loads") {
    problem.forces = times(problem.forces, 0);
    CHECK_THROWS_WITH(Trained(problem), mentions("nothing loads the body"));
  }
  SECTION("several bodies") {
    problem.young = SampleField(std::vector(24, 1.0), 3);
    CHECK_THROWS_WITH(Trained(problem), mentions("differs by sample"));
  }
  SECTION("a wrong sign") {
    problem.forces = times(problem.forces, -1);
    CHECK_THROWS_WITH(Trained(problem), mentions("run against the forces"));
  }
  SECTION("no memory") {
    problem.settings.memory = 1 << 20;
    CHECK_THROWS_WITH(Trained(problem), mentions("smallest budget"));
  }
}

TEST_CASE("L-BFGS trains equilibrium on all samples at once, and says when it can go no further") {
  Case problem = small_case("equilibrium", 5, {{2, 1, 1}, 7});
  problem.settings.optimizer = OptimizerKind::lbfgs;
  problem.settings.network = NetworkKind::cnn;
  problem.settings.depth = problem.settings.channels = 1;
  const std::vector<double> in_threes = Trained(problem).results.losses;
  problem.settings.batch = 6;
  problem.settings.steps = 100'000;
  const Trained whole(problem);
  CHECK(relative_distance(std::span(whole.results.losses).first(5), in_threes) < 1e-4);
  CHECK(std::is_sorted(whole.results.losses.rbegin(), whole.results.losses.rend()));
  CHECK_THAT(whole.warnings, mentions("in float32 it can lower the loss no further"));

  Case energy = small_case("cantilever", 5);
  energy.settings.optimizer = OptimizerKind::lbfgs;
  CHECK_THROWS_WITH(Trained(energy), mentions("needs one fixed loss"));
}

}  // namespace fempinn::test
