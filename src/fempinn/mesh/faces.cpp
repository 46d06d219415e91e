#include <fempinn/mesh/faces.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

Quad face_key(const Mesh& mesh, Face face) { return distinct_nodes(face_nodes(mesh, face)); }

using KeyedFace = std::pair<Quad, Face>;

/// Calls `visit(node, faces)` for each node in turn, with the faces whose least vertex it is, in the order of their
/// keys.
template <class Visit>
void group_faces_by_node(const Mesh& mesh, const Visit& visit) {
  const auto for_each_face = [&](const auto& take) {
    for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
      const auto nodes = mesh.nodes_of(element);
      Face face = element_sides * element;
      for (const Facet& facet : Cell::with_nodes(nodes.size())->facets()) {
        std::int32_t least = nodes[facet.nodes[0]];
        for (int k = 1; k < facet.vertex_count; ++k) least = std::min(least, nodes[facet.nodes[k]]);
        take(face++, least);
      }
    }
  };
  std::vector<std::int32_t> offsets(mesh.node_count() + 1);
  for_each_face([&](Face, Index least) { ++offsets[least]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Face> faces(offsets.back());
  for_each_face([&](Face face, Index least) { faces[--offsets[least]] = face; });

  std::vector<KeyedFace> around;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    around.clear();
    for (Index k = offsets[node]; k < offsets[node + 1]; ++k) around.emplace_back(face_key(mesh, faces[k]), faces[k]);
    std::sort(around.begin(), around.end());
    visit(node, around);
  }
}

}  // namespace

Quad face_nodes(const Mesh& mesh, Face face) {
  const auto all = mesh.nodes_of(face / element_sides);
  const std::span<const Facet> facets = Cell::with_nodes(all.size())->facets();
  if (face % element_sides >= std::ssize(facets)) return {all[0], all[0], all[0], all[0]};
  const Facet& facet = facets[face % element_sides];
  return {all[facet.nodes[0]], all[facet.nodes[1]], all[facet.nodes[2]], all[facet.nodes[facet.vertex_count - 1]]};
}

Point inward_normal(const Mesh& mesh, Face face, const Facet::Sample& sample) {
  const auto nodes = mesh.nodes_of(face / element_sides);
  const std::vector<int>& own = facet_of(mesh, face).nodes;
  const Point origin = position(mesh, nodes[own[0]]);  // Differences keep the digits of a mesh far from the origin.
  Point first{}, second{};
  for (std::size_t k = 1; k < own.size(); ++k) {
    const Point offset = position(mesh, nodes[own[k]]) - origin;
    first += sample.slopes[k][0] * offset;
    second += sample.slopes[k][1] * offset;
  }
  return sample.weight * cross(first, second);
}

std::array<double, 3> inward_area(const Mesh& mesh, Face face) {
  if (cell_of(mesh, face / element_sides).is_quadratic() && has_face(mesh, face)) {
    Point area{};
    for (const Facet::Sample& sample : facet_of(mesh, face).samples) area += inward_normal(mesh, face, sample);
    return {area[0], area[1], area[2]};
  }
  const Quad nodes = face_nodes(mesh, face);
  const auto diagonal = [&](int from) { return position(mesh, nodes[from + 2]) - position(mesh, nodes[from]); };
  const Point area = 0.5 * cross(diagonal(0), diagonal(1));
  return {area[0], area[1], area[2]};
}

bool points_inward(const Mesh& mesh, Face face, const Quad& quad) {
  const Quad inward = face_nodes(mesh, face);
  const int from = quad[0] == quad[1] ? 1 : 0;  // A triangle may have any vertex twice.
  for (int k = 0; k < 4; ++k) {
    if (inward[k] == quad[from] && inward[(k + 1) % 4] == quad[from + 1]) return true;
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
  std::vector<Face> free;
  group_faces_by_node(mesh, [&](Index, const std::vector<KeyedFace>& around) {
    for (std::size_t i = 0; i < around.size(); ++i) {
      const auto& [nodes, face] = around[i];
      const bool is_shared =
          (i > 0 && around[i - 1].first == nodes) || (i + 1 < around.size() && around[i + 1].first == nodes);
      if (!is_shared && nodes[2] >= 0) free.push_back(face);
    }
  });
  std::sort(free.begin(), free.end());
  return free;
}

FaceIndex::FaceIndex(const Mesh& mesh) : mesh_(mesh), offsets_(mesh.node_count() + 1) {
  faces_.reserve(element_sides * mesh.element_count());
  group_faces_by_node(mesh, [&](Index node, const std::vector<KeyedFace>& around) {
    for (const KeyedFace& keyed : around) faces_.push_back(keyed.second);
    offsets_[node + 1] = static_cast<std::int32_t>(faces_.size());
  });
}

std::span<const Face> FaceIndex::find(const Quad& nodes) const {
  const Quad wanted = distinct_nodes(nodes);
  const auto end = faces_.begin() + offsets_[wanted[0] + 1];
  const auto first = std::partition_point(faces_.begin() + offsets_[wanted[0]], end,
                                          [&](Face face) { return face_key(mesh_, face) < wanted; });
  return {first, std::partition_point(first, end, [&](Face face) { return face_key(mesh_, face) == wanted; })};
}

}  // namespace fempinn::detail
