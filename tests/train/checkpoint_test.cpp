#include <io/scratch_folder.hpp>
#include <support/test.hpp>

#include <filesystem>
#include <fstream>

#include <fempinn/io/checkpoint/seal.hpp>
#include "small_cases.hpp"

namespace fempinn::test {
namespace {

/// Runs to one output, in a folder of its own.
class Launches {
 public:
  std::filesystem::path output() const { return folder_.path / "out.h5"; }
  std::filesystem::path checkpoint() const { return folder_.path / "out.checkpoint.h5"; }

  /// It is asked to stop in step `stop`.
  RunReport resume(const Case& problem, std::size_t stop = 0) {
    return run_to_file(problem, {output(), true},
                       {.progress =
                            [&](const Progress& progress) {
                              steps.push_back({progress.latest.loss, progress.learning_rate});
                              return true;
                            },
                        .stop_requested = [&] { return stop > 0 && steps.size() + 1 >= stop; }});
  }

  void stop_at(const Case& problem, std::size_t step) {
    CHECK_THROWS_WITH(resume(problem, step), mentions("stopped after step " + std::to_string(step)));
    CHECK(!std::filesystem::exists(output()));
  }

  std::vector<double> model() const {
    std::vector<double> values;
    for (const auto& [name, array] : read_model(output()).arrays) {
      values.insert(values.end(), array.values.begin(), array.values.end());
    }
    return values;
  }

  std::vector<std::array<double, 2>> steps;  ///< Of all launches.

 private:
  ScratchFolder folder_;
};

Case tiny_case(const std::string& name, const char* optimizer, Index steps) {
  // On fewer cells no element lies in the inclusion, and a uniform body takes no steps.
  Case problem =
      small_case(name, steps, name == "inclusion" ? ExampleOptions{{3, 3, 3}, 2} : ExampleOptions{{3, 2, 2}, 7});
  problem.settings.set("optimizer", optimizer);
  if (name == "inclusion" && problem.settings.optimizer != OptimizerKind::soap) return problem;
  problem.settings.network = NetworkKind::cnn;
  problem.settings.channels = 4;
  problem.settings.depth = 3;
  if (name == "cantilever" || name == "rubber") problem.settings.stages = 1;
  return problem;
}

}  // namespace

TEST_CASE("100 steps equal 50, a stop and 50 more on another number of threads", "[threads]") {
  using Method = std::pair<const char*, const char*>;
  const auto [name, optimizer] = GENERATE(
      Method{"cantilever", "adam"}, Method{"cantilever", "soap"}, Method{"rubber", "adam"}, Method{"rubber", "soap"},
      Method{"equilibrium", "adam"}, Method{"equilibrium", "soap"}, Method{"equilibrium", "lbfgs"},
      Method{"inclusion", "adam"}, Method{"inclusion", "soap"}, Method{"inclusion", "lbfgs"});
  CAPTURE(name, optimizer);
  Case problem = tiny_case(name, optimizer, 100);
  Launches whole, broken;
  const RunReport expected = whole.resume(problem);

  broken.stop_at(problem, 7);  // In `inverse` this is between two stages.
  broken.stop_at(problem, 50);
  problem.settings.threads = 2;
  const RunReport found = broken.resume(problem);
  CHECK(found.plan.resumed_steps == 50);
  CHECK(found.steps == expected.steps);
  CHECK(broken.steps == whole.steps);
  CHECK(broken.model() == whole.model());

  CHECK(broken.resume(problem).loss == expected.loss);
  CHECK(broken.steps == whole.steps);
}

TEST_CASE("a time limit counts the seconds of every launch") {
  Case problem = tiny_case("equilibrium", "adam", 1'000'000'000);
  problem.settings.time_limit = 1000;
  Launches launches;
  launches.stop_at(problem, 200);
  problem.settings.time_limit = 1e-9;
  CHECK_THROWS_WITH(launches.resume(problem), mentions("it has done 200 steps"));
}

TEST_CASE("damage to any byte of a checkpoint is found") {
  Launches launches;
  launches.stop_at(tiny_case("equilibrium", "adam", 9), 3);
  const auto size = static_cast<std::streamoff>(std::filesystem::file_size(launches.checkpoint()));
  std::fstream file(launches.checkpoint());
  const auto flip = [&](std::streamoff position) {
    const auto byte = static_cast<char>(file.seekg(position).get() ^ 4);
    file.seekp(position).put(byte).flush();
  };
  for (std::streamoff position = 0; position < size; position += position < 120 ? 1 : 389) {
    flip(position);
    CHECK_THROWS_WITH(detail::read_seal(launches.checkpoint()), mentions("damaged"));
    flip(position);
  }
  CHECK(detail::read_seal(launches.checkpoint()).steps == 3);
}

}  // namespace fempinn::test
