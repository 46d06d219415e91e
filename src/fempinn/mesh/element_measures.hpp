// How well elements are shaped, and how far they are deformed.
#pragma once

#include <optional>
#include <span>

#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

/// The node or the element where a measure is at its worst.
struct Extreme {
  Index place = 0;
  double value = 0;
};

/// A normal of a facet in natural coordinates, which points into the cell.
inline Point natural_normal(const Cell& cell, const Facet& facet) {
  const auto vertex = [&](int k) { return cell.positions()[facet.nodes[k]]; };
  return cross(vertex(1) - vertex(0), vertex(2) - vertex(0));
}

/// The least Jacobian at the Gauss points, over the one that the element would have if the edges at its squarest vertex
/// met at right angles. Skew, taper and flatness take it from 1 towards 0, and mere length does not.
double scaled_jacobian(const Mesh& mesh, Index element);
/// The badly shaped element with the least scaled Jacobian, or nothing if all are well shaped.
std::optional<Extreme> worst_shaped_element(const Mesh& mesh);
/// The least distance from a face to the face or vertex that lies opposite, by the element's shape at its centre.
double element_thickness(const Mesh& mesh, Index element);
/// No displacement that is nowhere longer than 1 has a centre_gradient with a longer row than this.
double steepest_slope(const Mesh& mesh);

/// The longest of the vectors [N, 3].
Extreme longest_vector(std::span<const double> vectors);
/// The gradient of a displacement [N, 3] at an element's centre. Row i is that of component i.
Triad<double> centre_gradient(const Mesh& mesh, Index element, std::span<const double> displacement);

}  // namespace fempinn::detail
