#include <support/test.hpp>

#include <algorithm>

#include <fempinn/core/random.hpp>
#include <fempinn/fem/hex8/element_matrix.hpp>
#include "small_cases.hpp"

namespace fempinn::test {
namespace {

/// The energy norm of the error over that of the solution, for each predicted sample.
std::vector<double> true_errors(Case problem, const KeptResults& predicted) {
  problem.settings.tolerance = 1e-10;
  KeptResults exact;
  solve(problem, exact);
  const ElementRule rule{problem.settings.element.value_or(ElementKind::enhanced)};
  std::vector<double> errors;
  for (const KeptResults::Sample& result : predicted.samples) {
    const std::vector<double> young = sample_of(problem.young, result.sample);
    const std::vector<double>& solution = exact.samples[result.sample].displacement;
    double error = 0;
    double norm = 0;
    for (Index element = 0; element < problem.mesh.element_count(); ++element) {
      const auto stiffness = detail::element_stiffness(problem.mesh, element, problem.poisson[element], rule);
      const auto dof = [&](int k) { return 3 * problem.mesh.elements[8 * element + k / 3] + k % 3; };
      for (int entry = 0; entry < 24 * 24; ++entry) {
        const int i = dof(entry / 24);
        const int j = dof(entry % 24);
        const double k = young[element] * stiffness[entry];
        error += (result.displacement[i] - solution[i]) * k * (result.displacement[j] - solution[j]);
        norm += solution[i] * k * solution[j];
      }
    }
    errors.push_back(std::sqrt(std::max(error, 0.0) / norm));
  }
  return errors;
}

/// Holds the far end of the beam too, and moves it differently in each sample.
void displace_tip(Case& problem, Random& random) {
  const std::size_t size = problem.mesh.nodes.size();
  const double tip = problem.mesh.nodes[size - 3];
  std::vector<double> prescribed(problem.samples() * size);
  for (Index sample = 0; sample < problem.samples(); ++sample) {
    const std::array motion{random.normal(), random.normal(), random.normal()};
    for (std::size_t k = 0; k < size; ++k) {
      if (problem.mesh.nodes[k - k % 3] != tip) continue;
      problem.fixed[k] = 1;
      prescribed[sample * size + k] = 1e-5 * motion[k % 3];
    }
  }
  problem.prescribed = SampleField(prescribed, problem.samples());
}

Model with_random_weights(Model model, Random& random) {
  for (auto& [name, array] : model.arrays) {
    if (!name.starts_with("weights/")) continue;
    for (double& weight : array.values) weight += 0.1 * random.normal();
  }
  return model;
}

}  // namespace

TEST_CASE("energy learns without labels, and reports the network beside the other methods") {
  Case problem = small_case("cantilever", 120);
  problem.settings.tolerance = raw_prediction;
  Random random(3);
  if (GENERATE(false, true)) displace_tip(problem, random);
  const Trained trained(problem);
  const std::vector<MethodFigures>& methods = trained.report.methods;
  REQUIRE(methods.size() == 3);
  CHECK(methods[0].error_bound < 0.9 * methods[1].error_bound);
  CHECK(methods[2].error_bound <= methods[0].error_bound);
  REQUIRE(trained.results.residuals.size() == 120);
  CHECK(trained.results.residuals.back() < 0.5 * trained.results.residuals.front());

  problem.settings.steps = 0;
  CHECK(Trained(problem).report.methods[0].error_bound == Approx(methods[1].error_bound).epsilon(1e-3));

  KeptResults predicted;
  predict(trained.results.model, problem, predicted);
  CHECK(predicted.samples.back().displacement == trained.results.samples.back().displacement);
}

TEST_CASE("the bound of an untrained network is never under the true error, and a tolerance is met") {
  const auto seed = static_cast<std::uint64_t>(GENERATE(range(0, 12)));
  CAPTURE(seed);
  Random random(seed);
  const std::array<Index, 3> cells{3 + random.below(4), 1 + random.below(3), 1 + random.below(3)};
  Case problem = small_case("cantilever", 0, {cells, 3, std::pow(10.0, 1 + seed % 3), seed});
  problem.settings.element = static_cast<ElementKind>(random.below(4));
  problem.settings.stages = 1 + seed % 2;
  if (random.below(2) == 0) displace_tip(problem, random);
  const double cell = 1.0 / static_cast<double>(*std::min_element(cells.begin(), cells.end()));
  for (double& coordinate : problem.mesh.nodes) coordinate += cell * random.uniform(-0.12, 0.12);

  const Model model = with_random_weights(Trained(problem).results.model, random);
  problem.settings.tolerance = raw_prediction;
  KeptResults rough;
  predict(model, problem, rough);
  const std::vector<double> errors = true_errors(problem, rough);
  for (std::size_t k = 0; k < errors.size(); ++k) CHECK(rough.samples[k].error_bound >= errors[k]);

  problem.settings.tolerance = 1e-6;
  KeptResults refined;
  CHECK(*predict(model, problem, refined).error_bound <= 1e-6);
  for (double error : true_errors(problem, refined)) CHECK(error < 1e-6);
}

TEST_CASE("a loose tolerance is met with displacements prescribed beside forces") {
  const auto seed = static_cast<std::uint64_t>(GENERATE(range(0, 6)));
  Random random(seed);
  Case problem = small_case("cantilever", 0, {{5, 2, 2}, 4, seed % 2 == 0 ? 30.0 : 1000.0, seed});
  displace_tip(problem, random);
  const Model model = Trained(problem).results.model;
  for (const double tolerance : {0.99, 0.7, 0.4}) {
    problem.settings.tolerance = tolerance;
    KeptResults results;
    CHECK(*solve(problem, results).error_bound <= tolerance);
    CHECK(*predict(model, problem, results).error_bound <= tolerance);
  }
}

TEST_CASE("energy trains alike in pascals and metres, and in megapascals and millimetres far away") {
  Case problem = small_case("cantilever", 30);
  const Trained metres(problem);
  for (double& coordinate : problem.mesh.nodes) coordinate = 1e3 * coordinate + 4e7;
  problem.young = times(problem.young, 1e-6);
  const Trained millimetres(problem);
  CHECK(relative_distance(millimetres.results.losses, metres.results.losses) < 1e-3);
  CHECK(millimetres.report.methods[0].error_bound == Approx(metres.report.methods[0].error_bound).epsilon(0.03));
}

TEST_CASE("with the same moduli in every sample, up to a factor, run gives the answer and says so") {
  Case problem = small_case("cantilever", 100);
  const std::vector<double> first = sample_of(problem.young, 0);
  const double growth = GENERATE(1.0, 1.7);
  problem.young = {problem.samples(), std::ssize(first), [=](Index sample, std::span<double> values) {
                     for (std::size_t k = 0; k < first.size(); ++k) values[k] = first[k] * std::pow(growth, sample);
                   }};
  const Trained trained(problem);
  CHECK_THAT(trained.warnings, mentions("nothing to learn"));
  CHECK(trained.report.steps == 0);
  for (double error : true_errors(problem, trained.results)) CHECK(error < 1e-7);
}

TEST_CASE("rounding does not limit the accuracy on a slender part") {
  Case problem = small_case("cantilever", 0, {{20, 1, 1}, 3});
  problem.settings.element = ElementKind::incompatible;
  CHECK(Trained(problem).report.plan.settings.precision == DType::float32);

  const double stretch = GENERATE(10, 50);
  for (std::size_t k = 0; k < problem.mesh.nodes.size(); k += 3) problem.mesh.nodes[k] *= stretch;
  const Trained usual(problem);
  CHECK_THAT(usual.warnings, mentions("using float64"));
  problem.settings.precision = DType::float64;
  CHECK(usual.report.methods[0].error_bound == Trained(problem).report.methods[0].error_bound);
}

TEST_CASE("run says when training did harm") {
  Case problem = small_case("cantilever", 1);
  CHECK_THAT(Trained(problem).warnings, !mentions("worse than none"));
  problem.settings.learning_rate = 0.5;
  CHECK_THAT(Trained(problem).warnings, mentions("worse than none"));
}

TEST_CASE("under forces alone the bound of a prediction stays below one, whatever the contrast") {
  Case problem = small_case("cantilever", 0, {{5, 2, 2}, 4, GENERATE(1e3, 1e5)});
  problem.settings.tolerance = raw_prediction;
  const Trained trained(problem);
  const std::vector<double> errors = true_errors(problem, trained.results);
  for (std::size_t k = 0; k < errors.size(); ++k) {
    CHECK(trained.results.samples[k].error_bound >= errors[k]);
    CHECK(trained.results.samples[k].error_bound < 1);
  }
}

TEST_CASE("a sample with no loads trains and predicts as zero") {
  Case problem = small_case("cantilever", 10, {{4, 2, 2}, 4});
  problem.forces = {4, problem.forces.size(), [forces = problem.forces](Index sample, std::span<double> values) {
                      forces.read(sample, values);
                      if (sample == 1) std::fill(values.begin(), values.end(), 0.0);
                    }};
  const KeptResults::Sample unloaded = Trained(problem).results.samples.at(1);
  CHECK(unloaded.error_bound == 0);
  CHECK(unloaded.displacement == std::vector<double>(unloaded.displacement.size()));
}

TEST_CASE("observations add a misfit to the energy") {
  Case problem = small_case("cantilever", 1, {{4, 2, 2}, 4});
  problem.forces = SampleField(sample_of(problem.forces, 0));
  problem.settings.tolerance = raw_prediction;
  const double plain = Trained(problem).report.loss;
  problem.settings.steps = 0;
  const Trained start(problem);
  problem.settings.steps = 1;

  const bool stress = GENERATE(false, true);
  std::vector<double> values;
  for (const KeptResults::Sample& result : start.results.samples) {
    for (double value : stress ? result.stress : result.displacement) values.push_back(value);
  }
  SampleField& observed = stress ? problem.observed_stress : problem.observed_displacement;
  observed = SampleField(values, 4);
  CHECK(Trained(problem).report.loss == Approx(plain).margin(1e-5));
  observed = times(observed, 2);
  CHECK(Trained(problem).report.loss > plain + 0.1);
}

TEST_CASE("a case that does not fit the model is refused with the difference") {
  const Case original = small_case("cantilever", 0);
  const Model model = Trained(original).results.model;
  const auto refusal = [&](void (*change)(Case&)) {
    Case problem = original;
    change(problem);
    KeptResults results;
    predict(model, problem, results);
  };
  CHECK_THROWS_WITH(refusal([](Case& c) { c = small_case("cantilever", 0, {{4, 2, 2}, 2}); }), mentions("45 nodes"));
  CHECK_THROWS_WITH(refusal([](Case& c) { c.mesh.nodes[3 * 13 + 1] += 0.01; }), mentions("node 13 has y"));
  CHECK_THROWS_WITH(refusal([](Case& c) { c.poisson[2] = 0.4; }), mentions("poisson is 0.4 in element 2"));
  CHECK_THROWS_WITH(refusal([](Case& c) { c.fixed[3 * 50 + 2] = 1; }), mentions("node 50 is held in z"));
}

}  // namespace fempinn::test
