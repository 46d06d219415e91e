// One element of a mesh, on the host.
#pragma once

#include <cmath>

#include <fempinn/mesh/cells/cell.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

inline double norm(const Point& vector) { return std::sqrt(dot(vector, vector)); }

inline Point position(const Mesh& mesh, Index node) {
  return {mesh.nodes[3 * node], mesh.nodes[3 * node + 1], mesh.nodes[3 * node + 2]};
}

inline const Cell& cell_of(const Mesh& mesh, Index element) { return *Cell::with_nodes(mesh.nodes_of(element).size()); }
inline bool is_hex8(const Mesh& mesh, Index element) { return mesh.nodes_of(element).size() == 8; }
/// Whether every element is an eight-node hexahedron, in a table of eight columns.
bool is_all_hex8(const Mesh& mesh);

inline std::span<const std::int32_t> vertices_of(const Mesh& mesh, Index element) {
  return mesh.nodes_of(element).first(cell_of(mesh, element).vertex_count());
}

/// One value for each node of an element.
using NodeValues = std::array<double, most_cell_nodes>;

/// The map from an element's natural coordinates, for any cell.
class ElementNodes {
 public:
  ElementNodes(const Mesh& mesh, Index element);

  const Cell& cell() const { return *cell_; }
  Frame<double> frame_at(const Shapes& point) const;
  Point position_at(const Shapes& point) const;
  /// A node's position relative to the first node. Differences keep the digits of a small element far from the origin.
  const Point& offset(int node) const { return offsets_[node]; }

 private:
  const Cell* cell_;
  Point origin_;
  std::array<Point, most_cell_nodes> offsets_;
};

/// The mean of the vertices.
Point centroid(const Mesh& mesh, Index element);
double element_volume(const Mesh& mesh, Index element);
/// The integral of each node's shape function.
NodeValues shape_integrals(const Mesh& mesh, Index element);

double centre_jacobian(const Mesh& mesh, Index element);
/// Whether two elements have the same cell and the same edges, to this relative tolerance.
bool is_shifted_copy(const Mesh& mesh, Index element, Index other, double tolerance = 1e-12);

// The rest is for eight-node hexahedra alone.

/// The modes of an element's coordinates. Mode 0 is the mean of its corners.
Octet<Point> element_shape(const Mesh& mesh, Index element);

/// Whether two elements differ, but for their positions, only by the rounding of coordinates as large as `extent`. That
/// moves their strains no more than the rounding of their displacements does, for which the error bound allows.
bool is_same_shape(const Octet<Point>& shape, const Octet<Point>& other, double extent);
/// Whether an element is a parallelepiped, to within the same rounding.
bool is_parallelepiped(const Octet<Point>& shape, double extent);

double element_volume(const Octet<Point>& shape, int gauss_order = 2);

/// The Gauss rule with 1, 2 or 3 points an axis. Any other order is refused.
const Quadrature<double>& gauss_rule(int order);

}  // namespace fempinn::detail
