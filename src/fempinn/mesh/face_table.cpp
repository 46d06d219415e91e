#include <fempinn/mesh/face_table.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace fempinn::detail {
namespace {

/// The faces that have been seen from one side only, in a chain for each least node.
class OpenFaces {
 public:
  explicit OpenFaces(Index nodes) : first_(nodes, end) {}

  /// Takes out the face with the same key, or else puts this one in.
  std::optional<Face> match(const Quad& key, Face face) {
    for (std::int32_t* at = &first_[key[0]]; *at != end; at = &entries_[*at].next) {
      Entry& entry = entries_[*at];
      if (entry.key[1] != key[1] || entry.key[2] != key[2] || entry.key[3] != key[3]) continue;
      const std::int32_t place = std::exchange(*at, entry.next);
      entry.next = std::exchange(spare_, place);
      return entry.face;
    }
    if (spare_ == end) {
      spare_ = static_cast<std::int32_t>(entries_.size());
      entries_.emplace_back();
    }
    const std::int32_t place = std::exchange(spare_, entries_[spare_].next);
    entries_[place] = {key, face, std::exchange(first_[key[0]], place)};
    return {};
  }

 private:
  static constexpr std::int32_t end = -1;
  struct Entry {
    Quad key{};
    Face face = 0;
    std::int32_t next = end;
  };

  std::vector<std::int32_t> first_;
  std::vector<Entry> entries_;
  std::int32_t spare_ = end;  ///< The chain of entries that can be used again.
};

}  // namespace

[[gnu::flatten]] FaceTable::FaceTable(const Mesh& mesh) {
  std::array<Links, most_cell_nodes + 1> lone;
  for (const Cell& cell : Cell::all()) lone[cell.node_count()] = links_of_lone(cell);

  links_.reserve(mesh.element_count());
  OpenFaces open(mesh.node_count());
  for (std::int32_t element = 0, count = static_cast<std::int32_t>(mesh.element_count()); element < count; ++element) {
    const auto nodes = mesh.nodes_of(element);
    Links& links = links_.emplace_back(lone[nodes.size()]);
    for (int side = 0; side < element_sides && links[side].neighbour_ != absent; ++side) {
      const auto [a, b, c, d] = links[side].corners();
      const Quad key = distinct_nodes({nodes[a], nodes[b], nodes[c], nodes[d]});
      const Face face = element_sides * element + side;
      if (key[2] < 0) {
        links[side].neighbour_ = absent;
      } else if (const std::optional<Face> earlier = open.match(key, face)) {
        connect(mesh, *earlier, face);
      }
    }
  }
}

std::vector<Face> FaceTable::surface() const {
  std::vector<Face> faces;
  Face face = 0;
  for (const Links& links : links_) {
    for (const Link& link : links) {
      if (link.neighbour() == none) faces.push_back(face);
      ++face;
    }
  }
  return faces;
}

FaceTable::Links FaceTable::links_of_lone(const Cell& cell) {
  Links links;
  const std::span<const Facet> facets = cell.facets();
  for (int side = 0; side < std::ssize(facets); ++side) {
    const std::vector<int>& own = facets[side].nodes;
    links[side].neighbour_ = none;
    links[side].corners_ = Link::pack({own[0], own[1], own[2], own[facets[side].vertex_count - 1]});
    for (int other = 0; other < std::ssize(facets); ++other) {
      if (std::ranges::find_first_of(own, facets[other].nodes) == own.end()) links[side].opposite_ = other;
    }
  }
  return links;
}

void FaceTable::connect(const Mesh& mesh, Face earlier, Face later) {
  const Index first = earlier / element_sides, second = later / element_sides;
  Link &link = links_[first][earlier % element_sides], &back = links_[second][later % element_sides];
  const std::int32_t *nodes = &mesh.elements[mesh.width * first], *other_nodes = &mesh.elements[mesh.width * second];
  const Corners own = link.corners(), facing = back.corners();
  Corners there{}, here{};
  FEMPINN_UNROLL
  for (int k = 0; k < 16; ++k) {
    if (nodes[own[k / 4]] != other_nodes[facing[k % 4]]) continue;
    there[k / 4] = facing[k % 4];
    here[k % 4] = own[k / 4];
  }
  const auto point = [](Link& from, Face to, const Corners& corners) {
    from.neighbour_ = to / element_sides;
    from.facing_side_ = to % element_sides;
    from.facing_corners_ = Link::pack(corners);
  };
  point(link, later, there);
  point(back, earlier, here);
  bandwidth_ = std::max(bandwidth_, second - first);
}

}  // namespace fempinn::detail
