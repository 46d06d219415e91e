#include <fempinn/voxel/block_bound.hpp>

#include <cmath>

#include <support/test.hpp>

#include <fempinn/fem/isotropic.hpp>
#include <fempinn/fem/voxel/voxel_mesh.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

double block_bound(const Part& part, const Values& young, const Values& forces) {
  const detail::VoxelMesh voxels = detail::find_voxels(part.mesh).value();
  const Index size = voxels.layout.size();
  const auto [lambda, mu] = detail::unit_material(part.poisson);
  Values moduli(size), field(3 * size);
  for (std::size_t element = 0; element < young.size(); ++element)
    moduli[voxels.element_places[element]] = voxels.layout.shape().voxel_volume() * mu * young[element];
  detail::BlockBound::Supports supports;
  for (Index dof = 0; dof < std::ssize(forces); ++dof) {
    field[dof % 3 * size + voxels.node_places[dof / 3]] = forces[dof];
    if (part.fixed[dof] != 0) supports[dof % 3].push_back(voxels.node_places[dof / 3]);
  }
  Engine engine(cpu_backend());
  const Variable residual = engine.variable("residual", Role::data, {3, size}, DType::float64),
                 stiffness = engine.variable("moduli", Role::data, {1, size}, DType::float64);
  engine.bind();
  residual.write(field);
  stiffness.write(moduli);
  return detail::BlockBound(voxels.layout, part.rule.kind, lambda / mu, supports)(residual, stiffness);
}

double compliance_root(const Part& part, const Values& young, const Values& forces) {
  return std::sqrt(dot(forces, ExactSolver(part, young).solve(forces)));
}

/// It is clamped at an end, or on three faces of rollers, or held at six degrees of freedom alone.
Part random_block(Random& random, Index supports) {
  const std::array<Index, 3> cells{1 + random.below(9), 1 + random.below(5), 1 + random.below(4)};
  std::array<double, 3> size{};
  for (int axis = 0; axis < 3; ++axis) size[axis] = static_cast<double>(cells[axis]) * random.uniform(0.3, 1.2);
  Part part = cantilever(cells, size);
  if (supports > 0) std::ranges::fill(part.fixed, 0);
  for (int axis = 0; axis < 3 && supports == 1; ++axis) part.hold(axis, 0, {"xyz"[axis]});
  for (Index node = 0; node < part.mesh.node_count() && supports == 2; ++node) {
    const auto is_at = [&](double x, double y) {
      const double* at = &part.mesh.nodes[3 * node];
      return std::hypot(at[0] - x, at[1] - y, at[2]) < 1e-9;
    };
    const int first_held = is_at(0, 0) ? 0 : is_at(size[0], 0) ? 1 : is_at(0, size[1]) ? 2 : 3;
    for (int axis = first_held; axis < 3; ++axis) part.fixed[3 * node + axis] = 1;
  }
  part.rule = {static_cast<ElementKind>(random.below(4)), 2};
  part.poisson = std::array{-0.6, 0.0, 0.3, 0.46}[random.below(4)];
  return part;
}

}  // namespace

TEST_CASE("stringers and panels bound the compliance of a block, and not loosely") {
  Random random(11);
  for (int trial = 0; trial < 90; ++trial) {
    const Part part = random_block(random, trial % 3);
    const double contrast = trial % 2 == 0 ? 1 : 1000;
    const Values young = random_moduli(part, contrast, random);
    const Values rough = random_values(part.fixed.size(), random);
    Values point(rough.size());
    point[point.size() - 1 - random.below(3)] = 1;
    // The last is the load of the softest mode, nearly.
    const ExactSolver exact(part, young);
    for (const Values& forces : {rough, point, exact.product(rough), exact.solve(exact.solve(rough))}) {
      const double least = compliance_root(part, young, forces), bound = block_bound(part, young, forces);
      CAPTURE(trial);
      CHECK(bound >= least);
      CHECK(bound <= 30 * std::sqrt(contrast) * least);
    }
  }
}

TEST_CASE("a block that is free to move has no finite bound") {
  Random random(3);
  Part part = cantilever({4, 3, 2}, {4, 3, 2});
  std::ranges::fill(part.fixed, 0);
  part.hold(2, 0, "z");
  CHECK(std::isinf(block_bound(part, random_moduli(part, 1, random), random_values(part.fixed.size(), random))));
}

}  // namespace fempinn::test
