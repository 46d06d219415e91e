#include <fempinn/fem/faces.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <fempinn/fem/element_geometry.hpp>

namespace fempinn::detail {
namespace {

constexpr int corners_of_side[6][4] = {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1},
                                       {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}};

Quad sorted_quad(Quad nodes) {
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

/// The nodes of a face in ascending order, with each one once. A triangle ends in -1, whichever node it repeats.
Quad distinct_nodes(const Quad& nodes) {
  Quad sorted = sorted_quad(nodes);
  std::fill(std::unique(sorted.begin(), sorted.end()), sorted.end(), -1);
  return sorted;
}

}  // namespace

Quad face_nodes(const Mesh& mesh, Face face) {
  Quad nodes;
  for (int i = 0; i < 4; ++i)
    nodes[i] = mesh.elements[Index{8} * (face / element_sides) + corners_of_side[face % element_sides][i]];
  return nodes;
}

std::array<double, 3> inward_area(const Mesh& mesh, Face face) {
  const Quad nodes = face_nodes(mesh, face);
  const auto diagonal = [&](int from) { return position(mesh, nodes[from + 2]) - position(mesh, nodes[from]); };
  const Point area = 0.5 * cross(diagonal(0), diagonal(1));
  return {area[0], area[1], area[2]};
}

bool points_inward(const Mesh& mesh, Face face, const Quad& quad) {
  const Quad inward = face_nodes(mesh, face);
  for (int shift = 0; shift < 4; ++shift) {
    if (quad[0] == inward[shift] && quad[1] == inward[(shift + 1) % 4] && quad[2] == inward[(shift + 2) % 4])
      return true;
  }
  return false;
}

std::vector<Face> free_faces(const Mesh& mesh) {
  // A counting sort brings together the faces that have the same least node.
  const auto count = static_cast<Face>(element_sides * mesh.element_count());
  const auto least_node = [&](Face face) { return std::ranges::min(face_nodes(mesh, face)); };
  std::vector<std::int32_t> offsets(mesh.node_count() + 1);
  std::vector<Face> faces(count);
  for (Face face = 0; face < count; ++face) ++offsets[least_node(face)];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (Face face = 0; face < count; ++face) faces[--offsets[least_node(face)]] = face;

  std::vector<Face> free;
  std::vector<std::pair<Quad, Face>> around;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    around.clear();
    for (Index k = offsets[node]; k < offsets[node + 1]; ++k) {
      around.emplace_back(distinct_nodes(face_nodes(mesh, faces[k])), faces[k]);
    }
    std::sort(around.begin(), around.end());
    for (std::size_t i = 0; i < around.size(); ++i) {
      const auto& [nodes, face] = around[i];
      const bool is_shared =
          (i > 0 && around[i - 1].first == nodes) || (i + 1 < around.size() && around[i + 1].first == nodes);
      if (!is_shared && nodes[2] >= 0) free.push_back(face);
    }
  }
  std::sort(free.begin(), free.end());
  return free;
}

FaceIndex::FaceIndex(const Mesh& mesh)
    : mesh_(mesh), offsets_(mesh.node_count() + 1), faces_(element_sides * mesh.element_count()) {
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
