#include <algorithm>

#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/loss.hpp>
#include <fempinn/nn/network.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/nn/schedule.hpp>

#include "values.hpp"

namespace fempinn::test {
namespace {

/// The untrained network's output for a fixed random image.
std::vector<double> untrained_output(const NetworkOptions& options, const Shape& lattice, std::uint64_t seed,
                                     const CpuOptions& cpu = {.threads = 1}, DType dtype = DType::float32) {
  Engine engine(cpu_backend(cpu));
  Parameters parameters(engine, dtype, seed);
  const auto network = make_network(parameters, "net", options);
  Random random(1);
  const Variable image = random_variable(engine, random, lattice.with(4, options.inputs), dtype);
  const Variable output = variable_of(engine, lattice.with(4, options.outputs), {}, dtype);
  engine.step([&](Tape& tape) { tape.assign(output, (*network)(tape.read(image))); });
  return output.values();
}

Index weight_count(const NetworkOptions& options) {
  Engine engine(cpu_backend({.threads = 1}));
  Parameters parameters(engine, DType::float32, 0);
  make_network(parameters, "net", options);
  return parameters.size();
}

constexpr Index layer_size(Index inputs, Index outputs, Index taps = 27) { return outputs * (taps * inputs + 1); }

}  // namespace

TEST_CASE("The networks have the layers that the manual lists") {
  CHECK(weight_count({NetworkKind::cnn, 4, 6, 16, 4}) ==
        layer_size(4, 16) + 3 * layer_size(16, 16) + layer_size(16, 6, 1));
  CHECK(weight_count({NetworkKind::unet, 14, 6, 16, 1}) == layer_size(14, 16) + 2 * layer_size(16, 16) +
                                                               layer_size(16, 32) + layer_size(32, 32) +
                                                               layer_size(32, 16, 1) + layer_size(16, 6, 1));
  CHECK_THROWS_WITH(weight_count({NetworkKind::cnn, 4, 6, 0, 4}), mentions("net.layer1"));
  CHECK_THROWS_WITH(weight_count({NetworkKind::unet, 4, 6, 16, -1}), mentions("depth"));
}

TEST_CASE("The networks keep any lattice's extents, and agree with the reference kernels", "[threads]") {
  const NetworkKind kind = GENERATE(NetworkKind::unet, NetworkKind::cnn);
  const Shape lattice =
      GENERATE(Shape{2, 9, 6, 5, 1}, Shape{1, 1, 12, 7, 1}, Shape{1, 2, 2, 19, 1}, Shape{3, 1, 1, 1, 1});
  const int depth = GENERATE(0, 1, 3);
  CAPTURE(kind, lattice.text(), depth);
  const NetworkOptions options{kind, 3, 2, 5, depth};
  const auto expected = untrained_output(options, lattice, 7, {.threads = 1, .reference = true}, DType::float64);
  CHECK(relative_distance(untrained_output(options, lattice, 7, {.threads = 2, .checking = true}), expected) < 1e-5);
}

TEST_CASE("On a support a network gives zeros outside it, and sees nothing there") {
  const NetworkOptions options{GENERATE(NetworkKind::unet, NetworkKind::cnn), 3, 2, 8, 2};
  Engine engine(cpu_backend({.threads = 1, .checking = true}));
  Parameters parameters(engine, DType::float64, 0);
  const auto network = make_network(parameters, "net", options);
  const Shape lattice{1, 9, 6, 12, 1};
  std::vector<double> inside(lattice.size());
  for (Index k = 0; k < lattice.size(); ++k) inside[k] = k % 12 < 2 || k < 2 * lattice.inner(1) ? 1 : 0;
  Random random(1);
  const Variable mask = variable_of(engine, lattice, inside);
  const Variable image = random_variable(engine, random, lattice.with(4, 3), DType::float64);
  const Variable plain = variable_of(engine, lattice.with(4, 2), {}),
                 spoilt = variable_of(engine, lattice.with(4, 2), {});
  engine.step([&](Tape& tape) {
    const Tensor support = tape.read(mask), x = tape.read(image);
    tape.assign(plain, (*network)(x, support));
    tape.assign(spoilt, (*network)(where(support, x, NAN), support));
  });
  const std::vector<double> values = plain.values();
  CHECK(spoilt.values() == values);
  std::vector<double> nonzero(lattice.size());
  for (Index k = 0; k < lattice.size(); ++k) nonzero[k] = values[2 * k] != 0 ? 1 : 0;
  CHECK(nonzero == inside);
}

TEST_CASE("The seed fixes a network, and a zero head silences it") {
  NetworkOptions options{NetworkKind::unet, 3, 2, 4, 1};
  const Shape lattice{1, 4, 3, 3, 1};
  CHECK(untrained_output(options, lattice, 1) == untrained_output(options, lattice, 1));
  CHECK(untrained_output(options, lattice, 1) != untrained_output(options, lattice, 2));
  options.zero_head = true;
  CHECK(untrained_output(options, lattice, 1) == std::vector<double>(72));
}

TEST_CASE("Weights are found by name, and start uniform within one over the root of the fan-in") {
  Engine engine(cpu_backend({.threads = 1}));
  Parameters parameters(engine, DType::float64, 0);
  make_network(parameters, "net", {NetworkKind::cnn, 12, 2, 12, 2});
  CHECK_FALSE(parameters.find("net.layer3.weight"));
  CHECK_THROWS_WITH(parameters.add("net.head.bias", {2}, 0), mentions("net.head.bias"));
  engine.bind();

  const std::vector<double> values = parameters.find("net.layer1.weight").values();
  CHECK(values != parameters.find("net.layer2.weight").values());
  const double bound = 1.0 / 18;
  CHECK(*std::max_element(values.begin(), values.end()) == Approx(bound).epsilon(0.01));
  CHECK(*std::min_element(values.begin(), values.end()) == Approx(-bound).epsilon(0.01));
  CHECK(std::count(values.begin(), values.end(), 0.0) == 0);
}

TEST_CASE("A U-Net learns a difference stencil, and the plan names its layers") {
  Engine engine(cpu_backend({.threads = 1}));
  Parameters parameters(engine, DType::float32, 0);
  const auto network = make_network(parameters, "net", {NetworkKind::unet, 1, 1, 4, 1, true});
  const auto optimizer = make_soap(engine, parameters.all());
  const Variable image = variable_of(engine, {2, 5, 4, 6, 1}, {}, DType::float32);
  const Variable rate = variable_of(engine, {}, {}), loss = variable_of(engine, {}, {}, DType::float32);

  std::vector<Program> programs(optimizer->variant_count());
  for (int variant = 0; variant < optimizer->variant_count(); ++variant) {
    programs[variant] = engine.record("step", [&](Tape& tape) {
      const Tensor x = tape.read(image);
      const Tensor value = mean(huber_loss(slice((*network)(x)-x, 3, 0, 5) + slice(x, 3, 1, 6), 1));
      tape.assign(loss, value);
      tape.backward(value, parameters.all());
      std::vector<Tensor> gradients;
      for (const Variable& weight : parameters.all()) gradients.push_back(tape.gradient(weight));
      optimizer->update(gradients, tape.read(rate), variant);
    });
  }
  const std::vector<PlannedTensor>& planned = engine.fit().tensors;
  CHECK(std::any_of(planned.begin(), planned.end(), [](const PlannedTensor& tensor) {
    return tensor.role == Role::activations && tensor.name.find("net.level1.refine") != std::string::npos;
  }));

  Random random(1);
  constexpr int steps = 150;
  std::vector<double> losses;
  for (int step = 0; step < steps; ++step) {
    image.write(random_values(image.shape().size(), random));
    rate.write(std::vector{0.02 * warmup_decay((step + 0.5) / steps)});
    engine.run(programs[optimizer->variant_of(step)]);
    losses.push_back(loss.item());
  }
  CHECK(losses.back() < 0.01 * losses.front());
}

TEST_CASE("The Huber loss is the squared loss near zero, and its tangents beyond") {
  Engine engine(cpu_backend({.threads = 1}));
  const std::array error{variable_of(engine, {4}, {-5, -1, 0, 3})};
  const Variable huber = variable_of(engine, {4}, {}), squared = variable_of(engine, {4}, {});
  engine.step([&](Tape& tape) {
    CHECK_THROWS_WITH(huber_loss(tape.read(error[0]), -2), mentions("delta must be positive"));
    const Tensor value = huber_loss(tape.read(error[0]), 2);
    tape.assign(huber, value);
    tape.assign(squared, squared_loss(tape.read(error[0])));
    tape.backward(sum(value), error);
    tape.assign(error[0], tape.gradient(error[0]));
  });
  CHECK(huber.values() == std::vector<double>{8, 0.5, 0, 4});
  CHECK(squared.values() == std::vector<double>{12.5, 0.5, 0, 4.5});
  CHECK(error[0].values() == std::vector<double>{-2, -1, 0, 2});
}

}  // namespace fempinn::test
