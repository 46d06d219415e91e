// The matrices of an eight-node hexahedron on the host, in float64, for a Young's modulus of one.
#pragma once

#include <array>

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

/// [24, 24] and symmetric. The row of a corner's displacement along an axis is 3 corner + axis.
using ElementMatrix = std::array<double, 576>;

ElementMatrix element_stiffness(const Mesh& mesh, Index element, double poisson, const ElementRule& rule);

/// The integral of grad u : grad v, which is the vector Laplacian.
ElementMatrix element_laplacian(const Mesh& mesh, Index element, int gauss_order);

/// The inverse of the stiffness of the nine incompatible modes: its lower triangle, row by row.
std::array<double, 45> incompatible_compliance(const Mesh& mesh, Index element, double poisson, int gauss_order);

}  // namespace fempinn::detail
