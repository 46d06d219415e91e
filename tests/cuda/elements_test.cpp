#include <support/values.hpp>

#include <fempinn/fem/elasticity.hpp>

#include "support.hpp"

namespace fempinn::test {

TEST_CASE("assembly keeps within any workspace cap, and gives the same bits") {
  const Mesh mesh = block_mesh({7, 5, 3}, {2, 1, 1});  // Three blocks of elements and part of a fourth.
  const auto assembled = [&](std::size_t cap) {
    Engine engine(fresh_gpu(), {.workspace_cap = cap});
    const Body body(engine, mesh, {}, std::array{0.3});
    Random random(1);
    const Variable u = random_variable(engine, random, {3, mesh.node_count(), 3});
    const Variable young = random_variable(engine, random, {3, mesh.element_count()});
    const Program program = engine.record("assemble", [&](Tape& tape) {
      const Tensor force = stiffness_product(body, tape.read(u), tape.read(young));
      tape.assign(u, internal_force(body, strain_moments(body, force)));
    });
    CHECK(engine.fit().workspace_bytes <= cap);
    engine.run(program);
    return u.values();
  };
  const std::vector<double> whole = assembled(unlimited);
  // Room for two of the samples, for one, and for one block of elements.
  for (const std::size_t cap : {50'000, 25'000, 6'200}) {
    const bool same = assembled(cap) == whole;
    CHECK(same);
  }
}

}  // namespace fempinn::test
