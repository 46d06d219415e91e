#pragma once

#include <fempinn/fem/voxel/element.hpp>
#include <fempinn/fem/voxel/voxel_mesh.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/solve/samples/sample_solver.hpp>

namespace fempinn::detail {

/// Solves a linear case whose mesh is of voxels on their grid, with no matrix and no table of elements. Its bound is
/// that of statics alone, which costs a few more digits and no second solve.
class VoxelSamples final : public SampleSolver {
 public:
  /// Up to this contrast the cycle is in float32, where it takes half the time. Optimised designs then take hardly more
  /// iterations, and cubes of two phases up to twice as many.
  static constexpr double largest_float32_contrast = 4e6;

  /// Returns null unless the case suits this solver. The case is borrowed, and `contrast` is the largest contrast of
  /// its moduli. They may change from sample to sample only if they `vary`.
  static std::unique_ptr<VoxelSamples> make(const ScaledCase& problem, const std::shared_ptr<Backend>& backend,
                                            double contrast, bool vary);
  ~VoxelSamples() override;

  /// The plan includes all that the solver takes on the host.
  MemoryPlan plan();
  /// Says that the present sample is the last, so that the solver's memory goes before that of the results comes.
  void end_with_this_sample() { is_last_ = true; }

  void reset() override;
  void guess(std::span<const double> displacement) override;
  void assess(double patience) override;
  bool refine(const Goal& goal, double patience, const Observer& observer) override;
  double error(Index /*slot*/) const override { return accuracy_.bound; }

 private:
  struct Grid;

  VoxelSamples(const ScaledCase& problem, std::unique_ptr<Engine> engine, const Body& body, VoxelMesh voxels,
               double contrast);

  void upload(Index slot, const ScaledSample& sample) override;
  void recover() override;
  void fetch(Index slot, ScaledSample& sample) override;
  void corner_stresses(Index slot, Index first, std::span<double> corners) override;
  double describe(Index slot, SolveReport& report) const override;

  void start_from(std::vector<double>& displacement);
  void iterate(double tolerance, double patience);
  template <int components>
  void recover_element(Index element, double* corners);

  VoxelMesh voxels_;
  ElementKind kind_;
  VoxelScales<double> scales_;
  std::unique_ptr<Grid> grid_;
  Measures measures_{};
  Accuracy accuracy_;
  bool moduli_vary_ = false;
  bool is_last_ = false;
};

}  // namespace fempinn::detail
