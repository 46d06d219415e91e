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
  bool activated = false, confined = false;
  bool spelt_out = false;  ///< With the activation and the support as operations of their own.
};

struct ConvolutionRun {
  std::array<std::vector<double>, 4> passes;  ///< The result, and the gradients of the image, weights and bias.
  std::size_t workspace_bytes;
};

/// A wedge, less some single points.
std::vector<double> wedge(const Shape& lattice, Random& random) {
  std::vector<double> values;
  for (Index point = 0; point < lattice.size(); ++point) {
    const Index d = point / lattice.inner(1), w = point % lattice[3];
    values.push_back((w <= d || w > 3 * d + 9) && d != 3 && random.below(8) > 0 ? 0.5 : 0);
  }
  values[0] = 1;
  return values;
}

ConvolutionRun run_convolution(const ConvolutionCase& sizes, DType dtype, const std::shared_ptr<Backend>& backend,
                               std::size_t workspace_cap = unlimited) {
  Engine engine(backend, {.workspace_cap = workspace_cap});
  Random random(5);
  Shape result = sizes.image.with(4, sizes.weights[0]);
  for (int axis = 1; axis <= 3; ++axis) result[axis] = (result[axis] + sizes.stride - 1) / sizes.stride;
  const std::array inputs{random_variable(engine, random, sizes.image, dtype),
                          random_variable(engine, random, sizes.weights, dtype),
                          random_variable(engine, random, {result[4]}, dtype)};
  const Shape lattice = sizes.image.with(0, 1).with(4, 1);
  const Variable mask = variable_of(engine, lattice, wedge(lattice, random), dtype);
  const Variable gradient = random_variable(engine, random, result, dtype);
  const Program program = engine.record("convolution", [&](Tape& tape) {
    const Tensor support = sizes.confined ? tape.read(mask) : Tensor();
    const auto masked = [&](const Tensor& x) { return support ? where(support, x, 0) : x; };
    Tensor image = masked(4 * tape.read(inputs[0]));
    if (sizes.activated) image = sizes.spelt_out ? image / (1 + exp(-image)) : silu(image);
    Tensor value =
        convolve(image, tape.read(inputs[1]), tape.read(inputs[2]), sizes.stride, sizes.spelt_out ? Tensor() : support);
    if (sizes.spelt_out && sizes.stride == 1) value = masked(value);
    tape.backward(sum(value * tape.read(gradient)), inputs);
    tape.assign(gradient, value);
    for (const Variable& input : inputs) tape.assign(input, tape.gradient(input));
  });
  const std::size_t workspace_bytes = engine.fit().workspace_bytes;
  engine.run(program);
  return {{gradient.values(), inputs[0].values(), inputs[1].values(), inputs[2].values()}, workspace_bytes};
}

ConvolutionRun reference_run(ConvolutionCase sizes) {
  sizes.spelt_out = true;
  return run_convolution(sizes, DType::float64, cpu_backend({.threads = 1, .reference = true}));
}

void check_close(const ConvolutionRun& run, const ConvolutionRun& expected, double tolerance) {
  for (int pass = 0; pass < 4; ++pass) {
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
    if (image.outer(4) * weights.size() < 1'500'000) {
      return {image, weights, stride, random.below(2) == 0, random.below(2) == 0};
    }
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

TEST_CASE("A convolution keeps to the workspace cap, with the same bits on any number of threads", "[threads]") {
  const std::array<ConvolutionCase, 7> cases{{{{1, 11, 8, 23, 16}, {16, 3, 3, 3, 16}, 1, true},
                                              {{2, 12, 9, 20, 12}, {18, 3, 3, 3, 12}, 1, true, true},
                                              {{1, 9, 6, 9, 35}, {37, 3, 3, 3, 35}, 1, true, true},
                                              {{1, 6, 3, 4, 70}, {75, 3, 3, 3, 70}},
                                              {{2, 9, 8, 11, 16}, {32, 3, 3, 3, 16}, 2},
                                              {{1, 9, 12, 40, 8}, {5, 3, 3, 3, 8}, 2, false, true},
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

TEST_CASE("A SiLU that feeds a convolution is never stored, and keeps its meaning") {
  Engine engine(cpu_backend({.threads = 1, .checking = true}));
  // Far beyond the exponential's range on both sides.
  const std::vector<double> points{-1e30, -200, -88.5, -20, -1e-3, 0, 3, 50, 1e30};
  const Shape line{1, 1, 1, std::ssize(points), 1};
  const Variable z = variable_of(engine, line, points, DType::float32);
  const Variable one = variable_of(engine, {1, 1, 1, 1, 1}, {1}, DType::float32);
  const Variable value = variable_of(engine, line, {}, DType::float32),
                 slope = variable_of(engine, line, {}, DType::float32);
  const Variable frozen = variable_of(engine, line, points, DType::float32);
  const Program program = engine.record("layer", [&](Tape& tape) {
    const Tensor y = convolve(silu(tape.read(z)), tape.read(one));
    const Tensor constant = [&] {
      const NoGradient guard(tape);
      return silu(tape.read(frozen));
    }();
    tape.backward(sum(y + convolve(constant, tape.read(one))), std::array{z, frozen});
    tape.assign(value, y);
    tape.assign(slope, tape.gradient(z));
    tape.assign(frozen, tape.gradient(frozen));
  });
  for (const PlannedTensor& tensor : engine.fit().tensors) CHECK_THAT(tensor.name, !mentions("multiply"));
  engine.run(program);
  for (std::size_t k = 0; k < points.size(); ++k) {
    const double x = points[k], gate = 1 / (1 + std::exp(-x));
    CAPTURE(x);
    CHECK(std::abs(value.values()[k] - x * gate) <= 2e-6 * std::abs(x * gate) + 1e-35);
    CHECK(std::abs(slope.values()[k] - gate * (1 + x * (1 - gate))) <= 1e-6);
    CHECK(frozen.values()[k] == 0);
  }
}

TEST_CASE("A variable that was assigned a SiLU gets its gradient through a convolution") {
  Engine engine(cpu_backend({.threads = 1}));
  const Shape line{1, 1, 1, 2, 1};
  const Variable z = variable_of(engine, line, {1, 2}), weight = variable_of(engine, {1, 1, 1, 1, 1}, {3});
  const Variable image = variable_of(engine, line, {}), gradient = variable_of(engine, line, {});
  engine.step([&](Tape& tape) {
    tape.assign(image, silu(tape.read(z)));
    tape.backward(sum(convolve(tape.read(image), tape.read(weight))), std::array{image});
    tape.assign(gradient, tape.gradient(image));
  });
  CHECK(gradient.values() == std::vector<double>{3, 3});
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
    CHECK_THROWS_WITH(convolve(image, weights, {}, 1, image), mentions("support of [1, 4, 4, 4, 1]"));
    CHECK_THROWS_WITH(upsample(image, {4, 3, 4}), mentions("shrink"));
  });
}

}  // namespace fempinn::test
