#include <fempinn/fem/faces.hpp>

#include <algorithm>
#include <numeric>

namespace fempinn::detail {
namespace {

constexpr int corners_of_side[6][4] = {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1},
                                       {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}};

Quad sorted_quad(Quad nodes) {
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

}  // namespace

Quad face_nodes(const Mesh& mesh, Face face) {
  Quad nodes;
  for (int i = 0; i < 4; ++i) nodes[i] = mesh.elements[Index{8} * (face / 6) + corners_of_side[face % 6][i]];
  return nodes;
}

bool points_inward(const Mesh& mesh, Face face, const Quad& quad) {
  const Quad inward = face_nodes(mesh, face);
  for (int shift = 0; shift < 4; ++shift) {
    if (quad[0] == inward[shift] && quad[1] == inward[(shift + 1) % 4] && quad[2] == inward[(shift + 2) % 4])
      return true;
  }
  return false;
}

FaceIndex::FaceIndex(const Mesh& mesh)
    : mesh_(mesh), offsets_(mesh.node_count() + 1), faces_(6 * mesh.element_count()) {
  const auto count = static_cast<Face>(faces_.size());
  for (Face face = 0; face < count; ++face) ++offsets_[key(face)[0]];
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (Face face = count; face-- > 0;) faces_[--offsets_[key(face)[0]]] = face;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    std::sort(faces_.begin() + offsets_[node], faces_.begin() + offsets_[node + 1],
              [&](Face a, Face b) { return std::pair(key(a), a) < std::pair(key(b), b); });
  }
}

Quad FaceIndex::key(Face face) const { return sorted_quad(face_nodes(mesh_, face)); }

std::span<const Face> FaceIndex::find(const Quad& nodes) const {
  const Quad wanted = sorted_quad(nodes);
  const auto end = faces_.begin() + offsets_[wanted[0] + 1];
  const auto first =
      std::partition_point(faces_.begin() + offsets_[wanted[0]], end, [&](Face face) { return key(face) < wanted; });
  return {first, std::partition_point(first, end, [&](Face face) { return key(face) == wanted; })};
}

}  // namespace fempinn::detail
