// One element of a mesh, on the host.
#pragma once

#include <cmath>

#include <fempinn/fem/hex8.hpp>
#include <fempinn/fem/mesh.hpp>

namespace fempinn::detail {

using Point = Vec3<double>;

inline double norm(const Point& vector) { return std::sqrt(dot(vector, vector)); }

inline Point position(const Mesh& mesh, Index node) {
  return {mesh.nodes[3 * node], mesh.nodes[3 * node + 1], mesh.nodes[3 * node + 2]};
}

/// The modes of an element's coordinates. Mode 0 is the mean of its corners.
Octet<Point> element_shape(const Mesh& mesh, Index element);

/// Whether two elements differ, but for their positions, only by the rounding of coordinates as large as `extent`. That
/// moves their strains no more than the rounding of their displacements does, for which the error bound allows.
bool is_same_shape(const Octet<Point>& shape, const Octet<Point>& other, double extent);
/// To within the same rounding.
bool is_parallelepiped(const Octet<Point>& shape, double extent);

double element_volume(const Octet<Point>& shape, int gauss_order = 2);

/// The integral of each corner's shape function.
Octet<double> corner_volumes(const Octet<Point>& shape);

/// The Gauss rule with 1, 2 or 3 points an axis. Any other order is refused.
const Quadrature<double>& gauss_rule(int order);

}  // namespace fempinn::detail
