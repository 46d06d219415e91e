#include <support/test.hpp>
#include <support/values.hpp>

#include <numbers>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>
#include <fempinn/solve/newton/newton.hpp>

#include "small_cases.hpp"

namespace fempinn::test {
namespace {

/// Newton's method on a neo-Hookean column of 12 x 1.5 x 1 with a modulus of one, clamped at x = 0.
struct RubberColumn {
  static constexpr double euler_load = std::numbers::pi * std::numbers::pi * 1.5 / 12 / (4 * 12 * 12);
  static constexpr Index unknowns = 156;

  RubberColumn() {
    const Variable vector = engine.variable("vector", Role::data, {1, unknowns / 3, 3}, DType::float64);
    const Variable energy = engine.variable("energy", Role::data, {}, DType::float64);
    const Program program = engine.record("norm", [&](Tape& tape) {
      tape.assign(energy, sum(element_energy(solid.body(), tape.read(vector), tape.read(vector))));
    });
    energy_norm = [=, this](const std::vector<double>& values) {
      vector.write(values);
      engine.run(program);
      return std::sqrt(energy.item());
    };
    engine.bind();
    reference.factorise(young);
  }

  static std::vector<std::uint8_t> clamp() {
    std::vector<std::uint8_t> fixed(unknowns);
    std::fill_n(fixed.begin(), 12, 1);
    return fixed;
  }

  /// In units of Euler's load, along the column and across it.
  void load(double axial, double lateral) {
    std::vector<double> forces(unknowns);
    for (Index k = unknowns - 12; k < unknowns; k += 3) {
      forces[k] = -axial * euler_load / 4;
      forces[k + 2] = lateral * euler_load / 4;
    }
    newton.linearisation().load(young, forces, std::vector<double>(unknowns), {});
  }

  const Variable& displacement() { return newton.linearisation().samples().displacement; }

  std::vector<double> solved(double axial, double lateral) {
    load(axial, lateral);
    newton.solve({1e-8}, 0);
    return displacement().values();
  }

  Mesh mesh = block_mesh({12, 1, 1}, {12, 1.5, 1});
  std::vector<double> young = std::vector<double>(12, 1);
  std::vector<std::uint8_t> fixed = clamp();
  Engine engine{cpu_backend({.threads = 1})};
  detail::Solid solid{Body(engine, mesh, {ElementKind::enhanced}, std::array{0.3}), NeoHookean{}};
  detail::FollowerPressure follower{solid.body(), {}};
  detail::ReferenceSolve reference{solid.body(), fixed, {.threads = 1}};
  detail::Newton newton{solid, follower, reference};
  std::function<double(const std::vector<double>&)> energy_norm;
};

TEST_CASE("the error estimate follows the true error up to buckling") {
  const double axial = GENERATE(0.0, 0.5, 0.9, 0.98);
  INFO(axial);
  RubberColumn column;
  const std::vector<double> exact = column.solved(axial, 1e-4), wrong = column.solved(axial, 1.05e-4);
  std::vector<double> difference = wrong;
  for (std::size_t k = 0; k < exact.size(); ++k) difference[k] -= exact[k];
  column.load(axial, 1e-4);
  REQUIRE(column.newton.assess());
  const double error = column.energy_norm(difference) / column.energy_norm(exact);
  CHECK(column.newton.outcome().error_estimate == Approx(error).epsilon(0.25));
}

TEST_CASE("a straight column past its buckling load is no solution, and is iterated on to the buckled one") {
  RubberColumn column;
  std::vector<double> straight = column.solved(0.9, 0);
  CHECK_FALSE(column.newton.outcome().buckled);
  for (double& value : straight) value *= 2 / 0.9;
  column.load(2, 0);
  column.displacement().write(straight);
  REQUIRE(column.newton.assess());
  CHECK(column.newton.outcome().error_estimate == 1);

  column.newton.refine({.error_estimate = 0.05}, 0);
  CHECK(column.newton.outcome().buckled);
  CHECK(std::abs(column.displacement().values().back()) > 8);
}

TEST_CASE("a column buckles towards its imperfection") {
  const double lateral = GENERATE(1e-2, -1e-2, 1e-5, -1e-5);
  CHECK(RubberColumn().solved(GENERATE(1.1, 2.0), lateral).back() * std::copysign(1, lateral) > 4);
}

TEST_CASE("a sample that fails leaves no trace in the next") {
  RubberColumn column;
  const std::vector<double> first = column.solved(0.5, 0.2);
  column.load(GENERATE(1e200, std::nan("")), 0);
  CHECK_THROWS_WITH(column.newton.solve({1e-8}, 7), mentions("sample 7"));
  CHECK(column.solved(0.5, 0.2) == first);
}

TEST_CASE("the two parts of a pressure's rate add up to the derivative of its forces") {
  using Part = detail::FollowerPressure::Part;
  Random random(8);
  Mesh mesh = block_mesh({2, 1, 1}, {2, 1, 1});
  for (double& x : mesh.nodes) x += random.uniform(-0.1, 0.1);
  Engine engine(cpu_backend({.threads = 1}));
  const std::array<detail::Face, 4> faces{0, 3, 6, 11};
  const detail::FollowerPressure follower(Body(engine, mesh), faces);
  const auto nodal = [&] { return random_variable(engine, random, {2, 12, 3}, DType::float64); };
  const Variable u = nodal(), v = nodal(), w = nodal(), rate = nodal(), difference = nodal();
  const Variable pressure = random_variable(engine, random, {2, 4}, DType::float64);
  const Variable asymmetry = engine.variable("asymmetry", Role::data, {}, DType::float64);
  engine.step([&](Tape& tape) {
    const Tensor p = tape.read(pressure), x = tape.read(u), a = tape.read(v), b = tape.read(w);
    const auto symmetric = [&](const Tensor& along) { return follower.rate(Part::symmetric, p, x, along); };
    tape.assign(rate, symmetric(a) + follower.rate(Part::skew, p, x, a));
    tape.assign(difference, 0.5 * (follower.forces(p, x + a) - follower.forces(p, x - a)));
    tape.assign(asymmetry, sum(b * symmetric(a) - a * symmetric(b)));
  });
  CHECK(relative_distance(rate.values(), difference.values()) < 1e-13);
  CHECK(std::abs(asymmetry.item()) < 1e-13);
}

TEST_CASE("a predictor takes a pressure on the faces that had one in training") {
  Case beam = small_case("rubber", 3, {{4, 2, 2}, 6});
  std::vector<double> pressure(6 * beam.mesh.element_count());
  for (std::size_t element = 0; element < pressure.size() / 6; element += 2) pressure[6 * element] = 500;
  beam.forces = {};
  beam.pressure = SampleField(pressure);
  Predictor predictor(Trained(beam).results.model, {.device = Device::cpu, .threads = 1});
  KeptResults exact;
  solve(beam, exact);
  const std::vector<double> young = sample_of(beam.young, 0);
  const std::span found = predictor.predict({.young = young, .pressure = pressure}, 1e-8).displacement;
  CHECK(relative_distance(std::vector(found.begin(), found.end()), exact.samples[0].displacement) < 1e-7);
  pressure[1] = 1;
  CHECK_THROWS_WITH(predictor.predict({.young = young, .pressure = pressure}), mentions("face S2 of element 0"));
}

}  // namespace
}  // namespace fempinn::test
