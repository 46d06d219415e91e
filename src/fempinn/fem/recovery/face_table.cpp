#include <fempinn/fem/recovery/face_table.hpp>

#include <fempinn/fem/topology.hpp>

namespace fempinn::detail {

FaceTable::FaceTable(const Mesh& mesh) : links_(mesh.element_count()) {
  const FaceNeighbours neighbours(mesh);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (int face = 0; face < faces; ++face) {
      if (neighbour(element, face) != none) continue;
      const auto other = neighbours.across({element, face / 2, face % 2});
      if (other) connect(mesh, element, face, other->element, 2 * other->axis + other->side);
    }
  }
}

void FaceTable::connect(const Mesh& mesh, Index element, int face, Index other, int other_face) {
  const auto &own = face_corners[face], &facing = face_corners[other_face];
  const std::int32_t *nodes = &mesh.elements[8 * element], *other_nodes = &mesh.elements[8 * other];
  std::array<int, 4> there{}, back{};
  for (int k = 0; k < 16; ++k) {
    if (nodes[own[k / 4]] != other_nodes[facing[k % 4]]) continue;
    there[k / 4] = facing[k % 4];
    back[k % 4] = own[k / 4];
  }
  const auto link_to = [](Index target, int target_face, const std::array<int, 4>& corner) {
    return Link{static_cast<std::int32_t>(target), static_cast<std::uint16_t>(target_face),
                static_cast<std::uint16_t>(corner[0] | corner[1] << 3 | corner[2] << 6 | corner[3] << 9)};
  };
  links_[element][face] = link_to(other, other_face, there);
  links_[other][other_face] = link_to(element, face, back);
}

}  // namespace fempinn::detail
