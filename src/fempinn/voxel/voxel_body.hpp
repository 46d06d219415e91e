#pragma once

#include <fempinn/fem/body.hpp>
#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/fem/voxel/voxel_mesh.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/voxel/cycle.hpp>

namespace fempinn::detail {

/// The voxels of a body, if their multigrid is likely to be its fastest preconditioner. That is so for a large and
/// stocky one of isotropic materials, on plain supports.
std::optional<VoxelMesh> suitable_voxels(const Mesh& mesh, const BodyLaw& law, const ElementRule& rule,
                                         const Elimination& elimination);

/// Whether they make a stocky, undistorted block with no voids and with moduli of a low contrast, as their cycle likes
/// best.
bool is_plain_block(const VoxelMesh& voxels, double contrast);

/// Of an isotropic element, for a modulus of one. A conductivity takes the place of mu.
inline Isotropic<double> unit_moduli(const BodyLaw& law, Index element) {
  return law.unknown == Unknown::scalar ? Isotropic<double>{0, 1} : unit_material(poisson_of(law, element));
}

/// A body of voxels with its multigrid cycle, and the ways between its nodes and their places in the grid.
class VoxelBody {
 public:
  /// The voxels are suitable ones, and borrowed. So is the elimination, until the engine binds.
  VoxelBody(const Body& body, const Elimination& elimination, const VoxelMesh& voxels, DType dtype);
  VoxelBody(const VoxelBody&) = delete;
  VoxelBody& operator=(const VoxelBody&) = delete;

  const VoxelMesh& mesh() const { return voxels_; }
  const VoxelCycle& cycle() const { return cycle_; }

  /// Sets the cycle up for the moduli [E]. It also writes them to any further pair of variables like the cycle's own.
  void set_moduli(std::span<const double> young, const Variable& mu = {}, const Variable& ratio = {});

  /// These two copy between values [N, 3] and a field [C, M].
  void write_nodes(std::span<const double> values, const Variable& field);
  void read_nodes(const Variable& field, std::span<double> values);
  /// From a field [1, M] to values [E].
  void read_elements(const Variable& field, std::span<double> values);

  /// One cycle for each of some residuals [B, N, C], in the cycle's type.
  Tensor precondition(const Tensor& residuals);
  /// Likewise Chebyshev's polynomial in the cycle, for the stiffness of the voxels themselves.
  Tensor polynomial(const Tensor& forces, int degree, double lowest);

 private:
  /// Applies a map of fields [C, M] to each sample of [B, N, C].
  Tensor on_grid(const Tensor& nodal, LinearMap map);

  Body body_;
  const VoxelMesh& voxels_;
  VoxelCycle cycle_;
  Variable to_grid_, from_grid_;  ///< The indices that `precondition` gathers by.
  std::vector<double> staged_;    ///< [M]
};

}  // namespace fempinn::detail
