// How the cost of `solve` grows with the mesh.
//
//     solver [THREADS [CELLS...]]
//
// Each case is a cube of so many cells a side, clamped on one face, with a smooth stiffness pattern of contrast 10,
// solved to 1e-8. Give the sizes in ascending order: the peak memory is that of the whole process so far.
#include <fmt/core.h>

#include <cstdlib>

#include <fempinn/case/random_field.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/fempinn.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace {

using namespace fempinn;

Case cube(Index cells) {
  Case problem{.mesh = block_mesh({cells, cells, cells}, {1, 1, 1})};
  const Mesh& mesh = problem.mesh;
  Random random(0);
  std::vector<double> young(mesh.element_count(), 210e9);
  detail::vary_stiffness(random, detail::centroids(mesh), 1, 10, young);
  problem.young = SampleField(std::move(young));
  problem.poisson.assign(mesh.element_count(), 0.3);

  std::vector<double> forces(mesh.nodes.size());
  problem.fixed.resize(forces.size());
  for (int axis = 0; axis < 3; ++axis) {
    const detail::RandomField load(random, 1);
    for (Index node = 0; node < mesh.node_count(); ++node) {
      const double* point = &mesh.nodes[3 * node];
      problem.fixed[3 * node + axis] = point[0] == 0 ? 1 : 0;
      forces[3 * node + axis] = point[0] > 0.5 ? load(point) : 0;
    }
  }
  problem.forces = SampleField(std::move(forces));
  return problem;
}

struct NoResults final : ResultSink {
  void add_sample(const SampleResult&) override {}
};

}  // namespace

int main(int argc, char** argv) try {
  std::vector<Index> sizes{30, 40, 64};
  if (argc > 2) sizes.clear();
  for (int k = 2; k < argc; ++k) sizes.push_back(std::atoi(argv[k]));

  fmt::print("| Cells | Unknowns | Iterations | Seconds | Over the first | Microseconds an unknown | Peak memory |\n");
  fmt::print("|---|---|---|---|---|---|---|\n");
  double first = 0;
  for (const Index cells : sizes) {
    Case problem = cube(cells);
    problem.settings.threads = argc > 1 ? std::atoi(argv[1]) : 0;
    NoResults results;
    const detail::Stopwatch clock;
    const SolveReport report = solve(problem, results);
    const double seconds = clock.seconds();
    if (first == 0) first = seconds;
    fmt::print("| {}^3 | {} | {} | {:.2f} | {:.1f} | {:.1f} | {} |\n", cells, report.unknowns, report.iterations,
               seconds, seconds / first, 1e6 * seconds / static_cast<double>(report.unknowns),
               detail::bytes_text(detail::peak_resident_bytes()));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
