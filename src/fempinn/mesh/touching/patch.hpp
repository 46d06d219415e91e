// The geometry of a mesh's free faces: all that the search for touching bodies knows of an element's shape.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// All the nodes of a face: its vertices, and then any on its edges.
class FaceNodes {
 public:
  FaceNodes(const Mesh& mesh, Face face);

  const std::int32_t* begin() const { return nodes_.data(); }
  const std::int32_t* end() const { return nodes_.data() + count_; }
  bool has(std::int32_t node) const { return std::find(begin(), end(), node) != end(); }

 private:
  std::array<std::int32_t, most_facet_nodes> nodes_{};
  int count_ = 0;
};

/// The distance within which two points count as one. That is a millionth of the mesh's diagonal, which allows for
/// coordinates in single precision, kept between 1e-4 and 1e-3 of the thickness of the element there.
class Tolerance {
 public:
  explicit Tolerance(const Mesh& mesh);
  double at(double thickness) const { return std::clamp(rounding_, 1e-4 * thickness, 1e-3 * thickness); }

 private:
  double rounding_;
};

/// A free face.
struct Patch {
  Face face;
  Point normal;  ///< Outward and of unit length, at its centre.
  double area;
  double tolerance;  ///< The distance within which a point counts as lying on it.

  Index element() const { return face / element_sides; }
};

/// Faces of elements with no volume are left out, so the mesh need only have its node numbers in range.
std::vector<Patch> free_patches(const Mesh& mesh);

/// Points of `patch` that are spread over the part of it that `cover` covers, as seen along the normal of `cover`.
/// There are none if the two only adjoin.
std::vector<Point> covered_points(const Mesh& mesh, const Patch& patch, const Patch& cover);

bool element_contains(const Mesh& mesh, Index element, const Point& point);

}  // namespace fempinn::detail
