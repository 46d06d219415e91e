// Measures and tables of a whole mesh.
#pragma once

#include <limits>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// A box. It starts empty.
struct Bounds {
  static constexpr double far = std::numeric_limits<double>::infinity();
  std::array<double, 3> low{far, far, far}, high{-far, -far, -far};

  /// Grows to hold a point [3].
  void include(const double* point);
  /// Its longest edge.
  double extent() const;
};
/// The box around the nodes that elements use.
Bounds bounds(const Mesh& mesh);

/// Centres the mesh and scales its largest extent to 1; unused nodes go to the centre. Returns the length unit, which
/// is that extent as it was.
double normalize(Mesh& mesh);

std::vector<double> element_volumes(const Mesh& mesh);  ///< [E]
std::vector<double> nodal_volumes(const Mesh& mesh);    ///< [N]: each node's share of its elements.
std::vector<double> centroids(const Mesh& mesh);        ///< [E, 3]: the mean of the vertices.

/// The elements at each node. Node n has corners[offsets[n]] to corners[offsets[n + 1] - 1], in ascending order.
struct Incidence {
  std::vector<std::int32_t> offsets;  ///< [N + 1]
  std::vector<std::int32_t> corners;  ///< Positions in Mesh::elements.
};
Incidence incidence(const Mesh& mesh);

}  // namespace fempinn::detail
