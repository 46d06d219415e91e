#include <fempinn/fem/recovery/face_table.hpp>

#include <fempinn/fem/topology.hpp>

namespace fempinn::detail {

FaceTable::FaceTable(const Mesh& mesh) : links_(mesh.element_count()) {
  const FaceNeighbours neighbours(mesh);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (int face = 0; face < faces; ++face) {
      if (neighbour(element, face) != none) continue;
      const auto other = neighbours.across({element, face / 2, face % 2});
      if (!other) continue;
      const int other_face = 2 * other->axis + other->side;
      connect(mesh, element, face, other->element, other_face);
      connect(mesh, other->element, other_face, element, face);
    }
  }
}

void FaceTable::connect(const Mesh& mesh, Index element, int face, Index other, int other_face) {
  const Corners own = corners(element, face);
  unsigned packed = 0;
  for (int k = 0; k < 4; ++k) {
    unsigned match = 0;
    for (const int corner : face_corners[other_face]) {
      if (mesh.elements[8 * other + corner] == mesh.elements[own[k]]) match = corner;
    }
    packed |= match << 3 * k;
  }
  links_[element][face] = {static_cast<std::int32_t>(other), static_cast<std::uint16_t>(other_face),
                           static_cast<std::uint16_t>(packed)};
}

}  // namespace fempinn::detail
