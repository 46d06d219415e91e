// A bound on the error of a periodic cell with no voids, in one pass over its residual.
// By Korn's identity a periodic solid is at least as stiff as the Laplacian times its least shear modulus, and the
// hexahedra's Laplacian is at least a ninth of that of the grid's edges. So any flux along the edges that balances the
// residual bounds the error.
#pragma once

#include <fempinn/fem/voxel/grid.hpp>

namespace fempinn::detail {

/// Bounds the root of r . inv(K) r, on a grid none of whose `mu` is below `softest`.
double box_bound(const VoxelShape& shape, double softest, const Variable& residual);
/// The host memory that it takes.
std::size_t box_bound_bytes(const VoxelShape& shape);

}  // namespace fempinn::detail
