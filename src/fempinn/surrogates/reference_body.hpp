#pragma once

#include <fempinn/case/scaled_case.hpp>
#include <fempinn/fem/voxel/voxel_mesh.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// The voxels of a linear case, if it is large and `solve` works on their grid.
std::optional<VoxelMesh> large_voxel_mesh(const ScaledCase& scaled, const Model& model);

/// These depend on the model alone, so that `predict` has the very inverse that the networks were trained with.
ReferenceOptions reference_options(const ModelContext& context);

/// What all samples of the `energy` formulation share: the scaled mesh, its supports, and the stiffness K0 of the body
/// whose moduli are each element's geometric mean over the training samples.
class ReferenceBody {
 public:
  /// It is factorised when the context's engine binds.
  explicit ReferenceBody(const ModelContext& context);

  /// Adds to a model what the constructor needs of it.
  static void describe(const Case& problem, Model& model);
  /// Has the model use multigrid where a direct factor would be faster.
  static const char* avoid_factor(Model& model);
  /// Refuses a case with other supports or Poisson's ratios than the model's.
  static void check_fit(const Case& problem, const Model& model);

  const ScaledCase& scaled() const { return scaled_; }
  const Body& body() const { return body_; }
  /// [E]
  std::span<const double> young() const { return young_; }
  /// inv(K0)
  const ReferenceSolve& solve() const { return solve_; }
  ReferenceSolve& solve() { return solve_; }

 private:
  ScaledCase scaled_;
  std::span<const double> young_;
  Body body_;
  ReferenceSolve solve_;
};

}  // namespace fempinn::detail
