#include <support/test.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/lbfgs.hpp>
#include <fempinn/nn/line_search.hpp>

namespace fempinn::test {
namespace {

/// Rosenbrock's valley in 2 n dimensions, lifted by one, with its two sums as separate terms. It is least at all ones.
struct Valley {
  Valley(DType dtype, int history)
      : engine(cpu_backend({.threads = 1, .checking = true})),
        weights{engine.variable("x", Role::weights, {3}, dtype), engine.variable("y", Role::weights, {3, 1}, dtype)},
        lbfgs(engine, weights, {history}) {
    weights[0].write(std::vector{-1.2, 0.5, 2.0});
    for (const bool is_wall : {true, false}) {
      terms.push_back(engine.record("term", [&](Tape& tape) {
        const Tensor x = tape.read(weights[0]), y = reshape(tape.read(weights[1]), {3});
        const Tensor loss = is_wall ? 100 * sum(square(y - square(x))) : 1 + sum(square(1 - x));
        tape.backward(loss, weights);
        lbfgs.add(loss, std::array{tape.gradient(weights[0]), tape.gradient(weights[1])});
      }));
    }
  }

  /// The loss has no value where an x is beyond `reach`.
  bool step(double reach = 1e30) {
    return lbfgs.step([&] {
      for (const double x : weights[0].values()) {
        if (std::abs(x) > reach) return false;
      }
      for (const Program term : terms) engine.run(term);
      return true;
    });
  }

  Engine engine;
  std::array<Variable, 2> weights;
  Lbfgs lbfgs;
  std::vector<Program> terms;
};

}  // namespace

TEST_CASE("L-BFGS lowers the loss at every step, and stops where its precision ends") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const double reach = GENERATE(1e30, 2.1);
  Valley valley(dtype, GENERATE(5, 20));
  int steps = 0;
  for (double before = 1e30; steps < 200 && valley.step(reach); ++steps) {
    REQUIRE(valley.lbfgs.loss() < before);
    before = valley.lbfgs.loss();
  }
  CHECK(steps < 200);  // Steepest descent takes tens of thousands.
  const std::vector<double> x = valley.weights[0].values();
  for (const double value : x) CHECK(value == Approx(1).margin(dtype == DType::float32 ? 1e-2 : 1e-6));
  CHECK_FALSE(valley.step(reach));
  CHECK(valley.weights[0].values() == x);
}

TEST_CASE("L-BFGS refuses a start with no loss, and a history of none") {
  CHECK_THROWS_WITH(Valley(DType::float32, 5).step(1), mentions("cannot start"));
  CHECK_THROWS_WITH(Valley(DType::float32, 0), mentions("at least 1"));
}

TEST_CASE("a line search ends on the strong Wolfe conditions, however far the minimum is") {
  const double minimum = GENERATE(1e-5, 0.3, 1.0, 3e4);
  double latest = 0;
  const auto at = [&](double length) {
    latest = length;
    const double t = length / minimum - 1;
    return detail::LinePoint{length, std::hypot(1.0, t), t / std::hypot(1.0, t) / minimum};
  };
  const detail::LinePoint start = at(0);
  const detail::LinePoint found = detail::search_line(start, at);
  CHECK(found.length == latest);
  CHECK(found.value < start.value);
  CHECK(std::abs(found.slope) <= -0.9 * start.slope);
}

}  // namespace fempinn::test
