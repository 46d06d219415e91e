// Models that train in a moment, for the tests of the public interface.
#pragma once

#include <unistd.h>

#include <filesystem>

#include <fempinn/fempinn.hpp>

namespace fempinn::test {

inline Case tiny_case(std::string_view example) {
  const bool is_inverse = example == "inclusion";
  Case problem = example_case(example, is_inverse ? ExampleOptions{{3, 3, 3}, 2} : ExampleOptions{{4, 2, 2}, 4});
  problem.settings.device = Device::cpu;
  problem.settings.threads = 1;
  problem.settings.steps = 3;
  if (is_inverse) return problem;
  problem.settings.channels = 4;
  problem.settings.depth = 1;
  problem.settings.optimizer = OptimizerKind::adam;
  return problem;
}

/// A bar with no support that voids cut in two. One part is pulled at both ends, and the other is a loose island.
inline Case free_case() {
  Case problem = tiny_case("cantilever");
  problem.mesh = block_mesh({4, 2, 2}, {4, 2, 2});
  std::vector<double> young(64), forces(problem.mesh.nodes.size());
  for (std::size_t k = 0; k < young.size(); ++k) young[k] = k % 16 / 4 == 2 ? 0 : 1000 + 10 * static_cast<double>(k);
  for (std::size_t node = 0; node < 9; ++node) {
    forces[3 * node] = -1;
    forces[3 * (18 + node)] = 1;
  }
  problem.young = SampleField(young, 4);
  problem.forces = SampleField(forces);
  problem.fixed.clear();
  return problem;
}

inline Model model_of(const Case& problem) {
  Results results;
  run(problem, results);
  return results.model.value();
}

inline const PredictorOptions one_thread{.device = Device::cpu, .threads = 1};

/// One sample of a case, as a caller would hold it for a model of that case.
struct SampleArrays {
  SampleArrays(const Case& problem, Index sample) {
    const auto values_of = [sample](const SampleField& field) {
      std::vector<double> values(field.size());
      if (field) field.read(sample, values);
      return values;
    };
    if (problem.young.varies()) young = values_of(problem.young);
    forces = values_of(problem.forces);
    prescribed = values_of(problem.prescribed);
    inputs = values_of(problem.inputs);
  }

  operator SampleData() const { return {young, forces, prescribed, inputs}; }

  std::vector<double> young, forces, prescribed, inputs;
};

/// A path that is removed when this goes.
struct ScratchFile {
  explicit ScratchFile(const std::string& name)
      : path(std::filesystem::temp_directory_path() / ("fempinn-" + std::to_string(getpid()) + "-" + name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path); }

  std::filesystem::path path;
};

inline std::vector<double> copy_of(std::span<const double> values) { return {values.begin(), values.end()}; }

}  // namespace fempinn::test
