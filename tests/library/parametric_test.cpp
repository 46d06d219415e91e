#include <support/test.hpp>
#include <support/tiny_study.hpp>

#include <fempinn/fempinn.h>

namespace fempinn::test {

TEST_CASE("a reduced model of a bar gives its closed form through the C interface", "[threads]") {
  const TinyStudy study;
  CHECK(ParametricModel(study.problem.path).train(study.results.path).modes == 2);
  const fempinn_options options{.size = sizeof options, .device = FEMPINN_DEVICE_CPU, .threads = 2};
  fempinn_parametric* model = nullptr;
  REQUIRE(fempinn_parametric_open(study.results.path.c_str(), &options, &model) == FEMPINN_OK);
  CHECK(fempinn_parameter_count(model) == 3);
  CHECK(fempinn_output_count(model) == 2);
  CHECK(std::string(fempinn_parameter_name(model, 1)) == "right");
  CHECK(std::string(fempinn_output_name(model, 0)) == "end");
  CHECK(fempinn_output_name(model, 2) == nullptr);

  // The first point lies outside the ranges.
  const Index count = GENERATE(1, 300);
  std::vector<double> points, outputs(2 * count), errors(count), slopes(6 * count);
  for (Index k = 0; k < count; ++k) points.insert(points.end(), {k == 0 ? 9 : 1 + 0.01 * static_cast<double>(k), 2, 3});
  REQUIRE(fempinn_parametric_predict(model, count, points.data(), outputs.data(), errors.data()) == FEMPINN_OK);
  REQUIRE(fempinn_parametric_derivatives(model, count, points.data(), slopes.data()) == FEMPINN_OK);
  double worst = 0;
  for (Index k = 0; k < count; ++k) {
    const double left = points[3 * k];
    worst = std::max({worst, std::abs(outputs[2 * k] - 3 * (1 / left + 0.5)), std::abs(outputs[2 * k + 1] - 3),
                      std::abs(slopes[6 * k] + 3 / (left * left)), std::abs(slopes[6 * k + 5] - 1), errors[k]});
  }
  CHECK(worst < 1e-3);
  CHECK(fempinn_parametric_predict(model, 0, points.data(), outputs.data(), errors.data()) == FEMPINN_BAD_INPUT);
  fempinn_parametric_close(model);
}

}  // namespace fempinn::test
