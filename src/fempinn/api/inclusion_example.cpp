#include <fempinn/api/inclusion_example.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/core/random.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/train/commands.hpp>

namespace fempinn::detail {
namespace {

constexpr double tissue_young = 1e4;
constexpr double tissue_traction = 50;
constexpr double inclusion_noise = 0.01;
constexpr std::array inclusion_centre{0.45, 0.55, 0.5};  ///< Relative to the block's extents.

struct NoisyDisplacements final : ResultSink {
  explicit NoisyDisplacements(Random random) : random(random) {}

  void add_sample(const SampleResult& result) override {
    const std::span<const double> u = result.displacement;
    const double size =
        std::sqrt(std::inner_product(u.begin(), u.end(), u.begin(), 0.0) / static_cast<double>(u.size()));
    for (const double value : u) values.push_back(value + inclusion_noise * size * random.normal());
  }

  Random random;
  std::vector<double> values;
};

}  // namespace

std::vector<double> inclusion_young(const Mesh& mesh, double contrast) {
  const std::array<double, 3> size = bounds(mesh).high;
  const double radius = *std::min_element(size.begin(), size.end()) / 4;
  const std::vector<double> centres = centroids(mesh);
  std::vector<double> young(mesh.element_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto offset = [&](int axis) { return centres[3 * element + axis] - inclusion_centre[axis] * size[axis]; };
    young[element] = std::hypot(offset(0), offset(1), offset(2)) < radius ? contrast * tissue_young : tissue_young;
  }
  return young;
}

Case inclusion_example(const ExampleOptions& options) {
  const auto [nx, ny, nz] = options.cells;
  const double spacing = 1 / static_cast<double>(std::min({nx, ny, nz}));
  const auto length = [&](Index cells) { return spacing * static_cast<double>(cells); };
  Case problem{.mesh = block_mesh(options.cells, {length(nx), length(ny), length(nz)})};
  const Index unknowns = 3 * problem.mesh.node_count();
  problem.poisson.assign(problem.mesh.element_count(), 0.3);
  problem.young = SampleField(inclusion_young(problem.mesh, options.contrast));
  problem.fixed.resize(unknowns);

  // The first three tractions are along x, y and z, and any others in random directions.
  Random random(options.seed);
  const std::vector<double> volumes = nodal_volumes(problem.mesh);
  std::vector<double> forces(options.samples * unknowns);
  for (Index sample = 0; sample < options.samples; ++sample) {
    for (Index axis = 0; axis < 3; ++axis) {
      const double traction = tissue_traction * (sample < 3 ? static_cast<double>(axis == sample) : random.normal());
      for (Index bottom = 0; bottom < problem.mesh.node_count(); bottom += nz + 1) {
        const Index top = bottom + nz;
        problem.fixed[3 * bottom + axis] = 1;
        forces[sample * unknowns + 3 * top + axis] = traction * 2 * volumes[top] / spacing;
      }
    }
  }
  problem.forces = SampleField(std::move(forces), options.samples);

  NoisyDisplacements measured(random);
  solve(problem, cpu_backend({}), measured, {});
  problem.observed_displacement = SampleField(std::move(measured.values), options.samples);
  problem.young = SampleField(std::vector(problem.mesh.element_count(), 2 * tissue_young));
  problem.settings.formulation = Formulation::inverse;
  return problem;
}

}  // namespace fempinn::detail
