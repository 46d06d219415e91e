#include <cmath>
#include <limits>

#include <support/test.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

Part random_part(Random& random) {
  const std::array<Index, 3> cells{2 + random.below(6), 1 + random.below(4), 1 + random.below(3)};
  const std::array<double, 3> size{random.uniform(1, 4), 1, random.uniform(0.2, 1)};
  Part part = cantilever(cells, size);
  if (random.below(2) == 0) part.hold(0, size[0], random.below(2) == 0 ? "z" : "xyz");
  if (random.below(3) == 0) part.hold(1, 0, "y");
  part.jitter(0.01, random);
  part.rule = {static_cast<ElementKind>(random.below(4)), 2 + static_cast<int>(random.below(2))};
  part.poisson = std::array{-0.3, 0.0, 0.3, 0.49}[random.below(4)];
  return part;
}

Values at_supports(const Part& part, Values values) {
  for (std::size_t k = 0; k < values.size(); ++k) values[k] *= part.fixed[k];
  return values;
}

detail::ReferenceOptions either_method(Index k) {
  return {.method = k % 2 == 0 ? detail::SolveMethod::direct : detail::SolveMethod::multigrid};
}

}  // namespace

TEST_CASE("the bound is never under the true error") {
  Random random(7);
  int finite = 0;
  for (int trial = 0; trial < 36; ++trial) {
    const Part part = random_part(random);
    const double contrast = std::array{1.0, 10.0, 1000.0}[trial % 3];
    const Values reference = random_moduli(part, std::sqrt(contrast), random);
    const Values young = random_moduli(part, contrast, random);
    const Index loading = random.below(3);
    const Values zeros(part.fixed.size(), 0);
    const Values forces = loading != 0 ? random_values(zeros.size(), random) : zeros;
    const Values prescribed = loading != 1 ? at_supports(part, random_values(zeros.size(), random)) : zeros;
    const ExactSolver exact(part, young);
    const Values solution = exact.solve(forces, prescribed);

    // Rough and smooth errors, from tiny to larger than the solution.
    constexpr Index batch = 6;
    Rig rig(part, reference, either_method(trial), batch);
    for (Index slot = 0; slot < batch; ++slot) {
      Values start = random_values(zeros.size(), random);
      if (slot % 2 == 0) start = exact.solve(start);
      const double scale = std::array{1e-5, 0.05, 2.0}[slot / 2] *
                           std::sqrt(dot(solution, exact.product(solution)) / dot(start, exact.product(start)));
      for (std::size_t k = 0; k < start.size(); ++k) start[k] = solution[k] + scale * start[k];
      rig.load(slot, young, forces, prescribed, start);
    }
    rig.solver.bound();
    for (Index slot = 0; slot < batch; ++slot) {
      INFO("trial " << trial << ", slot " << slot);
      const double error = exact.error(rig.displacement(slot), solution);
      const double bound = rig.solver.accuracy()[slot].bound;
      // With uniform moduli the bound is the error itself, which a reference in float64 knows only to its rounding.
      CHECK(bound >= error - (contrast == 1 ? 1e-12 : 0));
      if (contrast == 1 && slot < 4) CHECK(bound < 1.1 * error);
      finite += std::isfinite(bound) ? 1 : 0;
    }
  }
  CHECK(finite > 36 * 4);
}

TEST_CASE("refining reaches the tolerance from any start, whatever else is in the batch") {
  Random random(8);
  Part part = cantilever({6, 3, 3}, {2, 1, 1});
  part.hold(0, 2, "y");
  const Values reference(part.mesh.element_count(), 1);
  const Values young = random_moduli(part, 1000, random);
  const Values forces = random_values(part.fixed.size(), random);
  const Values prescribed = at_supports(part, random_values(forces.size(), random));
  const ExactSolver exact(part, young);
  const Values solution = exact.solve(forces, prescribed);
  const Values starts[] = {random_values(forces.size(), random), Values(forces.size(), 1e30), solution,
                           Values(forces.size(), std::numeric_limits<double>::quiet_NaN())};

  for (const Index method : {0, 1}) {
    Rig rig(part, reference, either_method(method), 4);
    for (Index slot = 0; slot < 4; ++slot) rig.load(slot, young, forces, prescribed, starts[slot]);
    rig.solver.bound();
    CHECK(rig.solver.converge(1e-6));
    for (Index slot = 0; slot < 4; ++slot) {
      CHECK(rig.solver.accuracy()[slot].bound <= 1e-6);
      CHECK(exact.error(rig.displacement(slot), solution) <= rig.solver.accuracy()[slot].bound);
    }
    CHECK(rig.solver.accuracy()[2].iterations == 0);

    const Values among_others = rig.displacement(0);
    for (Index slot = 0; slot < 3; ++slot) rig.load(slot, reference, {}, {}, {});
    rig.load(3, young, forces, prescribed, starts[0]);
    rig.solver.bound();
    CHECK(rig.solver.converge(1e-6));
    CHECK(rig.displacement(3) == among_others);
  }
}

TEST_CASE("problems with no strain") {
  Random random(9);
  const Part part = cantilever({4, 2, 2}, {2, 1, 1});
  const Values young = random_moduli(part, 10, random);
  Values rigid(part.fixed.size());
  for (std::size_t k = 0; k < rigid.size(); k += 3) {
    rigid[k] = 0.3 - 0.7 * part.mesh.nodes[k + 1];
    rigid[k + 1] = 0.7 * part.mesh.nodes[k];
    rigid[k + 2] = -0.1;
  }
  for (const Index method : {0, 1}) {
    Rig rig(part, Values(young.size(), 1), either_method(method), 3);
    rig.load(0, young, {}, {}, {});
    rig.load(1, young, {}, {}, random_values(rigid.size(), random));
    rig.load(2, young, {}, at_supports(part, rigid), {});
    rig.solver.bound();
    CHECK(rig.solver.accuracy()[0].bound == 0);
    CHECK(std::isinf(rig.solver.accuracy()[1].bound));
    CHECK(std::isinf(rig.solver.accuracy()[2].bound));

    rig.solver.bound();
    CHECK(rig.solver.converge(1e-8));
    for (const detail::Accuracy& accuracy : rig.solver.accuracy()) CHECK(accuracy.bound == 0);
    CHECK(rig.displacement(1) == Values(rigid.size(), 0));
    const Values miss = difference(rig.displacement(2), rigid);
    CHECK(std::sqrt(dot(miss, miss)) < 1e-11);
  }
}

}  // namespace fempinn::test
