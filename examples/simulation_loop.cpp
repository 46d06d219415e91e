// A simulation that calls a model at every step: a cantilever is loaded again and again, and its elements soften
// where the stress is high. After the first step, the loop of 1,000 allocates nothing.
//
//     simulation_loop              trains a small model first
//     simulation_loop RESULTS.h5   takes one of the energy formulation, such as that of `fempinn example cantilever`
#include <algorithm>
#include <cstdio>
#include <vector>

#include <fempinn/fempinn.hpp>

using namespace fempinn;

namespace {

Model small_model() {
  Case family = example_case("cantilever", {.cells = {8, 3, 3}, .samples = 64});
  family.settings.channels = 8;
  family.settings.steps = 60;
  Results results;
  run(family, results);
  return *results.model;
}

/// Fatigue: each element loses stiffness by the square of its stress, down to a fifth.
void soften(const Mesh& mesh, std::span<const double> von_mises, double intact, std::span<double> young) {
  const double largest = *std::max_element(von_mises.begin(), von_mises.end());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    double share = 0;
    for (int corner = 0; corner < 8; ++corner) share += von_mises[mesh.elements[8 * element + corner]] / (8 * largest);
    young[element] -= 0.005 * share * share * (young[element] - intact / 5);
  }
}

void simulate(Predictor& predictor, int steps) {
  constexpr double steel = 200e9;
  constexpr double allowed_error = 0.05;
  const Mesh& mesh = predictor.model().mesh;
  std::vector<double> young(mesh.element_count(), steel);
  std::vector<double> forces(3 * mesh.node_count());
  for (Index node = 0; node < mesh.node_count(); ++node) forces[3 * node + 2] = -1e3;

  for (int step = 1; step <= steps; ++step) {
    // With the tolerance, the solver goes on from a prediction that is not good enough.
    const SampleResult& result = predictor.predict({.young = young, .forces = forces}, allowed_error);
    if (step == 1 || step % 200 == 0) {
      std::printf("step %4d: deflection %.4f mm, softest element %5.1f GPa, error at most %.2f%%\n", step,
                  -1e3 * *std::min_element(result.displacement.begin(), result.displacement.end()),
                  1e-9 * *std::min_element(young.begin(), young.end()),
                  100 * result.error_bound.value_or(result.error_estimate.value_or(0)));
    }
    soften(mesh, result.von_mises, steel, young);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Predictor predictor(argc > 1 ? read_model(argv[1]) : small_model());
  simulate(predictor, 1000);
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return static_cast<int>(error.failure());
}
