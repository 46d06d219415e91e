#include <fempinn/train/mapping/edge_supports.hpp>

#include <algorithm>
#include <array>

#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

/// A surface has a crease, and a line a corner, where it turns by more than the angle of this cosine, about 40 degrees.
/// A circle of ten segments is then still smooth.
constexpr double smooth_cosine = 0.76;

bool is_smooth_turn(const Point& from, const Point& to) {
  return dot(from, to) > smooth_cosine * norm(from) * norm(to);
}

class EdgeSupports {
 public:
  EdgeSupports(const Mesh& raised, const EdgeNodes& edges, std::span<const Face> surface,
               std::span<const std::uint8_t> fixed)
      : mesh_(raised),
        edges_(edges),
        surface_(surface),
        fixed_(fixed.begin(), fixed.end()),
        is_used_(used_nodes(raised)),
        faces_at_(raised.node_count(), {no_face, no_face}) {
    fixed_.resize(raised.nodes.size());
    for (const Face face : surface) {
      for (const int local : facet_of(mesh_, face).nodes) {
        std::array<Face, 2>& faces = faces_at_[mesh_.nodes_of(face / element_sides)[local]];
        faces = {face, faces[0]};
      }
    }
  }

  std::vector<std::uint8_t> extend() && {
    for (axis_ = 0; axis_ < 3; ++axis_) {
      hold_faces();
      hold_lines();
      hold_interior();
    }
    return std::move(fixed_);
  }

 private:
  static constexpr Face no_face = -1;

  bool is_held(Index node) const { return fixed_[3 * node + axis_] != 0; }
  void hold(Index node) { fixed_[3 * node + axis_] = 1; }
  bool is_on_surface(Index node) const { return faces_at_[node][0] != no_face; }
  bool has_held_ends(Index edge) const { return is_held(edges_.ends_of(edge)[0]) && is_held(edges_.ends_of(edge)[1]); }
  bool has_held_vertices(Face face) const {
    return std::ranges::all_of(face_nodes(mesh_, face), [&](Index node) { return is_held(node); });
  }

  std::vector<Index> edges_of(Face face) const {
    std::vector<Index> found;
    for (const int local : facet_of(mesh_, face).nodes) {
      const Index node = mesh_.nodes_of(face / element_sides)[local];
      if (node >= edges_.first()) found.push_back(node);
    }
    return found;
  }

  bool is_crease(Index edge) const {
    const auto normal = [&](Face face) {
      const std::array area = inward_area(mesh_, face);
      return Point{area[0], area[1], area[2]};
    };
    const auto [one, other] = faces_at_[edge];
    return other == no_face || !is_smooth_turn(normal(one), normal(other));
  }

  /// The triangle in the corner of a free side has all its vertices held if the two borders of that side are. Its third
  /// edge then crosses from one support to another. This returns that edge, or -1.
  Index edge_across_corner(std::span<const Index> edges) const {
    const auto creased = [&](Index edge) { return is_crease(edge); };
    if (edges.size() != 3 || std::ranges::count_if(edges, creased) != 2) return -1;
    const Index third = *std::ranges::find_if_not(edges, creased);
    return has_held_vertices(faces_at_[third][0]) && has_held_vertices(faces_at_[third][1]) ? -1 : third;
  }

  void hold_faces() {
    is_settled_.assign(mesh_.node_count(), false);
    for (const Face face : surface_) {
      if (!has_held_vertices(face)) continue;
      const std::vector<Index> edges = edges_of(face);
      const Index across = edge_across_corner(edges);
      for (const Index edge : edges) {
        is_settled_[edge] = true;
        if (edge != across) hold(edge);
      }
      if (across >= 0) continue;
      for (const Index vertex : face_nodes(mesh_, face)) is_settled_[vertex] = true;
    }
  }

  /// An edge that starts at a held face is part of a held line only if such a line goes straight on from its other end.
  void hold_lines() {
    std::vector<Index> from_faces;
    std::vector<std::array<Index, 2>> links;  // A vertex, and the next along a held line.
    for (Index edge = edges_.first(); edge < edges_.end(); ++edge) {
      if (is_settled_[edge] || !is_on_surface(edge) || !has_held_ends(edge)) continue;
      const auto [a, b] = edges_.ends_of(edge);
      if (is_settled_[a] != is_settled_[b]) from_faces.push_back(edge);
      if (is_settled_[a] || is_settled_[b]) continue;
      hold(edge);
      links.insert(links.end(), {{a, b}, {b, a}});
    }
    std::ranges::sort(links);
    for (const Index edge : from_faces) {
      auto [start, end] = edges_.ends_of(edge);
      if (is_settled_[end]) std::swap(start, end);
      const Point at = position(mesh_, end);
      auto link = std::ranges::lower_bound(links, std::array<Index, 2>{end, 0});
      for (; link != links.end() && (*link)[0] == end; ++link) {
        if (is_smooth_turn(at - position(mesh_, start), position(mesh_, (*link)[1]) - at)) hold(edge);
      }
    }
  }

  /// A support reaches into the body where it holds a node inside it, or all nodes, as for plane strain.
  void hold_interior() {
    bool holds_all = true;
    for (Index node = 0; node < edges_.first(); ++node) holds_all = holds_all && (is_held(node) || !is_used_[node]);
    for (Index edge = edges_.first(); edge < edges_.end(); ++edge) {
      const auto [a, b] = edges_.ends_of(edge);
      if (has_held_ends(edge) && (holds_all || !is_on_surface(a) || !is_on_surface(b))) hold(edge);
    }
  }

  const Mesh& mesh_;
  const EdgeNodes& edges_;
  std::span<const Face> surface_;
  std::vector<std::uint8_t> fixed_;
  std::vector<bool> is_used_;
  std::vector<std::array<Face, 2>> faces_at_;  ///< Up to two of the free faces at each node.
  int axis_ = 0;
  std::vector<bool> is_settled_;  ///< Whether a node is on a face that is held along the axis.
};

}  // namespace

std::vector<std::uint8_t> raised_supports(const Mesh& raised, const EdgeNodes& edges, std::span<const Face> surface,
                                          std::span<const std::uint8_t> fixed) {
  return EdgeSupports(raised, edges, surface, fixed).extend();
}

}  // namespace fempinn::detail
