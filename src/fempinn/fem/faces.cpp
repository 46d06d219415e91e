#include <fempinn/fem/faces.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <fempinn/fem/element_geometry.hpp>

namespace fempinn::detail {
namespace {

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
  const auto all = mesh.nodes_of(face / element_sides);
  const std::span<const Facet> facets = Cell::with_nodes(all.size())->facets();
  if (face % element_sides >= std::ssize(facets)) return {all[0], all[0], all[0], all[0]};
  const Facet& facet = facets[face % element_sides];
  const Quad nodes{all[facet.nodes[0]], all[facet.nodes[1]], all[facet.nodes[2]],
                   all[facet.nodes[facet.vertex_count - 1]]};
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

Index element_across(const Mesh& mesh, const Incidence& at, Face face) {
  const Quad nodes = face_nodes(mesh, face);
  for (Index k = at.offsets[nodes[0]]; k < at.offsets[nodes[0] + 1]; ++k) {
    const Index other = mesh.element_at(at.corners[k]);
    const auto has = [&](std::int32_t node) { return std::ranges::count(mesh.nodes_of(other), node) > 0; };
    if (other != face / element_sides && std::ranges::all_of(nodes, has)) return other;
  }
  return -1;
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

Quad FaceIndex::key(Face face) const { return distinct_nodes(face_nodes(mesh_, face)); }

std::span<const Face> FaceIndex::find(const Quad& nodes) const {
  const Quad wanted = distinct_nodes(nodes);
  const auto end = faces_.begin() + offsets_[wanted[0] + 1];
  const auto first =
      std::partition_point(faces_.begin() + offsets_[wanted[0]], end, [&](Face face) { return key(face) < wanted; });
  return {first, std::partition_point(first, end, [&](Face face) { return key(face) == wanted; })};
}

}  // namespace fempinn::detail
