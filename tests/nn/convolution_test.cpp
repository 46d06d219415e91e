#include <algorithm>
#include <cmath>

#include <support/instruction_sets.hpp>
#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/upsample.hpp>

#include "values.hpp"

namespace fempinn::test {
namespace {

struct ConvolutionCase {
  Shape image, weights;
  int stride = 1;
};

struct ConvolutionRun {
  std::array<std::vector<double>, 3> passes;  ///< The result, and the gradients of the image and the weights.
  std::size_t workspace_bytes;
};

ConvolutionRun run_convolution(const ConvolutionCase& sizes, DType dtype, const std::shared_ptr<Backend>& backend,
                               std::size_t workspace_cap = unlimited) {
  Engine engine(backend, {.workspace_cap = workspace_cap});
  Random random(5);
  Shape result = sizes.image.with(4, sizes.weights[0]);
  for (int axis = 1; axis <= 3; ++axis) result[axis] = (result[axis] + sizes.stride - 1) / sizes.stride;
  const std::array inputs{random_variable(engine, random, sizes.image, dtype),
                          random_variable(engine, random, sizes.weights, dtype)};
  const Variable bias = random_variable(engine, random, {result[4]}, dtype);
  const Variable gradient = random_variable(engine, random, result, dtype);
  const Program program = engine.record("convolution", [&](Tape& tape) {
    const Tensor value = convolve(tape.read(inputs[0]), tape.read(inputs[1]), tape.read(bias), sizes.stride);
    tape.backward(sum(value * tape.read(gradient)), inputs);
    tape.assign(gradient, value);
    for (const Variable& input : inputs) tape.assign(input, tape.gradient(input));
  });
  const std::size_t workspace_bytes = engine.fit().workspace_bytes;
  engine.run(program);
  return {{gradient.values(), inputs[0].values(), inputs[1].values()}, workspace_bytes};
}

ConvolutionRun reference_run(const ConvolutionCase& sizes) {
  return run_convolution(sizes, DType::float64, cpu_backend({.threads = 1, .reference = true}));
}

void check_close(const ConvolutionRun& run, const ConvolutionRun& expected, double tolerance) {
  for (int pass = 0; pass < 3; ++pass) {
    CAPTURE(pass);
    CHECK(relative_distance(run.passes[pass], expected.passes[pass]) < tolerance);
  }
}

ConvolutionCase random_convolution(Random& random) {
  const auto one_of = [&](std::initializer_list<Index> choices) {
    return choices.begin()[random.below(std::ssize(choices))];
  };
  const auto extent = [&] { return one_of({1, 2, 3, 5, 6, 9, 14}); };
  const auto channels = [&] { return one_of({1, 3, 4, 6, 14, 16, 21, 33}); };
  const bool cubic = random.below(3) > 0;
  const auto kernel = [&] { return cubic ? 3 : one_of({1, 3, 5}); };
  for (;;) {
    const Shape image{one_of({1, 2, 3}), extent(), extent(), extent(), channels()};
    const Shape weights{channels(), kernel(), kernel(), kernel(), image[4]};
    const auto stride = static_cast<int>(one_of({1, 1, 1, 2, 2, 3}));
    if (image.outer(4) * weights.size() < 1'500'000) return {image, weights, stride};
  }
}

}  // namespace

TEST_CASE("A convolution is a cross-correlation with zeros outside the lattice") {
  for (const bool reference : {false, true}) {
    for (int axis = 1; axis <= 3; ++axis) {
      const auto along = [&](Index extent) { return Shape{1, 1, 1, 1, 1}.with(axis, extent); };
      Engine engine(cpu_backend({.threads = 1, .reference = reference}));
      const Variable image = variable_of(engine, along(5), {1, 2, 3, 4, 5});
      const Variable weights = variable_of(engine, along(3), {100, 10, 1});
      const Variable bias = variable_of(engine, {1}, {0.5});
      const Variable dense = variable_of(engine, along(5), {}), strided = variable_of(engine, along(3), {});
      engine.step([&](Tape& tape) {
        tape.assign(dense, convolve(tape.read(image), tape.read(weights), tape.read(bias)));
        tape.assign(strided, convolve(tape.read(image), tape.read(weights), {}, 2));
      });
      CHECK(dense.values() == std::vector{12.5, 123.5, 234.5, 345.5, 450.5});
      CHECK(strided.values() == std::vector<double>{12, 234, 450});
    }
  }
}

TEST_CASE("The tuned convolution agrees with the reference on random sizes") {
  Random random(11);
  for (int trial = 0; trial < 80; ++trial) {
    const ConvolutionCase sizes = random_convolution(random);
    CAPTURE(sizes.image.text(), sizes.weights.text(), sizes.stride);
    const ConvolutionRun expected = reference_run(sizes);
    for_each_instruction_set([&](const std::shared_ptr<Backend>& backend) {
      check_close(run_convolution(sizes, DType::float32, backend), expected, 5e-6);
      check_close(run_convolution(sizes, DType::float64, backend), expected, 1e-13);
    });
  }
}

TEST_CASE("A convolution keeps to the workspace cap, with the same bits on any number of threads") {
  const std::array<ConvolutionCase, 4> cases{{{{1, 11, 8, 23, 16}, {16, 3, 3, 3, 16}},
                                              {{1, 6, 3, 4, 70}, {75, 3, 3, 3, 70}},
                                              {{2, 9, 8, 11, 16}, {32, 3, 3, 3, 16}, 2},
                                              {{1, 2, 3, 700, 4}, {6, 3, 3, 3, 4}}}};
  for (const ConvolutionCase& sizes : cases) {
    const ConvolutionRun expected = reference_run(sizes);
    for (const std::size_t cap : {unlimited, std::size_t{600} << 10, std::size_t{200} << 10, std::size_t{4} << 10}) {
      CAPTURE(sizes.image.text(), cap);
      const ConvolutionRun alone =
          run_convolution(sizes, DType::float32, cpu_backend({.threads = 1, .checking = true}), cap);
      const ConvolutionRun shared = run_convolution(sizes, DType::float32, cpu_backend({.threads = 5}), cap);
      check_close(alone, expected, 5e-6);
      CHECK(alone.passes == shared.passes);
      CHECK(shared.workspace_bytes <= cap);
    }
  }
}

TEST_CASE("Upsampling takes the nearest value at or below each position") {
  for (const bool reference : {false, true}) {
    Engine engine(cpu_backend({.threads = 1, .reference = reference}));
    const Variable coarse = variable_of(engine, {1, 1, 1, 3, 1}, {1, 2, 3});
    const Variable fine = variable_of(engine, {1, 2, 1, 5, 1}, {});
    engine.step([&](Tape& tape) { tape.assign(fine, upsample(tape.read(coarse), {2, 1, 5})); });
    CHECK(fine.values() == std::vector<double>{1, 1, 2, 2, 3, 1, 1, 2, 2, 3});
  }
}

TEST_CASE("Convolution and upsampling name what is wrong with their arguments") {
  Engine engine(cpu_backend({.threads = 1}));
  engine.record("faults", [](Tape& tape) {
    const auto zeros = [&](const Shape& shape, DType dtype = DType::float32) { return tape.constant(0, dtype, shape); };
    const Tensor image = zeros({1, 4, 4, 4, 2}), weights = zeros({3, 3, 3, 3, 2});
    CHECK_THROWS_WITH(convolve(image, zeros({3, 3, 3, 3, 5})), mentions("[3, 3, 3, 3, 5]"));
    CHECK_THROWS_WITH(convolve(image, zeros({3, 3, 2, 3, 2})), mentions("odd"));
    CHECK_THROWS_WITH(convolve(image, weights, zeros({2})), mentions("bias of [3]"));
    CHECK_THROWS_WITH(convolve(image, weights, {}, 0), mentions("stride"));
    CHECK_THROWS_WITH(convolve(image, weights, zeros({3}, DType::float64)), mentions("type"));
    CHECK_THROWS_WITH(upsample(image, {4, 3, 4}), mentions("shrink"));
  });
}

}  // namespace fempinn::test
