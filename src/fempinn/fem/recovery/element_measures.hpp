// How well elements are shaped, and how far they are deformed.
#pragma once

#include <span>

#include <fempinn/fem/element_geometry.hpp>

namespace fempinn::detail {

/// The node or the element where a measure is at its worst.
struct Extreme {
  Index place = 0;
  double value = 0;
};

/// The least Jacobian at the Gauss points, over that of a brick with the same lengths along its axes. Skew and taper
/// take it from 1 towards 0.
double scaled_jacobian(const Mesh& mesh, Index element);
/// The element with the least scaled Jacobian.
Extreme worst_shaped_element(const Mesh& mesh);
/// The least distance between opposite faces of any element, through its centre.
double thinnest_extent(const Mesh& mesh);

/// The longest of the vectors [N, 3].
Extreme longest_vector(std::span<const double> vectors);
/// The gradient of a displacement [N, 3] at an element's centre. Row i is that of component i.
Triad<double> centre_gradient(const Mesh& mesh, Index element, std::span<const double> displacement);

}  // namespace fempinn::detail
