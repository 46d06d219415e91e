#include <support/test.hpp>
#include <support/tiny_models.hpp>
#include <support/values.hpp>

#include <limits>

namespace fempinn::test {
namespace {

TEST_CASE("a predictor needs only the model's file, and gives what predict does", "[threads]") {
  const char* example = GENERATE("cantilever", "bent", "rubber", "equilibrium", "inclusion", "supported stress");
  INFO(example);
  const bool from_forces = example == std::string_view("supported stress");
  Case problem = tiny_case(from_forces ? "cantilever" : example);
  if (from_forces) {
    problem.settings.formulation = Formulation::equilibrium;
    problem.young = {};
    problem.poisson = {};
  }
  const Model model = model_of(problem);
  Results expected;
  predict(model, problem, expected);

  const ScratchFile file("model.h5");
  write_model(model, file.path);
  Predictor predictor(read_model(file.path), one_thread);
  for (const Index sample : {1, 0, 1}) {
    const SampleResult& found = predictor.predict(SampleArrays(problem, sample));
    const Results::Sample& whole = expected.samples.at(sample);
    CHECK(relative_distance(copy_of(found.stress), whole.stress) < 1e-4);
    CHECK(found.displacement.size() == whole.displacement.size());
    CHECK(found.error_bound.value_or(-1) == Approx(whole.error_bound.value_or(-1)).epsilon(0.01).margin(1e-7));
    CHECK(found.error_estimate.value_or(-1) == Approx(whole.error_estimate.value_or(-1)).epsilon(0.01));
  }
}

TEST_CASE("a predictor serves a free body with voids and an island, and refuses what that body cannot take") {
  const Case problem = free_case();
  const ScratchFile file("model.h5");
  write_model(model_of(problem), file.path);
  Predictor predictor(read_model(file.path), one_thread);
  CHECK(predictor.model().mesh.elements == problem.mesh.elements);
  const auto predict_with = [&](std::vector<double> SampleArrays::*array, Index position, double value) {
    SampleArrays arrays(problem, 0);
    (arrays.*array)[position] = value;
    predictor.predict(arrays);
  };
  CHECK_THROWS_WITH(predict_with(&SampleArrays::young, 1, 0), mentions("element 1 is a void"));
  CHECK_THROWS_WITH(predict_with(&SampleArrays::young, 9, 1), mentions("element 9 is solid"));
  CHECK_THROWS_WITH(predict_with(&SampleArrays::forces, 0, -2), mentions("not in balance"));
  CHECK_THROWS_WITH(predict_with(&SampleArrays::forces, 120, 1), mentions("the force at node 40 (x)"));

  Results solved;
  solve(problem, solved);
  const SampleResult& found = predictor.predict(SampleArrays(problem, 1), 1e-8);
  CHECK(relative_distance(copy_of(found.displacement), solved.samples[1].displacement) < 1e-6);
  CHECK(relative_distance(copy_of(found.modulus), solved.samples[1].modulus) < 1e-6);
}

TEST_CASE("with a tolerance a predictor reaches the solution, for loads of a kind that training did not have") {
  Case problem = tiny_case("cantilever");
  Predictor predictor(model_of(problem), one_thread);
  SampleArrays arrays(problem, 0);
  arrays.prescribed.resize(arrays.forces.size());
  arrays.prescribed[0] = 1e-4;
  problem.prescribed = SampleField::view(arrays.prescribed);
  Results solved;
  solve(problem, solved);

  CHECK(predictor.predict(arrays).error_bound.value() > 1e-5);
  const SampleResult& result = predictor.predict(arrays, 1e-7);
  CHECK(result.error_bound.value() <= 1e-7);
  CHECK(relative_distance(copy_of(result.displacement), solved.samples.at(0).displacement) < 1e-6);
}

TEST_CASE("a predictor refuses a bad sample, and gives the same bits after it") {
  const Case problem = tiny_case(GENERATE("cantilever", "rubber"));
  Predictor predictor(model_of(problem), one_thread);
  const SampleArrays good(problem, 0);
  const std::vector<double> before = copy_of(predictor.predict(good).displacement);
  const auto refuses = [&](const char* words, const auto& spoil, std::optional<double> tolerance = {}) {
    SampleArrays bad = good;
    spoil(bad);
    CHECK_THROWS_WITH(predictor.predict(bad, tolerance), mentions(words));
    CHECK(copy_of(predictor.predict(good).displacement) == before);
  };
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  refuses("young is NaN at element 3", [&](SampleArrays& s) { s.young[3] = nan; });
  refuses("element 5 is a void", [](SampleArrays& s) { s.young[5] = 0; });
  refuses("young has 15 values, but this model needs 16", [](SampleArrays& s) { s.young.pop_back(); });
  refuses("young has 0 values", [](SampleArrays& s) { s.young.clear(); });
  refuses("forces is NaN at node 2 (y)", [&](SampleArrays& s) { s.forces[7] = nan; });
  refuses("nothing loads the body", [](SampleArrays& s) { s.forces.clear(); });
  refuses("leaves that displacement free", [](SampleArrays& s) { s.prescribed.assign(s.forces.size(), 1); });
  refuses("takes no inputs", [](SampleArrays& s) { s.inputs = s.forces; });
  refuses(
      "tolerance must be positive", [](SampleArrays&) {}, -1);
  refuses(
      "converge", [](SampleArrays&) {}, 1e-30);

  // Moduli that overflow float32 fill the arena with NaN, whether or not a solve then saves the sample.
  SampleArrays huge = good;
  huge.young[0] = 1e300;
  CHECK_THROWS_AS(predictor.predict(huge), Error);
  CHECK(copy_of(predictor.predict(good).displacement) == before);
}

struct OwnLaw : NeoHookean {
  static constexpr const char* name = "own";
};

TEST_CASE("a predictor is given a material that the library does not have") {
  Case problem = tiny_case("rubber");
  problem.material = OwnLaw{};
  const Model model = model_of(problem);
  PredictorOptions options = one_thread;
  CHECK_THROWS_WITH(Predictor(model, options), mentions("has to be given in the options"));
  options.material = NeoHookean{};
  CHECK_THROWS_WITH(Predictor(model, options), mentions("trained with the material 'own'"));
  options.material = OwnLaw{};
  const double raw = std::numeric_limits<double>::infinity();
  CHECK(Predictor(model, options).predict(SampleArrays(problem, 0), raw).error_estimate.value() < 0.5);
}

TEST_CASE("a predictor refuses a model that is not whole") {
  CHECK_THROWS_WITH(Predictor(Model{}), mentions("the model is empty"));
  const Model whole = model_of(tiny_case("cantilever"));
  for (const char* name : {"reference/fixed", "reference/poisson", "reference/young"}) {
    Model model = whole;
    model.arrays.erase(name);
    CHECK_THROWS_WITH(Predictor(model, one_thread), mentions(name));
  }
}

}  // namespace
}  // namespace fempinn::test
