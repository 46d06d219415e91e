// Counts calls of the C allocator, through which `new` and every library go, on all threads.

#include <support/cut_blocks.hpp>
#include <support/kept_results.hpp>
#include <support/test.hpp>
#include <support/tiny_models.hpp>
#include <support/tiny_study.hpp>
#include <support/values.hpp>

#include <atomic>
#include <cerrno>
#include <complex>
#include <limits>

#include <fempinn/fempinn.h>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>

#define main simulation_loop_main
#include "../../examples/simulation_loop.cpp"
#undef main

namespace {
std::atomic<long> allocations{0};
}

extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}

void* realloc(void* old, std::size_t size) noexcept {
  ++allocations;
  return __libc_realloc(old, size);
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept { return memalign(alignment, size); }

int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  *result = memalign(alignment, size);
  return *result ? 0 : ENOMEM;
}
}

namespace fempinn::test {

TEST_CASE("the count sees the heap") {
  const long before = allocations;
  const std::string text = version() + std::string(100, ' ');
  const long after = allocations;
  CHECK(after > before);
  CHECK(text.size() > 100);
}

TEST_CASE("a reduced model allocates nothing after its first point") {
  const auto [more, law] = GENERATE(std::pair("", "linear"), std::pair("steps = 20\n", "neo-hookean"),
                                    std::pair("[shape]\ndisplacement = [0, 'y / left', 0]\n", "linear"));
  const TinyStudy study(more, law);
  ParametricModel model(study.problem.path);
  model.train();
  std::array<double, 2> outputs{};
  model.predict_point(std::array{1.0, 2.0, 3.0}, outputs);
  const long before = allocations;
  const double bound = model.predict_point(std::array{4.0, 1.0, 2.0}, outputs);
  const long after = allocations;
  CHECK(after == before);
  CHECK(bound < 0.01);
}

TEST_CASE("a Solver allocates nothing after its first sample, unless it refreshes a factor") {
  const bool is_of_voxels = GENERATE(false, true);
  Case problem = example_case("cantilever", {{is_of_voxels ? 32 : 6, 12, 12}, 2});
  problem.settings = {.device = Device::cpu, .threads = 2};
  const SampleArrays first(problem, 0), second(problem, 1);
  std::vector<double> young = is_of_voxels ? second.young : first.young;
  young[7] *= 1.1;
  Solver solver(problem);
  const std::vector<double> guess = copy_of(solver.solve(first).displacement);
  const long before = allocations;
  const SampleResult& result = solver.solve({.young = young, .forces = second.forces, .guess = guess});
  const long after = allocations;
  CHECK(after == before);
  CHECK(result.error_bound.value() <= 1e-8);
}

TEST_CASE("a training step allocates nothing") {
  Case problem = example_case(GENERATE("equilibrium", "cantilever", "rubber"), {{10, 5, 4}, 8});
  problem.settings.device = Device::cpu;
  problem.settings.threads = GENERATE(1, 2);
  problem.settings.optimizer = GENERATE(OptimizerKind::adam, OptimizerKind::soap);
  problem.settings.steps = 24;
  if (problem.young && problem.settings.threads == 2)
    problem.further_cases = {std::make_shared<const Case>(example_case("cantilever", {{5, 4, 4}, 8}))};
  std::array<long, 24> counts{};
  KeptResults results;
  run(problem, results, {.progress = [&](const Progress& progress) {
        counts[progress.step - 1] = allocations;
        return true;
      }});
  CHECK(counts.front() > 0);
  CHECK(counts.back() == counts.front());
}

TEST_CASE("on other cells too, neither a training step nor a predictor after its first sample allocates") {
  Case problem = cut_cantilevers(GENERATE(tet10_cut, mixed_linear_cut), {3, 2, 1}, 4, 0.002);
  if (GENERATE(false, true)) problem.material = NeoHookean{};
  problem.settings.threads = 2;
  problem.settings.steps = 12;
  std::array<long, 12> counts{};
  KeptResults results;
  run(problem, results, {.progress = [&](const Progress& progress) {
        counts[progress.step - 1] = allocations;
        return true;
      }});
  CHECK(counts.front() > 0);
  CHECK(counts.back() == counts.front());

  Predictor predictor(results.model, one_thread);
  const SampleArrays first(problem, 0), second(problem, 1);
  predictor.predict(first);
  const long before = allocations;
  predictor.predict(second, 1e-6);
  const long after = allocations;
  CHECK(after == before);
}

TEST_CASE("a step of L-BFGS through the differentiable solve allocates nothing") {
  Case problem = example_case("inclusion", {{3, 3, 3}, 2});
  problem.settings.device = Device::cpu;
  problem.settings.steps = 36;
  std::array<long, 36> counts{};
  KeptResults results;
  run(problem, results, {.progress = [&](const Progress& progress) {
        counts[progress.step - 1] = allocations;
        return true;
      }});
  // The last stage. The preconditioner is fitted again between stages.
  CHECK(counts[31] > 0);
  CHECK(counts[35] == counts[31]);
}

TEST_CASE("the example's loop of 1,000 predictions allocates no more than its first") {
  const Model model = model_of(tiny_case("cantilever"));
  const auto count = [&](int steps) {
    Predictor predictor(model, {.device = Device::cpu, .threads = 2});
    const long before = allocations;
    simulate(predictor, steps);
    return allocations - before;
  };
  count(1);  // For the buffer of printf.
  CHECK(count(1000) == count(1));
}

TEST_CASE("a predictor of a free body with voids allocates nothing after its first sample") {
  const Case problem = free_case();
  Predictor predictor(model_of(problem), one_thread);
  const SampleArrays first(problem, 0), second(problem, 1);
  predictor.predict(first);
  const long before = allocations;
  predictor.predict(second, 1e-6);
  const long after = allocations;
  CHECK(after == before);
}

TEST_CASE("after its first sample a predictor allocates nothing, whichever way the next ones take") {
  const char* example = GENERATE("cantilever", "bent", "rubber", "equilibrium", "inclusion");
  INFO(example);
  const Case problem = tiny_case(example);
  Model model = model_of(problem);
  const bool has_solver = static_cast<bool>(problem.young);
  const bool by_multigrid = GENERATE(false, true);
  if (by_multigrid && has_solver) model.arrays.at("reference/factor_bytes").values = {0};
  Predictor predictor(std::move(model), {.device = Device::cpu, .threads = 2});
  const SampleArrays first(problem, 0), second(problem, 1);
  SampleArrays pushed = second;
  if (has_solver) {
    pushed.prescribed.resize(problem.fixed.size());
    pushed.prescribed[std::find(problem.fixed.begin(), problem.fixed.end(), 1) - problem.fixed.begin()] = 0.01;
  }

  const double stress = predictor.predict(first).stress[0];
  const long before = allocations;
  const double other_stress = predictor.predict(second).stress[0];
  predictor.predict(pushed, has_solver ? std::optional(1e-6) : std::nullopt);
  const long after = allocations;
  CHECK(after == before);
  CHECK(other_stress != stress);
}

TEST_CASE("a predictor iterates on a poor prediction, and allocates nothing for that") {
  const char* example = GENERATE("cantilever", "rubber");
  const bool by_multigrid = GENERATE(false, true);
  CAPTURE(example, by_multigrid);
  const Case problem = tiny_case(example);
  Model model = model_of(problem);
  if (by_multigrid) model.arrays.at("reference/factor_bytes").values = {0};
  Predictor predictor(std::move(model), one_thread);
  const auto error_of = [](const SampleResult& result) {
    return result.error_bound ? *result.error_bound : result.error_estimate.value();
  };
  SampleArrays damaged(problem, 0);
  damaged.young[1] /= 100;
  damaged.young[6] *= 30;

  const double raw = error_of(predictor.predict(damaged, std::numeric_limits<double>::infinity()));
  const long before = allocations;
  const double checked = error_of(predictor.predict(damaged));
  const long after = allocations;
  CHECK(after == before);
  CHECK(raw > 0.05);
  CHECK(checked <= 0.05);
}

TEST_CASE("nor does it allocate when Newton's method has to replace a prediction that inverts an element") {
  const Case problem = tiny_case("rubber");
  int warnings = 0;
  PredictorOptions options = one_thread;
  options.warning = [&](const std::string&) { ++warnings; };
  Predictor predictor(model_of(problem), options);
  SampleArrays arrays(problem, 0);
  predictor.predict(arrays);
  // Turns the clamped end by a third of a circle about z.
  arrays.prescribed.resize(arrays.forces.size());
  for (std::size_t k = 0; k < problem.fixed.size(); k += 3) {
    const std::complex place(problem.mesh.nodes[k], problem.mesh.nodes[k + 1]);
    const std::complex move = problem.fixed[k] != 0 ? (std::polar(1.0, 2.1) - 1.0) * place : 0;
    arrays.prescribed[k] = move.real();
    arrays.prescribed[k + 1] = move.imag();
  }
  const long before = allocations;
  predictor.predict(arrays);
  const long after = allocations;
  CHECK(after == before);
  CHECK(warnings == 1);
}

TEST_CASE("after its first prediction the C interface allocates nothing") {
  const Case problem = tiny_case("bent");
  const ScratchFile file("allocation.h5");
  write_model(model_of(problem), file.path);
  fempinn_predictor* handle = nullptr;
  const fempinn_options options{.size = sizeof options, .device = FEMPINN_DEVICE_CPU};
  REQUIRE(fempinn_open(file.path.c_str(), &options, &handle) == FEMPINN_OK);
  const SampleArrays arrays(problem, 0);
  const std::vector<double> forces(arrays.prescribed.size(), 1);
  int statuses = fempinn_set(handle, FEMPINN_YOUNG, arrays.young.data(), std::ssize(arrays.young));
  statuses += fempinn_set(handle, FEMPINN_FORCES, forces.data(), std::ssize(forces));
  statuses += fempinn_predict(handle, 0);

  const long before = allocations;
  double bound = 1;
  statuses += fempinn_set(handle, FEMPINN_PRESCRIBED, arrays.prescribed.data(), std::ssize(arrays.prescribed));
  statuses += fempinn_predict(handle, 1e-4);
  statuses += fempinn_get(handle, FEMPINN_ERROR_BOUND, &bound, 1);
  const long after = allocations;
  fempinn_close(handle);
  CHECK(after == before);
  CHECK(statuses == FEMPINN_OK);
  CHECK(bound <= 1e-4);
}

TEST_CASE("recording a planned step again allocates nothing") {
  Engine engine(cpu_backend({.threads = 2}));
  Random random(0);
  const Variable weight = random_variable(engine, random, {30, 30});
  const Variable loss = engine.variable("loss", Role::data, {}, DType::float32);
  const auto step = [&](Tape& tape) {
    const Tensor w = tape.read(weight);
    tape.assign(loss, mean(square(tanh(matmul(w, w)) - 0.1)));
    tape.backward(tape.read(loss), std::array{weight});
    tape.assign(weight, w - tape.gradient(weight));
  };
  engine.step(step);
  const double first = loss.item();
  const long before = allocations;
  for (int count = 0; count < 20; ++count) engine.step(step);
  const double last = loss.item();
  const long after = allocations;
  CHECK(after == before);
  CHECK(last < first);
}

}  // namespace fempinn::test
