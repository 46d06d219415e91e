// The library is a good neighbour: to the program that links it, and to itself on another thread.
#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <fcntl.h>

#include <cfenv>
#include <cstdlib>
#include <fstream>
#include <future>

namespace fempinn::test {
namespace {

/// Goes through files, the direct solver's ordering, training and a predictor, and returns a prediction.
std::vector<double> whole_job(const std::string& example) {
  const ScratchFile case_file(example + ".h5"), model_file(example + ".model.h5");
  Case made = example_case(example, {{8, 3, 3}, 4});
  made.settings = tiny_case(example).settings;
  made.settings.threads = 2;
  write_case(made, case_file.path);
  const Case problem = read_case(case_file.path);
  write_model(model_of(problem), model_file.path);
  Predictor predictor(read_model(model_file.path), {.device = Device::cpu, .threads = 2});
  return copy_of(predictor.predict(SampleArrays(problem, 3)).stress);
}

TEST_CASE("two models on two threads give the bits that they give alone", "[threads]") {
  auto first = std::async(std::launch::async, whole_job, "cantilever");
  auto second = std::async(std::launch::async, whole_job, "bent");
  const std::vector<double> first_stress = first.get(), second_stress = second.get();
  CHECK(first_stress == whole_job("cantilever"));
  CHECK(second_stress == whole_job("bent"));
}

TEST_CASE("the program's floating-point traps, rounding and flags change nothing, and are not changed", "[threads]") {
  for (const char* example : {"cantilever", "rubber", "equilibrium", "inclusion"}) {
    const Case problem = tiny_case(example);
    const SampleArrays sample(problem, 1);
    const auto job = [&] {
      Results solved;
      if (problem.young) solve(problem, solved);
      Predictor predictor(model_of(problem), {.device = Device::cpu, .threads = 2});
      return copy_of(predictor.predict(sample).stress);
    };
    constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    const auto strictly = [&] {
      std::feclearexcept(FE_ALL_EXCEPT);
      std::fesetround(FE_UPWARD);
      feenableexcept(traps);
      const std::vector<double> stress = job();
      const bool is_kept = fegetexcept() == traps && std::fegetround() == FE_UPWARD && std::fetestexcept(traps) == 0;
      return is_kept ? stress : std::vector<double>();
    };
    CHECK(std::async(std::launch::async, strictly).get() == job());
  }
}

TEST_CASE("the library prints nothing, and leaves the program's random numbers alone", "[threads]") {
  const ScratchFile printed("printed.txt"), damaged("damaged.h5");
  std::ofstream(damaged.path) << "\x89HDF\r\n\x1a\n" << std::string(200, 'x');
  std::srand(7);
  const int expected = std::rand();
  std::srand(7);

  std::fflush(nullptr);
  const int file = open(printed.path.c_str(), O_WRONLY | O_CREAT, 0600), out = dup(1), err = dup(2);
  dup2(file, 1);
  dup2(file, 2);
  // On a thread of its own, since HDF5 keeps its wish to print by thread.
  auto job = std::async(std::launch::async, [&] {
    whole_job("cantilever");
    read_model(damaged.path);
  });
  job.wait();
  std::fflush(nullptr);
  dup2(out, 1);
  dup2(err, 2);
  for (const int descriptor : {file, out, err}) close(descriptor);

  CHECK_THROWS_WITH(job.get(), mentions("damaged.h5"));
  CHECK(std::filesystem::file_size(printed.path) == 0);
  CHECK(std::rand() == expected);
}

}  // namespace
}  // namespace fempinn::test
