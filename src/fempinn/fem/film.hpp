// A film passes a flux of its coefficient times the scalar through a face. The ambient value's part of that is a load.
#pragma once

#include <vector>

#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// The integrals of the products of a face's shape functions, in the order of Facet::nodes.
using FaceMass = std::array<std::array<double, most_facet_nodes>, most_facet_nodes>;

/// As in CalculiX, a film is integrated with fewer points on an element that its mesh lists as `reduced`.
inline bool has_reduced_film(const Mesh& mesh, Face face) {
  return !mesh.element_kinds.empty() && mesh.element_kinds[face / element_sides] == ElementKind::reduced;
}

inline FaceMass face_mass(const Mesh& mesh, Face face) {
  const Facet& facet = facet_of(mesh, face);
  FaceMass mass{};
  for (const Facet::Sample& sample : has_reduced_film(mesh, face) ? facet.reduced_samples : facet.samples) {
    const double area = norm(inward_normal(mesh, face, sample));
    for (std::size_t a = 0; a < facet.nodes.size(); ++a) {
      for (std::size_t b = 0; b < facet.nodes.size(); ++b) mass[a][b] += area * sample.values[a] * sample.values[b];
    }
  }
  return mass;
}

/// Calls visit(a, b, value) for the entries that the films [E, 6] on an element's faces add to its matrix.
template <class Visitor>
void visit_film_entries(const Mesh& mesh, std::span<const double> film, Index element, const Visitor& visit) {
  for (auto face = static_cast<Face>(element_sides * element); !film.empty() && face < element_sides * (element + 1);
       ++face) {
    if (film[face] == 0) continue;
    const std::vector<int>& nodes = facet_of(mesh, face).nodes;
    const FaceMass mass = face_mass(mesh, face);
    for (std::size_t a = 0; a < nodes.size(); ++a) {
      for (std::size_t b = 0; b < nodes.size(); ++b) visit(nodes[a], nodes[b], film[face] * mass[a][b]);
    }
  }
}

inline std::vector<Face> filmed_faces(std::span<const double> film) {
  std::vector<Face> faces;
  for (Face face = 0; face < std::ssize(film); ++face) {
    if (film[face] != 0) faces.push_back(face);
  }
  return faces;
}

}  // namespace fempinn::detail
