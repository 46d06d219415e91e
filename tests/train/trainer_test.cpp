#include <support/test.hpp>

#include <fempinn/cpu/backend.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/trainer.hpp>
#include "small_cases.hpp"

namespace fempinn::test {
namespace {

struct Arrangement {
  detail::StepLayout layout;
  int threads = 1;
  std::size_t arena_budget = unlimited;
};

/// The losses of a few steps, on a back end that spoils all memory that is not live.
std::vector<double> losses_with(const Case& problem, const Arrangement& arrangement) {
  Model model{detail::with_defaults(problem, {}), problem.mesh};
  detail::formulation_of(model).calibrate(problem, model, {});
  detail::Trainer trainer(problem, model, cpu_backend({.threads = arrangement.threads, .checking = true}),
                          arrangement.layout);
  const int recomputed = trainer.engine().fit(arrangement.arena_budget).recomputed_calls;
  CHECK((recomputed > 0) == (arrangement.arena_budget != unlimited));
  KeptResults results;
  RunReport report;
  const Observer observer;
  detail::StepLog log(problem.name, model.settings, results, trainer.engine().backend(), observer);
  trainer.train(log, report);
  return results.losses;
}

}  // namespace

TEST_CASE("threads, streaming and recomputation change no bit, and a split batch only the rounding", "[threads]") {
  Case problem = small_case(GENERATE("equilibrium", "cantilever"), 4, {{12, 5, 5}, 6});
  problem.settings.batch = 3;
  const std::vector<double> plain = losses_with(problem, {});
  CHECK(losses_with(problem, {.threads = 3}) == plain);
  CHECK(losses_with(problem, {.layout = {.streams_samples = true}, .arena_budget = 0}) == plain);
  CHECK(relative_distance(losses_with(problem, {.layout = {.batch_parts = 2}}), plain) < 1e-5);

  problem.settings.seed = 1;
  CHECK(losses_with(problem, {}) != plain);
}

TEST_CASE("the arena of a step is within 5% of its live bytes") {
  Case problem = example_case(GENERATE("equilibrium", "cantilever"), {{16, 7, 6}, 4});
  problem.settings.device = Device::cpu;
  problem.settings.network = GENERATE(NetworkKind::cnn, NetworkKind::unet);
  const MemoryPlan memory = plan(problem).memory;
  CHECK(memory.arena_bytes >= memory.lower_bound_bytes);
  CHECK(memory.arena_bytes <= memory.lower_bound_bytes * 105 / 100);
}

TEST_CASE("a run ends at its time limit, or when its observer says so") {
  Case problem = small_case("equilibrium", 1'000'000'000);
  KeptResults results;
  SECTION("time limit") {
    problem.settings.time_limit = 0.05;
    const RunReport report = run(problem, results);
    CHECK(report.training_seconds >= 0.05);
    CHECK(report.steps == static_cast<Index>(results.losses.size()));
  }
  SECTION("observer") {
    CHECK(run(problem, results, {.progress = [](const Progress& progress) { return progress.step < 7; }}).steps == 7);
  }
  CHECK(results.samples.size() == 4);
}

TEST_CASE("divergence and settings that cannot be met are errors") {
  Case problem = small_case("equilibrium", 50);
  SECTION("divergence") {
    problem.settings.learning_rate = 1e12;
    CHECK_THROWS_WITH(Trained(problem), mentions("diverged"));
  }
  SECTION("nothing left to train on") {
    problem.settings.held_out = 24;
    CHECK_THROWS_WITH(Trained(problem), mentions("leaves none of its 24 samples"));
  }
  SECTION("no material") {
    problem.settings.formulation = Formulation::energy;
    CHECK_THROWS_WITH(Trained(problem), mentions("/material/young"));
  }
  SECTION("no memory") {
    problem.settings.memory = 1 << 20;
    CHECK_THROWS_WITH(Trained(problem), mentions("smallest budget"));
  }
}

}  // namespace fempinn::test
