#include <algorithm>
#include <set>

#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/nn/orthonormalize.hpp>
#include <fempinn/nn/schedule.hpp>

#include "exact_soap.hpp"
#include "values.hpp"

namespace fempinn::test {
namespace {

using MakeOptimizer = std::function<std::unique_ptr<Optimizer>(Engine&, std::span<const Variable>)>;

MakeOptimizer adam_maker() {
  return [](Engine& engine, std::span<const Variable> weights) { return make_adam(engine, weights); };
}

MakeOptimizer soap_maker(const SoapOptions& options = {}) {
  return [=](Engine& engine, std::span<const Variable> weights) { return make_soap(engine, weights, options); };
}

/// An optimiser of weights that start as zeros, and that all get the gradient which the test gives.
class Descent {
 public:
  Descent(const MakeOptimizer& make, const std::vector<Shape>& shapes, DType dtype = DType::float64)
      : engine_(cpu_backend({.threads = 1, .checking = true})), rate_(variable_of(engine_, {}, {})) {
    for (const Shape& shape : shapes) {
      weights_.push_back(variable_of(engine_, shape, {}, dtype));
      gradients_.push_back(variable_of(engine_, shape, {}, dtype));
    }
    optimizer_ = make(engine_, weights_);
    for (int variant = 0; variant < optimizer_->variant_count(); ++variant) {
      programs_.push_back(engine_.record("update", [&](Tape& tape) {
        std::vector<Tensor> gradients(gradients_.size());
        for (std::size_t k = 0; k < gradients.size(); ++k) gradients[k] = tape.read(gradients_[k]);
        optimizer_->update(gradients, tape.read(rate_), variant);
      }));
    }
  }

  void step(const std::vector<std::vector<double>>& gradients, double rate) {
    for (std::size_t k = 0; k < gradients.size(); ++k) gradients_[k].write(gradients[k]);
    rate_.write(std::vector{rate});
    engine_.run(programs_[optimizer_->variant_of(steps_++)]);
  }

  std::vector<double> weight(std::size_t k = 0) const { return weights_[k].values(); }
  const Optimizer& optimizer() const { return *optimizer_; }

 private:
  Engine engine_;
  Variable rate_;
  std::vector<Variable> weights_, gradients_;
  std::unique_ptr<Optimizer> optimizer_;
  std::vector<Program> programs_;
  Index steps_ = 0;
};

/// Minimises |A (W - target) B^T|^2, from a random quarter of its terms in each step. A and B are dense, with singular
/// values from 1 down to 0.1, so the Hessian's condition number is 1e4.
class IllConditioned {
 public:
  static constexpr Index rows = 6, columns = 9, steps = 500;

  explicit IllConditioned(std::uint64_t seed)
      : random_(seed), left_(skewed(rows)), right_(skewed(columns)), target_(rows, columns) {
    target_.values = random_values(rows * columns, random_);
  }

  /// The relative error of the weight after training. step(gradient, rate) returns the new weight.
  double train(const std::function<std::vector<double>(const std::vector<double>&, double)>& step) const {
    Random random = random_;
    Dense error(rows, columns);
    std::vector<double> weight(rows * columns);
    for (Index k = 0; k < steps; ++k) {
      for (std::size_t i = 0; i < weight.size(); ++i) error.values[i] = weight[i] - target_.values[i];
      Dense residual = left_ * error * right_.transposed();
      for (double& value : residual.values) value *= random.uniform() < 0.25 ? 4 : 0;
      weight = step((left_.transposed() * residual * right_).values, 0.03 * warmup_decay((k + 0.5) / steps));
    }
    return relative_distance(weight, target_.values);
  }

  double train(const MakeOptimizer& make) const {
    Descent descent(make, {{rows, columns}}, DType::float32);
    return train([&](const std::vector<double>& gradient, double rate) {
      descent.step({gradient}, rate);
      return descent.weight();
    });
  }

 private:
  Dense skewed(Index n) {
    Dense matrix(n, n);
    matrix.values = random_values(n * n, random_);
    matrix = eigenvectors(matrix * matrix.transposed());
    Dense scales(n, n);
    for (Index k = 0; k < n; ++k) scales(k, k) = std::pow(0.1, k / (n - 1.0));
    return scales * matrix;
  }

  Random random_;
  Dense left_, right_, target_;
};

double orthonormality_error(const std::vector<double>& values, Index n) {
  Dense basis(n, n);
  std::copy_n(values.begin(), n * n, basis.values.begin());
  return relative_distance((basis * basis.transposed()).values, Dense::identity(n).values);
}

}  // namespace

TEST_CASE("Adam takes the steps of its formula") {
  Descent descent(adam_maker(), {{2}});
  descent.step({{2, -0.5}}, 0.1);
  CHECK(relative_distance(descent.weight(), Values{-0.1, 0.1}) < 1e-7);
  descent.step({{-1, -0.5}}, 0.2);
  const double first = (0.9 * 0.1 * 2 - 0.1) / (1 - 0.9 * 0.9);
  const double second = (0.999 * 0.001 * 4 + 0.001) / (1 - 0.999 * 0.999);
  CHECK(relative_distance(descent.weight(), Values{-0.1 - 0.2 * first / std::sqrt(second), 0.3}) < 1e-7);
}

TEST_CASE("SOAP takes Adam's step in the eigenbasis, and turns its moments with the basis") {
  Descent descent(soap_maker(), {{2}});
  // The basis starts as the identity, and the floor is 1e-3 of the root-mean-square gradient.
  descent.step({{3, 4}}, 1);
  const double floor = 1e-3 * std::sqrt(12.5);
  const std::vector<double> start{-3 / (3 + floor), -4 / (4 + floor)};
  CHECK(relative_distance(descent.weight(), start) < 1e-9);

  // The basis becomes the longer row of the shifted covariance, and its normal. Along each, the gradient and the mean
  // agree, and the old squares count by the squares of the vector's entries.
  descent.step({{3, 4}}, 1);
  const double angle = std::atan2(1.01, 0.75), c = std::cos(angle), s = std::sin(angle);
  Values expected = start;
  for (const auto& [x, y] : {std::pair{c, s}, std::pair{-s, c}}) {
    const double gradient = 3 * x + 4 * y, old_square = 9 * x * x + 16 * y * y;
    const double length = gradient / (std::sqrt((0.95 * old_square + gradient * gradient) / 1.95) + floor);
    expected = {expected[0] - x * length, expected[1] - y * length};
  }
  CHECK(relative_distance(descent.weight(), expected) < 1e-9);
}

TEST_CASE("SOAP with the QR step trains as well as with exact eigenvectors, and far better than Adam") {
  // Geometric means, since the errors of single runs scatter.
  constexpr int runs = 4;
  double ours = 1, exact = 1, adam = 1;
  for (int seed = 0; seed < runs; ++seed) {
    const IllConditioned problem(seed);
    ExactSoap soap(IllConditioned::rows, IllConditioned::columns);
    exact *= std::pow(problem.train([&](const auto& gradient, double rate) { return soap.step(gradient, rate); }),
                      1.0 / runs);
    ours *= std::pow(problem.train(soap_maker()), 1.0 / runs);
    adam *= std::pow(problem.train(adam_maker()), 1.0 / runs);
  }
  CAPTURE(ours, exact, adam);
  CHECK(ours < 1.1 * exact);
  CHECK(ours < 0.1 * adam);
}

TEST_CASE("SOAP updates a weight the same alone as among others") {
  const Shape kernel{4, 3, 1, 3, 5};
  std::vector<Shape> shapes(9, kernel);
  shapes.insert(shapes.begin() + 2, {{4}, {}, {1, 7}, {3, 300}});
  Descent together(soap_maker({.refresh = 3}), shapes), alone(soap_maker({.refresh = 3}), {kernel});
  Random random(3);
  for (int step = 0; step < 8; ++step) {
    std::vector<std::vector<double>> gradients(shapes.size());
    for (std::size_t k = 0; k < shapes.size(); ++k) gradients[k] = random_values(shapes[k].size(), random);
    gradients.back() = gradients[7];
    together.step(gradients, 0.1);
    alone.step({gradients[7]}, 0.1);
  }
  CHECK(relative_distance(together.weight(7), alone.weight()) < 1e-9);
  CHECK(relative_distance(together.weight(shapes.size() - 1), alone.weight()) < 1e-9);

  std::set<std::string> names;
  for (const Variable& state : together.optimizer().state()) {
    CHECK(names.insert(state.name()).second);
    CHECK(state.shape().size() < 300 * 300);
  }
}

TEST_CASE("SOAP without any rotation is Adam with a floor") {
  const Shape shape{3, 2, 4};
  Descent soap(soap_maker({.refresh = 2, .longest_axis = 1}), {shape});
  Descent adam([](Engine& engine, auto weights) { return make_adam(engine, weights, {0.95, 0.95}); }, {shape});
  Random random(4);
  for (int step = 0; step < 5; ++step) {
    std::vector<double> gradient = random_values(shape.size(), random);
    for (double& value : gradient) value += value < 0 ? -1 : 1;
    soap.step({gradient}, 0.1);
    adam.step({gradient}, 0.1);
  }
  CHECK(relative_distance(soap.weight(), adam.weight()) < 2e-3);
}

TEST_CASE("SOAP's bases stay orthonormal under zero, rank-one, tiny and huge gradients") {
  const double scale = GENERATE(0.0, 1e-30, 1e-20, 1.0, 1e15);
  CAPTURE(scale);
  const Shape shape{16, 27, 5};
  Descent descent(soap_maker(), {shape}, DType::float32);
  std::vector<double> gradient(shape.size());
  for (Index k = 0; k < shape.size(); ++k) gradient[k] = scale * static_cast<double>((k / 135 % 3) * (k % 5));
  for (int step = 0; step < 12; ++step) descent.step({gradient}, 0.01);

  int bases = 0;
  for (const Variable& state : descent.optimizer().state()) {
    if (state.name().find("basis") == std::string::npos) continue;
    ++bases;
    CHECK(orthonormality_error(state.values(), state.shape()[1]) < 1e-6);
  }
  CHECK(bases == 3);
  const std::vector<double> weight = descent.weight();
  CHECK(
      std::all_of(weight.begin(), weight.end(), [&](double value) { return std::abs(value) <= (scale > 0 ? 1 : 0); }));
}

TEST_CASE("The QR step takes the longest row first") {
  Engine engine(cpu_backend({.threads = 1}));
  const Variable matrix = variable_of(engine, {1, 2, 2}, {1, 0, 3, 4});
  engine.step([&](Tape& tape) { tape.assign(matrix, detail::orthonormalize(tape.read(matrix))); });
  CHECK(relative_distance(matrix.values(), Values{0.6, 0.8, 0.8, -0.6}) < 1e-15);
}

TEST_CASE("An optimiser names a gradient that does not match its weight") {
  Engine engine(cpu_backend({.threads = 1}));
  const std::array weights{engine.variable("bias", Role::weights, {3}, DType::float32)};
  const auto optimizer = make_adam(engine, weights);
  engine.record("faults", [&](Tape& tape) {
    const Tensor rate = tape.constant(1, DType::float32);
    CHECK_THROWS_WITH(optimizer->update({}, rate), mentions("0 gradients"));
    CHECK_THROWS_WITH(optimizer->update(std::array{rate}, rate), mentions("'bias' is [3]"));
    CHECK_THROWS_WITH(optimizer->update(std::array{tape.read(weights[0])}, rate, 1), mentions("variant"));
  });
}

TEST_CASE("An optimiser refuses an empty weight, and a decay of one") {
  Engine engine(cpu_backend({.threads = 1}));
  const std::array empty{engine.variable("empty", Role::weights, {0, 3}, DType::float32)};
  CHECK_THROWS_WITH(make_soap(engine, empty), mentions("'empty' has no values"));
  const std::array weights{engine.variable("bias", Role::weights, {3}, DType::float32)};
  const auto optimizer = make_adam(engine, weights, {.square_decay = 1});
  engine.record("faults", [&](Tape& tape) {
    const Tensor rate = tape.constant(1, DType::float32);
    CHECK_THROWS_WITH(optimizer->update(std::array{tape.read(weights[0])}, rate), mentions("below 1"));
  });
}

TEST_CASE("The schedule rises over a twentieth of the run, and falls evenly") {
  CHECK(warmup_decay(0) == 0);
  CHECK(warmup_decay(0.025) == Approx(0.5));
  CHECK(warmup_decay(0.25) == Approx(0.75));
  CHECK(warmup_decay(1) == 0);
  CHECK(warmup_decay(1.5) == 0);
}

}  // namespace fempinn::test
