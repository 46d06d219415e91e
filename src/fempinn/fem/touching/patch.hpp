// The geometry of a mesh's free faces: all that the search for touching bodies knows of an element's shape.
#pragma once

#include <vector>

#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/faces.hpp>

namespace fempinn::detail {

/// A free face.
struct Patch {
  Face face;
  Point normal;  ///< Outward and of unit length, at its centre.
  double area;
  /// The distance within which a point counts as lying on it. That is a millionth of the mesh's diagonal, which allows
  /// for coordinates in single precision, kept between 1e-4 and 1e-3 of the thickness of the face's element.
  double tolerance;

  Index element() const { return face / element_sides; }
};

/// Those of elements with no volume are left out, so the mesh need only have its node numbers in range.
std::vector<Patch> free_patches(const Mesh& mesh);

/// Points of `patch` that are spread over the part of it that `cover` covers, as seen along the normal of `cover`.
/// There are none if the two only adjoin.
std::vector<Point> covered_points(const Mesh& mesh, const Patch& patch, const Patch& cover);

bool element_contains(const Mesh& mesh, Index element, const Point& point);

}  // namespace fempinn::detail
