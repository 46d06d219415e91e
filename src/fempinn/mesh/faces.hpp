#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

inline constexpr int element_sides = 6;

/// A face's number is 6 element + side. Sides 0 to 5 are Abaqus's S1 to S6; a tetrahedron has four, and a wedge five.
using Face = std::int32_t;
using Quad = std::array<std::int32_t, 4>;

/// Gives the key of a face: its distinct nodes in ascending order, and then -1 for each that was repeated.
inline Quad distinct_nodes(Quad nodes) {
  const auto order = [&](int i, int j) {
    const std::int32_t low = std::min(nodes[i], nodes[j]);
    nodes[j] = std::max(nodes[i], nodes[j]);
    nodes[i] = low;
  };
  order(0, 1);
  order(2, 3);
  order(0, 2);
  order(1, 3);
  order(1, 2);
  std::fill(std::unique(nodes.begin(), nodes.end()), nodes.end(), -1);
  return nodes;
}

inline bool has_face(const Mesh& mesh, Face face) {
  return face % element_sides < std::ssize(cell_of(mesh, face / element_sides).facets());
}
inline const Facet& facet_of(const Mesh& mesh, Face face) {
  return cell_of(mesh, face / element_sides).facets()[face % element_sides];
}

/// A face's vertices, in the order whose right-handed normal points into the element. A triangle has its last twice,
/// and a side that the cell lacks is one vertex four times.
Quad face_nodes(const Mesh& mesh, Face face);

/// The inward normal at a point of the facet's rule. Its length is the area that the point stands for.
Point inward_normal(const Mesh& mesh, Face face, const Facet::Sample& sample);

/// The inward normal's integral over the face, which is the force of a unit pressure.
std::array<double, 3> inward_area(const Mesh& mesh, Face face);

/// Whether the right-handed normal of `quad`, which has the vertices of `face`, points into that face's element.
bool points_inward(const Mesh& mesh, Face face, const Quad& quad);

/// The element across a face, or -1.
Index element_across(const Mesh& mesh, const Incidence& at, Face face);

/// The faces that no other element has, in ascending order. One that has collapsed to a line or a point is left out.
std::vector<Face> free_faces(const Mesh& mesh);

/// Finds the faces of a mesh by their vertices. The mesh must outlive it.
class FaceIndex {
 public:
  explicit FaceIndex(const Mesh& mesh);

  /// The faces with these vertices in any order: one on the boundary, two inside the body.
  std::span<const Face> find(const Quad& nodes) const;
  bool on_boundary(Face face) const { return find(face_nodes(mesh_, face)).size() == 1; }

 private:
  const Mesh& mesh_;
  std::vector<std::int32_t> offsets_;  ///< [N + 1]: where the faces whose least node is n begin.
  std::vector<Face> faces_;            ///< Ordered by their sorted vertices.
};

}  // namespace fempinn::detail
