#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <fempinn/fempinn.h>

namespace fempinn::test {
namespace {

struct OpenModel {
  explicit OpenModel(const char* example) : problem(tiny_case(example)), model(model_of(problem)) {
    write_model(model, file.path);
    REQUIRE(fempinn_open(file.path.c_str(), &options, &handle) == FEMPINN_OK);
  }
  ~OpenModel() { fempinn_close(handle); }

  int set(int field, const std::vector<double>& values) const {
    return fempinn_set(handle, field, values.data(), std::ssize(values));
  }
  std::vector<double> get(int field) const {
    std::vector<double> values(fempinn_count(handle, field));
    if (!values.empty()) REQUIRE(fempinn_get(handle, field, values.data(), std::ssize(values)) == FEMPINN_OK);
    return values;
  }

  Case problem;
  Model model;
  ScratchFile file{"c.h5"};
  fempinn_options options{.size = sizeof options, .device = FEMPINN_DEVICE_CPU, .threads = 1};
  fempinn_predictor* handle = nullptr;
};

void check_refusal(int status, const char* words, int expected = FEMPINN_BAD_INPUT) {
  CHECK(status == expected);
  CHECK_THAT(fempinn_last_error(), mentions(words));
}

TEST_CASE("the C interface gives every field that a predictor does", "[threads]") {
  const OpenModel c(GENERATE("bent", "rubber", "equilibrium", "inclusion"));
  const SampleArrays arrays(c.problem, 1);
  REQUIRE(c.set(FEMPINN_YOUNG, arrays.young) + c.set(FEMPINN_FORCES, arrays.forces) +
              c.set(FEMPINN_PRESCRIBED, arrays.prescribed) + c.set(FEMPINN_INPUTS, arrays.inputs) ==
          FEMPINN_OK);
  REQUIRE(fempinn_predict(c.handle, 0) == FEMPINN_OK);

  Predictor predictor(c.model, one_thread);
  const SampleResult& expected = predictor.predict(arrays);
  const auto listed = [](std::optional<double> value) { return std::vector<double>(value ? 1 : 0, value.value_or(0)); };
  CHECK(c.get(FEMPINN_DISPLACEMENT) == copy_of(expected.displacement));
  CHECK(c.get(FEMPINN_REACTION) == copy_of(expected.reaction));
  CHECK(c.get(FEMPINN_INTERNAL_FORCE) == copy_of(expected.internal_force));
  CHECK(c.get(FEMPINN_STRESS) == copy_of(expected.stress));
  CHECK(c.get(FEMPINN_VON_MISES) == copy_of(expected.von_mises));
  CHECK(c.get(FEMPINN_ERROR_DENSITY) == copy_of(expected.error_density));
  CHECK(c.get(FEMPINN_ERROR_BOUND) == listed(expected.error_bound));
  CHECK(c.get(FEMPINN_ERROR_ESTIMATE) == listed(expected.error_estimate));
  CHECK(c.get(FEMPINN_ELEMENT_STRESS) == copy_of(expected.element_stress));
  CHECK(c.get(FEMPINN_ELEMENT_ENERGY) == copy_of(expected.element_energy));
  CHECK(c.get(FEMPINN_DISCRETIZATION_ESTIMATE) == listed(expected.discretization_estimate));
  CHECK(c.get(FEMPINN_NODES) == c.problem.mesh.nodes);
}

TEST_CASE("the C interface turns every failure into a status and a message") {
  OpenModel c("cantilever");
  SampleArrays arrays(c.problem, 0);
  double bound = 0;
  check_refusal(fempinn_get(c.handle, FEMPINN_ERROR_BOUND, &bound, 1), "nothing was predicted");
  check_refusal(c.set(FEMPINN_YOUNG, arrays.forces), "FEMPINN_YOUNG has 16 values in this model, not 135");
  check_refusal(c.set(FEMPINN_INPUTS, arrays.forces), "this model has no FEMPINN_INPUTS");
  check_refusal(c.set(FEMPINN_STRESS, arrays.forces), "not to set");
  check_refusal(c.set(77, arrays.forces), "77 is not a field");
  check_refusal(fempinn_set(c.handle, FEMPINN_YOUNG, nullptr, 16), "NULL");
  check_refusal(fempinn_predict(nullptr, 0), "the handle is NULL");

  c.set(FEMPINN_YOUNG, arrays.young);
  c.set(FEMPINN_FORCES, arrays.forces);
  CHECK(fempinn_predict(c.handle, 1e-6) == FEMPINN_OK);
  CHECK(c.get(FEMPINN_ERROR_BOUND).at(0) <= 1e-6);
  check_refusal(fempinn_predict(c.handle, 1e-30), "did not converge", FEMPINN_FAILED);
  check_refusal(fempinn_get(c.handle, FEMPINN_ERROR_BOUND, &bound, 1), "the prediction failed");
  arrays.young[2] = -1;
  c.set(FEMPINN_YOUNG, arrays.young);
  check_refusal(fempinn_predict(c.handle, 0), "young is -1 at element 2");

  fempinn_predictor* other = c.handle;
  check_refusal(fempinn_open("absent.h5", nullptr, &other), "absent.h5");
  CHECK(other == nullptr);
  std::size_t bytes = 0;
  CHECK(fempinn_arena_bytes(c.file.path.c_str(), &c.options, &bytes) == FEMPINN_OK);
  alignas(256) std::array<std::byte, 256> small{};
  c.options.arena = small.data();
  c.options.arena_bytes = small.size();
  check_refusal(fempinn_open(c.file.path.c_str(), &c.options, &other), std::to_string(bytes).c_str(),
                FEMPINN_NO_MEMORY);
  c.options.size = 0;
  check_refusal(fempinn_open(c.file.path.c_str(), &c.options, &other), "options.size is 0");
}

}  // namespace
}  // namespace fempinn::test
