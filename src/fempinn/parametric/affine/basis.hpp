// A reduced basis, with all that a prediction and its bound need. docs/theory/reduced-models.md derives them.
#pragma once

#include <cstdint>
#include <vector>

#include <fempinn/parametric/affine/affine_terms.hpp>
#include <fempinn/parametric/stored_matrices.hpp>

namespace fempinn::detail {

/// The displacement is a sum of n modes, of which the first carry the prescribed values. The stiffness has Q terms and
/// the load J, so the residual has T = J + n Q: the loads, and then each stiffness times each mode in turn. Their
/// solutions in the reference body span Z directions, which are orthonormal in its energy, so that no digit is lost to
/// squaring.
struct ReducedBasis {
  DenseMatrix modes;                   ///< [3 N, n], on the mesh that is solved.
  DenseVector reference;               ///< [Q]: the coefficients of the reference body.
  std::vector<DenseMatrix> stiffness;  ///< Q of [n, n]
  DenseMatrix work;                    ///< [n, J]: the work of each load on each mode.
  DenseMatrix residual;                ///< [Z, T]: each term's solution in the reference body.
  DenseVector remainders;              ///< [T]: bounds on the energy norm of what those leave out.
  std::vector<DenseMatrix> energies;   ///< Q of [Z, Z]: each stiffness between the directions.

  // What the outputs read, at the user's nodes.
  std::vector<std::int32_t> displacement_dofs, reaction_dofs;
  DenseMatrix displacement;  ///< [dofs, n]
  DenseMatrix reaction;      ///< [dofs, T]
  /// [rows, 3], in ascending order: a node, a side there, and a term of that side's modulus.
  std::vector<std::int32_t> stress_rows;
  /// Each side's MaterialSide::users_corners, and beside each of those the side's first row.
  std::vector<std::int32_t> corners, corner_rows;
  DenseMatrix stress;  ///< [6 rows, n]
};

void write_basis(const Hdf5Object& group, const ReducedBasis& basis);
/// Refuses a basis whose sizes do not fit the problem.
ReducedBasis read_basis(const Hdf5Object& group, const AffineTerms& terms, const Mesh& mesh);

}  // namespace fempinn::detail
