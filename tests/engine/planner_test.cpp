#include <support/test.hpp>
#include <support/values.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/autodiff/occupancy.hpp>
#include <fempinn/autodiff/packing.hpp>
#include <fempinn/cpu/backend.hpp>

namespace fempinn::test {
namespace {

/// The value and gradients of a random expression with broadcasts, views, reductions, casts and shared terms.
std::vector<double> random_expression(std::uint64_t seed, const EngineOptions& options, std::size_t budget) {
  Random random(seed);
  Engine engine(cpu_backend({.threads = 1, .reference = true, .checking = true}), options);
  constexpr Index n = 6;
  std::vector<Variable> inputs;
  for (const Shape& shape : {Shape{n, n, n}, Shape{n, n}, Shape{n, 1, n}, Shape{n}, Shape{}}) {
    inputs.push_back(random_variable(engine, random, shape, DType::float64));
    inputs.push_back(random_variable(engine, random, shape, DType::float64));
  }
  const Variable loss = engine.variable("loss", Role::data, {}, DType::float64);

  const Program program = engine.record("random", [&](Tape& tape) {
    std::vector<Tensor> terms;
    terms.reserve(inputs.size());
    for (const Variable& input : inputs) terms.push_back(tape.read(input));
    const auto next = [&](const Tensor& a, const Tensor& b) {
      const Tensor cube = broadcast_to(a, {n, n, n});
      const int axis = static_cast<int>(random.below(3));
      // clang-format off
      switch (random.below(11)) {
        case 0:  return tanh(a) + b;
        case 1:  return sin(a * b);
        case 2:  return 0.5 * a - 0.25 * b;
        case 3:  return transpose(cube, axis, 2) - b;
        case 4:  return mean(cube * b, axis, Keep::axes);
        case 5:  return slice(cube, axis, 2, 3) * cos(b);
        case 6:  return reshape(sigmoid(reshape(cube, {n * n, n})), {n, n, n});
        case 7:  return tanh(matmul(cube, broadcast_to(b, {n, n, n})));
        case 8:  return cast(cast(a, DType::float32), DType::float64);
        case 9:  return where(less(a, b), a, 0.5 * b);
        default: return a / (2 + square(b));
      }
      // clang-format on
    };
    for (int count = 0; count < 60; ++count) {
      const auto size = static_cast<Index>(terms.size());
      const Tensor recent = terms[size - 1 - random.below(3)];
      terms.push_back(next(recent, terms[random.below(size)]));
    }
    Tensor total = terms.back();
    for (std::size_t k = 0; k < terms.size(); k += 3) total = total + terms[k];
    tape.assign(loss, mean(total));
    tape.backward(tape.read(loss), inputs);
    for (const Variable& input : inputs) tape.assign(input, tape.read(input) - tape.gradient(input));
  });
  engine.fit(budget);
  engine.run(program);

  std::vector<double> results = loss.values();
  for (const Variable& input : inputs) {
    for (double value : input.values()) results.push_back(value);
  }
  return results;
}

struct DeepRun {
  MemoryPlan plan;
  std::vector<std::vector<double>> gradients;
};

DeepRun deep_network(std::size_t budget) {
  Random random(1);
  Engine engine(cpu_backend({.threads = 2, .checking = true}));
  const Variable input = random_variable(engine, random, {2048, 8});
  std::vector<Variable> weights(24);
  for (Variable& weight : weights) weight = random_variable(engine, random, {8, 8});
  const Program program = engine.record("step", [&](Tape& tape) {
    Tensor x = tape.read(input);
    for (const Variable& weight : weights) x = silu(matmul(x, tape.read(weight)));
    tape.backward(mean(square(x)), weights);
    for (const Variable& weight : weights) tape.assign(weight, tape.gradient(weight));
  });
  DeepRun run{engine.fit(budget)};
  engine.run(program);
  for (const Variable& weight : weights) run.gradients.push_back(weight.values());
  return run;
}

}  // namespace

TEST_CASE("fusion, reuse and recomputation change no result") {
  const auto seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  const std::vector<double> planned = random_expression(seed, {}, unlimited);
  CHECK(planned == random_expression(seed, {.reuse_memory = false}, unlimited));
  CHECK(planned == random_expression(seed, {}, 0));
  const std::vector<double> unfused = random_expression(seed, {.reuse_memory = false, .fuse = false}, unlimited);
  CHECK_THAT(planned, Catch::Matchers::Approx(unfused).epsilon(1e-6).margin(1e-7));
}

TEST_CASE("recomputation halves a deep network's arena and keeps every bit", "[threads]") {
  const DeepRun free = deep_network(unlimited);
  CHECK(free.plan.recomputed_calls == 0);
  CHECK(free.plan.arena_bytes <= free.plan.lower_bound_bytes * 105 / 100);

  const DeepRun half = deep_network(free.plan.arena_bytes / 2);
  CHECK(half.plan.arena_bytes <= free.plan.arena_bytes / 2);
  CHECK(half.plan.recomputed_share < 0.35);
  CHECK(half.gradients == free.gradients);

  const std::size_t smallest = deep_network(0).plan.arena_bytes;
  const DeepRun least = deep_network(smallest);
  CHECK(smallest < free.plan.arena_bytes / 3);
  CHECK(least.plan.arena_bytes <= smallest);
  CHECK(least.gradients == free.gradients);
}

TEST_CASE("a fused chain stores none of its intermediates, forward or backward") {
  Engine engine(cpu_backend({.threads = 1}));
  const Variable points = engine.variable("points", Role::weights, {100'000, 10}, DType::float32);
  const Variable centres = engine.variable("centres", Role::weights, {20, 10}, DType::float32);
  engine.record("distances", [&](Tape& tape) {
    const Tensor distances = sum(square(unsqueeze(tape.read(points), 1) - tape.read(centres)), 2);
    tape.backward(sum(1 / (1 + distances)), std::array{points, centres});
    tape.assign(centres, tape.gradient(centres));
  });
  const std::size_t distances = std::size_t{100'000} * 20 * sizeof(float);
  CHECK(engine.fit().bytes_by_role[static_cast<int>(Role::activations)] < distances * 11 / 10);
}

TEST_CASE("a block takes the lowest offset that is free for all of its life") {
  Random random(GENERATE(range(0, 10)));
  const int calls = GENERATE(1, 2, 37, 64, 65);
  detail::Occupancy occupancy(calls);
  std::vector<detail::Block> placed;
  for (int count = 0; count < 80; ++count) {
    const auto first = static_cast<int>(random.below(calls));
    const int last = first + static_cast<int>(random.below(calls - first));
    detail::Block block{static_cast<std::size_t>(random.below(9)), first, last};
    const auto collides = [&](const detail::Block& other) {
      return block.first <= other.last && other.first <= block.last && block.offset < other.offset + other.bytes &&
             other.offset < block.offset + block.bytes;
    };
    while (std::any_of(placed.begin(), placed.end(), collides)) ++block.offset;
    REQUIRE(occupancy.take(block.bytes, first, last) == block.offset);
    placed.push_back(block);
  }
}

TEST_CASE("packed blocks never overlap, and lie close to the bound") {
  Random random(GENERATE(range(0, 10)));
  std::vector<detail::Block> blocks(300);
  for (int call = 0; call < 300; ++call) {
    const Index life = random.below(10) == 0 ? 300 - call : 6;
    blocks[call] = {std::size_t{256} << random.below(8), call, call + static_cast<int>(random.below(life))};
  }
  const std::size_t top = pack(blocks);
  CHECK(top <= peak_of(blocks).bytes * 105 / 100);
  int faults = 0;
  for (const detail::Block& a : blocks) {
    faults += a.offset + a.bytes > top ? 1 : 0;
    for (const detail::Block& b : blocks) {
      const bool together = &a < &b && a.first <= b.last && b.first <= a.last;
      faults += together && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes ? 1 : 0;
    }
  }
  CHECK(faults == 0);
}

}  // namespace fempinn::test
