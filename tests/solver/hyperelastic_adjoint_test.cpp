#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>
#include <fempinn/solve/differentiable_solve.hpp>

#include "problems.hpp"

namespace fempinn::test {

TEST_CASE("at large deformation the differentiable solve has the slopes of finite differences") {
  Random random(8);
  const Part part = cantilever({3, 2, 1}, {3, 1, 1});
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, part.mesh, {GENERATE(ElementKind::full, ElementKind::enhanced)}, std::array{0.3});
  DifferentiableSolve solve(body, part.fixed, 2, {.tolerance = 1e-11, .threads = 1, .material = NeoHookean{}});
  const Shape nodal{2, part.mesh.node_count(), 3};
  const std::array weights{engine.variable("young", Role::weights, {2, 6}, DType::float64),
                           engine.variable("forces", Role::weights, nodal, DType::float64),
                           engine.variable("prescribed", Role::weights, nodal, DType::float64)};
  const Variable value = engine.variable("loss", Role::data, {}, DType::float64);
  std::vector<Variable> slopes;
  for (const Variable& weight : weights) {
    slopes.push_back(engine.variable("slopes", Role::data, weight.shape(), DType::float64));
    weight.write(random_values(weight.shape().size(), random));
  }
  const auto programs = solve.record(
      "loss", weights,
      [&](Tape& tape) {
        return sum(square(solve(exp(0.5 * tape.read(weights[0])), 0.004 * (1 + tape.read(weights[1])),
                                0.03 * tape.read(weights[2]))));
      },
      [&](const Tensor& loss, std::span<const Tensor> gradients) {
        loss.tape().assign(value, loss);
        for (std::size_t k = 0; k < slopes.size(); ++k) loss.tape().assign(slopes[k], gradients[k]);
      });
  REQUIRE(solve.run(programs));
  CHECK(std::ranges::max(solve.displacement().values()) > 0.5);

  for (const auto& [which, place] : {std::pair(0, 7), std::pair(1, 140), std::pair(2, 3)}) {
    const double start = weights[which].values()[place];
    const auto loss_at = [&, own = weights[which], at = place](double shift) {
      own.write(std::array{start + shift}, at);
      REQUIRE(solve.run(programs));
      return value.item();
    };
    const double expected = (loss_at(1e-4) - loss_at(-1e-4)) / 2e-4;
    loss_at(0);
    CHECK(slopes[which].values()[place] == Approx(expected).epsilon(1e-6));
  }
}

}  // namespace fempinn::test
