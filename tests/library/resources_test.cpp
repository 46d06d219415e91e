#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <algorithm>

#include <fempinn/tensors.hpp>

namespace fempinn::test {
namespace {

/// Aligned bytes that read as NaN, with more of them behind.
class DirtyArena {
 public:
  explicit DirtyArena(std::size_t bytes) : memory_(bytes + 2 * Resources::arena_alignment, dirt) {
    void* start = memory_.data();
    std::size_t room = memory_.size();
    arena_ = {static_cast<std::byte*>(std::align(Resources::arena_alignment, bytes, start, room)), bytes};
  }

  operator Resources() const { return {.arena = arena_}; }
  std::span<std::byte> bytes() const { return arena_; }
  bool was_used() const { return std::count(arena_.begin(), arena_.end(), dirt) < std::ssize(arena_) / 2; }
  bool was_overrun() const { return *(arena_.data() + arena_.size()) != dirt; }

 private:
  static constexpr std::byte dirt{0xff};
  std::vector<std::byte> memory_;
  std::span<std::byte> arena_;
};

TEST_CASE("a dirty arena of just the planned size changes no bit of a run", "[threads]") {
  const Case problem = tiny_case(GENERATE("cantilever", "equilibrium", "inclusion"));
  const std::size_t bytes = plan(problem).largest_arena_bytes;
  const DirtyArena arena(bytes);
  Results own, lent;
  run(problem, own);
  run(problem, lent, {}, arena);
  CHECK(lent.samples.at(0).stress == own.samples.at(0).stress);
  CHECK(arena.was_used());
  CHECK_FALSE(arena.was_overrun());

  Results none;
  CHECK_THROWS_WITH(run(problem, none, {}, DirtyArena(bytes - 1)), mentions(std::to_string(bytes) + " are needed"));
  CHECK(none.history.empty());
}

TEST_CASE("solve, predict and a predictor tell the arena that they need") {
  const Case problem = tiny_case("cantilever");
  const Model model = model_of(problem);
  const auto check_size = [](std::size_t bytes, const auto& stress_with) {
    const DirtyArena arena(bytes);
    CHECK(stress_with(arena) == stress_with(Resources{}));
    CHECK(arena.was_used());
    CHECK_THROWS_WITH(stress_with(DirtyArena(bytes - 1)), mentions("the arena that was lent has"));
  };
  check_size(solve_arena_bytes(problem), [&](const Resources& resources) {
    Results results;
    solve(problem, results, {}, resources);
    return results.samples.at(1).stress;
  });
  check_size(predict_arena_bytes(model, problem), [&](const Resources& resources) {
    Results results;
    predict(model, problem, results, {}, resources);
    return results.samples.at(1).stress;
  });
  check_size(Predictor::arena_bytes(model, one_thread), [&](const Resources& resources) {
    return copy_of(Predictor(model, one_thread, resources).predict(SampleArrays(problem, 1)).stress);
  });
}

TEST_CASE("resources that cannot be meant are refused") {
  const DirtyArena arena(4096);
  const Settings cpu{.device = Device::cpu};
  CHECK_THROWS_WITH(open_backend(cpu, {}, {arena.bytes().subspan(8)}),
                    mentions("multiple of 256 bytes, and is 8 past"));
  CHECK_THROWS_WITH(open_backend({}, {}, arena), mentions("the device must be cpu or cuda"));
  CHECK_THROWS_WITH(open_backend(cpu, {}, {.cuda_stream = reinterpret_cast<CUstream_st*>(arena.bytes().data())}),
                    mentions("the device is cpu"));
}

TEST_CASE("a lent arena serves one engine at a time, as zeros") {
  const DirtyArena arena(4096);
  const auto backend = open_backend({.device = Device::cpu, .threads = 1}, {}, arena);
  std::optional<Engine> first(std::in_place, backend);
  first->variable("x", Role::data, {}, DType::float64).write(std::array{7.0});
  first->bind();
  Engine second(backend);
  const Variable y = second.variable("y", Role::data, {}, DType::float64);
  CHECK_THROWS_WITH(second.bind(), mentions("in use by another engine"));
  first.reset();
  second.bind();
  CHECK(y.item() == 0);
}

TEST_CASE("a case reads the caller's arrays in place") {
  Case problem = tiny_case("cantilever");
  std::vector<float> young(2 * problem.mesh.element_count(), 1e9);
  const std::vector<double> forces = SampleArrays(problem, 0).forces;
  problem.young = SampleField::view(young, 2);
  problem.forces = SampleField::view(forces);
  std::fill(young.begin() + problem.mesh.element_count(), young.end(), 4e9);
  Results results;
  solve(problem, results);
  REQUIRE(results.samples.size() == 2);
  CHECK(results.samples[0].displacement.back() == Approx(4 * results.samples[1].displacement.back()));
  CHECK_THROWS_WITH(SampleField::view(young, 5), mentions("32 values do not divide into 5 samples"));
}

TEST_CASE("the progress callback ends training, and its exception ends the call") {
  Case problem = tiny_case("cantilever");
  problem.settings.steps = 1000;
  Results results;
  CHECK(run(problem, results, {.progress = [](const Progress& progress) { return progress.step < 2; }}).steps == 2);
  CHECK(results.history.size() == 2);
  CHECK(results.model.has_value());
  const auto interrupt = [](const Progress&) -> bool { throw std::domain_error("enough"); };
  CHECK_THROWS_AS(run(problem, results, {.progress = interrupt}), std::domain_error);
}

TEST_CASE("a solve can be stopped within its one sample", "[threads]") {
  Results results;
  int asked = 0;
  const Observer impatient{.stop_requested = [&] { return ++asked > 5; }};
  Case problem = example_case(GENERATE("cantilever", "rubber"), {{4, 2, 2}, 1});
  problem.settings.device = Device::cpu;
  CHECK_THROWS_WITH(solve(problem, results, impatient), mentions("stopped"));
  CHECK(results.samples.empty());
}

}  // namespace
}  // namespace fempinn::test
