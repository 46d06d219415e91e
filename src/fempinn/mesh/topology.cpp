#include <fempinn/mesh/topology.hpp>

#include <algorithm>
#include <bit>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// Here a corner is i + 2 j + 4 k, so that a bit is a natural axis.
std::int32_t node_at_corner(const Mesh& mesh, Index element, int corner) {
  return mesh.elements[mesh.width * element + lexicographic(corner)];
}

/// Returns 8 if the element lacks the node.
int corner_of_node(const Mesh& mesh, Index element, std::int32_t node) {
  int corner = 0;
  while (corner < 8 && node_at_corner(mesh, element, corner) != node) ++corner;
  return corner;
}

/// An element as a cell of a lattice: `corners` takes the cell's corners to the element's own.
struct LatticeCell {
  Index element = 0;
  std::array<int, 8> corners{0, 1, 2, 3, 4, 5, 6, 7};
};

class BlockWalk {
 public:
  explicit BlockWalk(const Mesh& mesh) : mesh_(mesh), neighbours_(mesh) {}

  std::optional<BlockLayout> layout() const {
    LatticeCell origin;
    for (int axis = 0; axis < 3; ++axis) walk_to_end(origin, axis, 0);
    origin = aligned(lowest_corner(origin));

    std::array<Index, 3> cells;
    double count = 1;
    for (int axis = 0; axis < 3; ++axis) {
      LatticeCell cell = origin;
      count *= static_cast<double>(cells[axis] = walk_to_end(cell, axis, 1));
    }
    if (count != static_cast<double>(mesh_.element_count())) return {};
    return number_nodes(origin, cells);
  }

 private:
  std::int32_t node(const LatticeCell& cell, int corner) const {
    return node_at_corner(mesh_, cell.element, cell.corners[corner]);
  }

  /// Moves to the next cell, if there is one.
  bool step(LatticeCell& cell, int axis, int side) const {
    const int bit = 1 << axis;
    const int own_axis = std::countr_zero(static_cast<unsigned>(cell.corners[0] ^ cell.corners[bit]));
    if (own_axis > 2) return false;  // A collapsed element.
    const auto face = neighbours_.across({cell.element, own_axis, cell.corners[side * bit] >> own_axis & 1});
    if (!face) return false;
    LatticeCell next{face->element};
    for (int corner = 0; corner < 8; ++corner) {
      if ((corner >> axis & 1) != side) continue;
      next.corners[corner ^ bit] = corner_of_node(mesh_, next.element, node(cell, corner));
      next.corners[corner] = next.corners[corner ^ bit] ^ 1 << face->axis;
    }
    cell = next;
    return true;
  }

  /// Returns the cells passed, with the first and the last. A ring gives more than the mesh has.
  Index walk_to_end(LatticeCell& cell, int axis, int side) const {
    Index cells = 1;
    while (cells <= mesh_.element_count() && step(cell, axis, side)) ++cells;
    return cells;
  }

  /// Finds the lowest of the block's eight corners, along a skew direction so that a symmetric part has no tie.
  LatticeCell lowest_corner(const LatticeCell& origin) const {
    std::array<LatticeCell, 8> candidates;
    for (int mirror = 0; mirror < 8; ++mirror) {
      LatticeCell cell = origin;
      for (int axis = 0; axis < 3; ++axis) {
        if (mirror >> axis & 1) walk_to_end(cell, axis, 1);
      }
      candidates[mirror].element = cell.element;
      for (int corner = 0; corner < 8; ++corner) candidates[mirror].corners[corner] = cell.corners[corner ^ mirror];
    }
    const auto height = [&](const LatticeCell& cell) {
      // The point is a little inside the cell, because the two ends of a slit ring coincide.
      return dot(3 * position(mesh_, node(cell, 0)) + element_shape(mesh_, cell.element)[0], tie_breaker);
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](const auto& a, const auto& b) { return height(a) < height(b); });
  }

  /// The same cell, with its axes in the order that best follows x, y and z.
  LatticeCell aligned(const LatticeCell& cell) const {
    std::array<int, 3> order{0, 1, 2}, best = order;
    double best_score = 0;
    do {
      double score = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const Point edge = position(mesh_, node(cell, 1 << order[axis])) - position(mesh_, node(cell, 0));
        // The edge is turned a little, or a block at 45 degrees would be a tie.
        score += tie_breaker[axis] * std::abs(edge[axis] + 1e-3 * cross(tie_breaker, edge)[axis]) / norm(edge);
      }
      if (score > best_score) best_score = score, best = order;
    } while (std::next_permutation(order.begin(), order.end()));

    LatticeCell result{cell.element};
    for (int corner = 0; corner < 8; ++corner) {
      result.corners[corner] =
          cell.corners[(corner & 1) << best[0] | (corner >> 1 & 1) << best[1] | corner >> 2 << best[2]];
    }
    return result;
  }

  /// Fails unless nodes and lattice points pair off one to one.
  std::optional<BlockLayout> number_nodes(const LatticeCell& origin, const std::array<Index, 3>& cells) const {
    BlockLayout block{{cells[0] + 1, cells[1] + 1, cells[2] + 1}, std::vector<std::int32_t>(mesh_.node_count(), -1)};
    Index numbered = 0;
    const auto number = [&](const LatticeCell& cell, Index i, Index j, Index k) {
      for (int corner = 0; corner < 8; ++corner) {
        const Index row = (i + (corner & 1)) * block.extents[1] + j + (corner >> 1 & 1);
        const auto point = static_cast<std::int32_t>(row * block.extents[2] + k + (corner >> 2));
        std::int32_t& known = block.points[node(cell, corner)];
        if (known >= 0 && known != point) return false;
        numbered += known < 0;
        known = point;
      }
      return true;
    };
    LatticeCell plane = origin;
    for (Index i = 0; i < cells[0]; ++i) {
      if (i > 0 && !step(plane, 0, 1)) return {};
      LatticeCell row = plane;
      for (Index j = 0; j < cells[1]; ++j) {
        if (j > 0 && !step(row, 1, 1)) return {};
        LatticeCell cell = row;
        for (Index k = 0; k < cells[2]; ++k) {
          if ((k > 0 && !step(cell, 2, 1)) || !number(cell, i, j, k)) return {};
        }
      }
    }
    if (numbered != block.extents[0] * block.extents[1] * block.extents[2]) return {};
    return block;
  }

  static constexpr Point tie_breaker{1, 0.9173, 0.8319};

  const Mesh& mesh_;
  FaceNeighbours neighbours_;
};

/// Gives for each element the shift that takes all nodes of the element before it to its own, or 0 if there is none.
std::vector<std::int32_t> numbering_shifts(const Mesh& mesh) {
  std::vector<std::int32_t> shifts(mesh.element_count() + 1);
  for (Index element = 1; element < mesh.element_count(); ++element) {
    const std::int32_t *own = &mesh.elements[mesh.width * element], *before = own - mesh.width, shift = *own - *before;
    const auto is_shifted = [shift](std::int32_t node, std::int32_t other) { return node - other == shift; };
    if (std::equal(own, own + mesh.width, before, is_shifted)) shifts[element] = shift;
  }
  return shifts;
}

}  // namespace

std::vector<bool> used_nodes(const Mesh& mesh) {
  std::vector<std::uint8_t> used(mesh.node_count() + 1);
  for (const std::int32_t node : mesh.elements) used[node - Mesh::no_node] = 1;
  return {used.begin() + 1, used.end()};
}

Pattern face_neighbours(const Mesh& mesh, const Incidence& at) {
  struct Tally {
    std::int32_t element = -1, node = -1, count = 0;
  };
  std::vector<Tally> tallies(mesh.element_count());
  const std::vector<std::int32_t> shifts = numbering_shifts(mesh);
  Pattern neighbours;
  neighbours.starts.reserve(mesh.element_count() + 1);
  neighbours.columns.reserve(6 * mesh.element_count());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    // Inside a regularly numbered mesh, an element's neighbours follow those of the element before it.
    if (shifts[element] != 0 && neighbours[element - 1].size() == cell_of(mesh, element).facets().size() &&
        std::ranges::all_of(neighbours[element - 1],
                            [&](Index other) { return shifts[other + 1] == shifts[element]; })) {
      for (Index k = neighbours.starts[element - 1]; k < neighbours.starts[element]; ++k)
        neighbours.columns.push_back(neighbours.columns[k] + 1);
      neighbours.end_row();
      continue;
    }
    const auto nodes = vertices_of(mesh, element);
    for (auto node = nodes.begin(); node != nodes.end(); ++node) {
      if (std::find(nodes.begin(), node, *node) != node) continue;
      for (Index k = at.offsets[*node]; k < at.offsets[*node + 1]; ++k) {
        const std::int32_t other = mesh.element_at(at.corners[k]);
        Tally& tally = tallies[other];
        if (other == element || (tally.element == element && tally.node == *node)) continue;
        tally = {element, *node, tally.element == element ? tally.count + 1 : 1};
        if (tally.count == 3) neighbours.columns.push_back(other);
      }
    }
    neighbours.end_row();
  }
  return neighbours;
}

std::optional<ElementFace> FaceNeighbours::across(const ElementFace& face) const {
  const int base = face.side << face.axis, u = 1 << (face.axis + 1) % 3, v = 1 << (face.axis + 2) % 3;
  const auto node = [&](int offset) { return node_at_corner(mesh_, face.element, base | offset); };
  for (Index k = incidence_.offsets[node(0)]; k < incidence_.offsets[node(0) + 1]; ++k) {
    const Index element = incidence_.corners[k] / 8;
    if (element == face.element) continue;
    const int corner = lexicographic(incidence_.corners[k] % 8);
    for (int axis = 0; axis < 3; ++axis) {
      const int s = 1 << (axis + 1) % 3, t = 1 << (axis + 2) % 3;
      const auto other = [&](int offset) { return node_at_corner(mesh_, element, corner ^ offset); };
      if (other(s | t) != node(u | v)) continue;
      if ((other(s) == node(u) && other(t) == node(v)) || (other(s) == node(v) && other(t) == node(u))) {
        return ElementFace{element, axis, corner >> axis & 1};
      }
    }
  }
  return {};
}

std::optional<BlockLayout> find_block(const Mesh& mesh) {
  return is_all_hex8(mesh) ? BlockWalk(mesh).layout() : std::nullopt;
}

}  // namespace fempinn::detail
