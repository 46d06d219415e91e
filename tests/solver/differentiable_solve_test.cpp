#include <support/test.hpp>

#include <cmath>
#include <optional>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/total_variation.hpp>
#include <fempinn/solve/differentiable_solve.hpp>

namespace fempinn::test {
namespace {

/// Two loads on a block that is held at both ends, and a loss of its displacement and its stress.
struct AdjointProblem {
  AdjointProblem(Index moduli, const DifferentiableSolveOptions& options) {
    std::vector<std::uint8_t> fixed(mesh.nodes.size());
    for (std::size_t k = 0; k < fixed.size(); ++k) fixed[k] = std::abs(mesh.nodes[k / 3 * 3] - 1) > 0.99;
    solve.emplace(body, fixed, 2, options);
    for (const Shape& shape :
         {Shape{moduli, mesh.element_count()}, Shape{2, mesh.node_count(), 3}, Shape{1, mesh.node_count(), 3}}) {
      inputs.push_back(engine.variable("input", Role::weights, shape, DType::float64));
      gradients.push_back(engine.variable("gradient", Role::data, shape, DType::float64));
      inputs.back().write(draw(shape.size()));
    }
    programs = solve->record(
        "loss", inputs,
        [&](Tape& tape) {
          const Tensor young = exp(tape.read(inputs[0]));
          const Tensor u = (*solve)(young, tape.read(inputs[1]), tape.read(inputs[2]));
          return mean(sin(0.1 * u)) + mean(von_mises(recovered_stress(body, u, young)));
        },
        [&](const Tensor& value, std::span<const Tensor> found) {
          value.tape().assign(loss, value);
          for (std::size_t k = 0; k < found.size(); ++k) value.tape().assign(gradients[k], found[k]);
        });
  }

  std::vector<double> draw(Index count) {
    std::vector<double> values(count);
    for (double& value : values) value = random.uniform(-1, 1);
    return values;
  }

  double evaluate() {
    REQUIRE(solve->run(programs));
    return loss.item();
  }

  Random random{3};
  Mesh mesh = block_mesh({5, 3, 2}, {2, 1, 1});
  Engine engine{cpu_backend({.threads = 1, .checking = true})};
  Body body{engine, mesh, {}, std::array{0.3}};
  Variable loss = engine.variable("loss", Role::data, {}, DType::float64);
  std::optional<DifferentiableSolve> solve;
  std::vector<Variable> inputs, gradients;
  DifferentiableSolve::Programs programs{};
};

}  // namespace

TEST_CASE("the adjoint gives the finite differences for moduli, forces and prescribed values") {
  AdjointProblem problem(GENERATE(1, 2), {.tolerance = 1e-11, .threads = 1});
  for (std::size_t input = 0; input < 3; ++input) {
    problem.evaluate();
    const std::vector<double> at = problem.inputs[input].values();
    const std::vector<double> gradient = problem.gradients[input].values();
    const std::vector<double> direction = problem.draw(std::ssize(at));
    const auto loss_at = [&](double length) {
      std::vector<double> moved = at;
      for (std::size_t k = 0; k < at.size(); ++k) moved[k] += length * direction[k];
      problem.inputs[input].write(moved);
      return problem.evaluate();
    };
    double slope = 0;
    for (std::size_t k = 0; k < at.size(); ++k) slope += gradient[k] * direction[k];
    INFO(input);
    CHECK(slope == Approx((loss_at(1e-5) - loss_at(-1e-5)) / 2e-5).epsilon(1e-6));
  }
}

TEST_CASE("a tighter differentiable solve takes more iterations and no more memory") {
  AdjointProblem loose(2, {.tolerance = 1e-3, .threads = 1}), tight(2, {.tolerance = 1e-11, .threads = 1});
  CHECK(loose.evaluate() == Approx(tight.evaluate()).epsilon(1e-6));
  CHECK(tight.solve->iterations() > 2 * loose.solve->iterations());
  CHECK(tight.engine.fit().arena_bytes == loose.engine.fit().arena_bytes);
}

TEST_CASE("a differentiable solve outlives moduli and loads that have no solution") {
  AdjointProblem problem(1, {.threads = 1});
  const double loss = problem.evaluate();
  const Variable input = problem.inputs[GENERATE(0, 1)];
  const std::vector<double> sound = input.values();
  input.write(std::vector(sound.size(), std::nan("")));
  CHECK_FALSE(problem.solve->run(problem.programs));
  input.write(sound);
  CHECK(problem.evaluate() == Approx(loss).epsilon(1e-9));
}

TEST_CASE("a differentiable solve refuses a free body, and use outside a loss") {
  AdjointProblem problem(1, {.threads = 1});
  CHECK_THROWS_AS(DifferentiableSolve(problem.body, std::vector<std::uint8_t>(problem.mesh.nodes.size()), 1), Error);
  CHECK_THROWS_WITH(
      problem.engine.record("stray", [&](Tape& tape) { (*problem.solve)(tape.read(problem.inputs[0]), {}); }),
      mentions("nowhere else"));
}

TEST_CASE("a differentiable solve refuses a body without a material") {
  const Mesh mesh = block_mesh({1, 1, 1}, {1, 1, 1});
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, mesh);
  const std::vector<std::uint8_t> fixed(mesh.nodes.size(), 1);
  CHECK_THROWS_WITH(DifferentiableSolve(body, fixed, 1), mentions("no Poisson's ratio"));
}

TEST_CASE("the total variation refuses a field of another mesh") {
  const Mesh mesh = block_mesh({2, 1, 1}, {1, 1, 1});
  Engine engine(cpu_backend({.threads = 1}));
  const TotalVariation variation{Body(engine, mesh)};
  engine.record("faults", [&](Tape& tape) {
    const Tensor field = tape.constant(1, DType::float64, {1, 3});
    CHECK_THROWS_WITH(variation(field, tape.constant(1, DType::float64)), mentions("[1, 2]"));
  });
}

TEST_CASE("the total variation of a step is its height times its area") {
  const Mesh mesh = block_mesh({4, 3, 2}, {4, 2, 1});
  Engine engine(cpu_backend({.threads = 1}));
  const TotalVariation variation{Body(engine, mesh)};
  const Variable field = engine.variable("field", Role::data, {1, 24}, DType::float64);
  const Variable total = engine.variable("total", Role::data, {}, DType::float64);
  field.write(std::vector(6, 5.0));
  engine.step(
      [&](Tape& tape) { tape.assign(total, variation(tape.read(field), tape.constant(1e-9, DType::float64))); });
  CHECK(total.item() == Approx(5 * 2 / std::pow(8, 2.0 / 3)));
}

}  // namespace fempinn::test
