// The three formulations, and the lattice that their networks work on, on other cells than the eight-node hexahedron.
#include <support/cut_blocks.hpp>
#include <support/test.hpp>

#include <fempinn/api/inclusion_example.hpp>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/fem/total_variation.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>

#include "small_cases.hpp"

namespace fempinn::test {
namespace {

/// The values of an expression of one input, in float64.
Values values_of(Engine& engine, const Shape& shape, const Values& input,
                 const std::function<Tensor(const Tensor&)>& expression) {
  const Variable given = engine.variable("input", Role::data, shape, DType::float64);
  given.write(input);
  Variable result;
  const Program program = engine.record("expression", [&](Tape& tape) {
    const Tensor value = expression(tape.read(given));
    result = engine.variable("result", Role::data, value.shape(), DType::float64);
    tape.assign(result, value);
  });
  engine.bind();
  engine.run(program);
  return result.values();
}

TEST_CASE("the lattice of any cell keeps constants and volume, and has no holes in large elements") {
  const Cut cut = GENERATE(from_range(all_cuts));
  const Located located = GENERATE(Located::at_nodes, Located::in_elements);
  const double grading = GENERATE(1, 3);
  CAPTURE(cut.name, located, grading);
  Mesh mesh = Cut{cut.name, cut.vertices, false}.of_block({6, 4, 4}, {1, 1, 1});
  for (double& x : mesh.nodes) x = std::pow(x, grading);
  if (cut.is_quadratic) mesh = detail::quadratic_mesh(mesh);
  const Index items = located == Located::at_nodes ? mesh.node_count() : mesh.element_count();

  Engine engine(cpu_backend({.threads = 1}));
  const LatticeMap lattice(engine, mesh, located);
  const auto [depth, height, width] = lattice.extents();
  const Index points = depth * height * width;
  CHECK(points > items / 2);
  CHECK(points <= 4 * mesh.node_count());
  const Values values = values_of(engine, {1, items, 1}, Values(items, 1), [&](const Tensor& ones) {
    const Tensor image = lattice.to_lattice(ones), filled = sum(lattice.occupancy(ones.tape(), ones.dtype()));
    return concatenate({reshape(image, {-1}), reshape(lattice.from_lattice(image), {-1}), reshape(filled, {1})}, 0);
  });
  Index holes = 0;
  const auto is_inner = [](Index place, Index extent) { return place > 0 && place < extent - 1; };
  for (Index k = 0; k < points; ++k) {
    const bool is_inside =
        is_inner(k / height / width, depth) && is_inner(k / width % height, height) && is_inner(k % width, width);
    holes += is_inside && values[k] != Approx(1) ? 1 : 0;
  }
  CHECK(holes == 0);
  CHECK(relative_distance(std::span(values).subspan(points), Values(items, 1)) < 1e-12);
  CHECK(values.back() == Approx((depth - 1) * (height - 1) * (width - 1)));
}

TEST_CASE("on any cell, the total variation of a step is its area") {
  const Cut cut = GENERATE(from_range(all_cuts));
  INFO(cut.name);
  const Mesh mesh = cut.of_block({2, 2, 2}, {0.5, 1, 2});
  const Values centres = detail::centroids(mesh);
  Values step(mesh.element_count());
  for (std::size_t k = 0; k < step.size(); ++k)
    step[k] = (centres[3 * k] > 0.25 ? 1 : 0) + (centres[3 * k + 2] > 1 ? 3 : 0);
  Engine engine(cpu_backend({.threads = 1}));
  const TotalVariation variation{Body(engine, mesh)};
  const auto of_step = [&](const Tensor& field) { return variation(field, field.tape().constant(0, DType::float64)); };
  CHECK(values_of(engine, {1, mesh.element_count()}, step, of_step)[0] == Approx(1 * 2 + 3 * 0.5));
}

TEST_CASE("on quadratic cells, the reference solve's polynomial inverts the stiffness and the Laplacian") {
  const Cut cut = GENERATE(tet10_cut, hex20_cut, mixed_quadratic_cut);
  const bool is_laplacian = GENERATE(false, true);
  CAPTURE(cut.name, is_laplacian);
  const Case beam = cut_cantilevers(cut, {6, 3, 3}, 1, 1);
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, beam.mesh, {}, beam.poisson);
  detail::ReferenceSolve inverse(body, beam.fixed,
                                 {.method = detail::SolveMethod::multigrid, .threads = 1, .laplacian = is_laplacian});
  engine.defer([&] { inverse.factorise(sample_of(beam.young, 0)); });
  const Values forces = sample_of(beam.forces, 0);
  const Values energies = values_of(engine, {1, body.node_count(), 3}, forces, [&](const Tensor& f) {
    const Tensor young = inverse.young(f.tape(), f.dtype());
    const auto times = [&](const Tensor& x) {
      return is_laplacian ? point_stress_force(body, point_gradient(body, x), young)
                          : stiffness_product(body, x, young);
    };
    const Tensor u = inverse(f), error = inverse(times(u)) - u;
    return concatenate({reshape(sum(error * times(error)), {1}), reshape(sum(u * times(u)), {1})}, 0);
  });
  CHECK(std::sqrt(energies[0] / energies[1]) < 2e-2);
}

TEST_CASE("energy learns on quadratic cells") {
  const Cut cut = GENERATE(tet10_cut, mixed_quadratic_cut);
  INFO(cut.name);
  Case beam = cut_cantilevers(cut, {4, 2, 1}, 24, 1e-4);
  beam.settings.steps = 100;
  const Trained trained(beam);
  const std::vector<MethodFigures>& methods = trained.report.methods;
  REQUIRE(methods.size() == 3);
  CHECK(methods[0].error_bound < 0.7 * methods[1].error_bound);

  KeptResults predicted;
  predict(trained.results.model, beam, predicted);
  CHECK(predicted.samples.back().displacement == trained.results.samples.back().displacement);
}

TEST_CASE("equilibrium fits a stress on any cell, in units that suit it") {
  const Cut cut = GENERATE(all_cuts[0], tet10_cut, mixed_linear_cut, mixed_quadratic_cut);
  INFO(cut.name);
  Case problem{.mesh = cut.of_block({3, 2, 2}, {1.5, 1, 1}), .settings = {.device = Device::cpu, .threads = 1}};
  const Index nodes = problem.mesh.node_count();
  Values truth(6 * nodes);
  for (std::size_t k = 0; k < truth.size(); ++k) {
    truth[k] = 1e8 * std::sin(2 * problem.mesh.nodes[k / 2] + static_cast<double>(k % 6));
  }
  Engine engine(cpu_backend({.threads = 1}));
  const Body body(engine, problem.mesh);
  problem.forces = SampleField(
      values_of(engine, {1, nodes, 6}, truth, [&](const Tensor& stress) { return internal_force(body, stress); }));
  problem.settings.channels = 8;
  problem.settings.steps = 0;
  problem.settings.formulation = Formulation::equilibrium;
  const double unit = Trained(problem).results.model.arrays.at("stress_unit").values[0];
  CHECK(std::abs(std::log(unit / std::sqrt(dot(truth, truth) / static_cast<double>(truth.size())))) < std::log(5));

  Values measured = truth;
  for (std::size_t k = 0; k < measured.size(); k += 7) measured[k] = NAN;
  problem.observed_stress = SampleField(measured);
  problem.settings.formulation.reset();
  problem.settings.steps = 100;
  CHECK(relative_distance(Trained(problem).results.samples.at(0).stress, truth) < 0.2);
}

TEST_CASE("inverse finds an inclusion on quadratic tetrahedra") {
  Case block = cut_body(tet10_cut, {3, 3, 3}, {1, 1, 1}, 1, 0.3);
  const Values truth = detail::inclusion_young(block.mesh, 3), volumes = detail::nodal_volumes(block.mesh);
  const std::size_t size = block.fixed.size();
  Values forces(3 * size);
  for (std::size_t k = 0; k < size; ++k) {
    const double height = block.mesh.nodes[k - k % 3 + 2];
    block.fixed[k] = height == 0 ? 1 : 0;
    forces[k % 3 * size + k] = height == 1 ? 100 * volumes[k / 3] : 0;
  }
  block.forces = SampleField(forces, 3);
  block.young = SampleField(truth);
  KeptResults exact;
  solve(block, exact);

  constexpr double noise = 0.003;
  Random random(2);
  Values measured;
  for (const KeptResults::Sample& sample : exact.samples) {
    const Values& u = sample.displacement;
    const double deviation = noise * std::sqrt(dot(u, u) / static_cast<double>(size));
    for (const double value : u) measured.push_back(value + deviation * random.normal());
  }
  block.observed_displacement = SampleField(measured, 3);
  block.young = SampleField(Values(truth.size(), 1));
  block.settings.formulation = Formulation::inverse;
  block.settings.steps = 100;
  const Trained trained(block);
  CHECK(trained.warnings.empty());
  const Values& found = trained.results.model.arrays.at("young").values;
  CHECK(relative_distance(found, truth) < 0.03);
  CHECK(std::ranges::max(found) == Approx(std::ranges::max(truth)).epsilon(0.2));
  for (const double left : trained.report.inverse.value().noise) CHECK(left == Approx(noise).epsilon(0.2));
}

}  // namespace
}  // namespace fempinn::test
