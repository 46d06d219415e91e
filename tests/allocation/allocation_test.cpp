// Counts calls of the C allocator, through which `new` and every library go, on all threads.

#include <support/kept_results.hpp>
#include <support/test.hpp>
#include <support/values.hpp>

#include <atomic>
#include <cerrno>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>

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
  const std::string text = bytes_text(1) + std::string(100, ' ');
  const long after = allocations;
  CHECK(after > before);
}

TEST_CASE("a training step allocates nothing") {
  Case problem = example_case(GENERATE("equilibrium", "cantilever", "rubber"), {{10, 5, 4}, 8});
  problem.settings.device = Device::cpu;
  problem.settings.threads = GENERATE(1, 2);
  problem.settings.optimizer = GENERATE(OptimizerKind::adam, OptimizerKind::soap);
  problem.settings.steps = 24;
  std::array<long, 24> counts{};
  KeptResults results;
  run(problem, results, {.progress = [&](const Progress& progress) {
        counts[progress.step - 1] = allocations;
        return true;
      }});
  CHECK(counts.front() > 0);
  CHECK(counts.back() == counts.front());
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
