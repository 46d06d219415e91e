#include <fempinn/fem/lattice/background_lattice.hpp>

#include <algorithm>

#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// An element with straight edges, as a hexahedron whose corners coincide if the cell has fewer vertices. A regular
/// grid in that hexahedron samples any cell.
class Hull {
 public:
  Hull(const Mesh& mesh, Index element) : cell_(cell_of(mesh, element)), volume_(element_volume(mesh, element)) {
    Octet<Point> corners, natural;
    for (int corner = 0; corner < 8; ++corner) {
      corners[corner] = position(mesh, mesh.nodes_of(element)[vertex_at(corner)]);
      natural[corner] = cell_.positions()[vertex_at(corner)];
    }
    shape_ = is_collapsed() ? to_modes(corners) : element_shape(mesh, element);
    natural_ = to_modes(natural);
    reach_ = shape_;
    for (int corner = 0; corner < 8 && is_collapsed(); ++corner) {
      for (const int axis : {1, 2, 4}) {
        const Point edge = corners[lexicographic(corner ^ axis)] - corners[lexicographic(corner)];
        for (int k = 0; k < 3; ++k) reach_[axis][k] = std::max(std::abs(reach_[axis][k]), std::abs(edge[k]) / 2);
      }
    }
  }

  double volume() const { return volume_; }
  const Octet<Point>& shape() const { return shape_; }
  /// The shape, stretched along each axis to its longest edge, since a collapsed hexahedron's edges differ widely.
  const Octet<Point>& reach() const { return reach_; }

  /// Cuts each axis into so many pieces, and calls visit(centre, volume) for each. The volumes add up to the element's.
  template <class Visitor>
  void visit_pieces(std::array<int, 3> n, const Visitor& visit) const {
    if (!is_collapsed()) return visit_centres(n, [&](const Point& at) { visit(at, volume_ / n[0] / n[1] / n[2]); });
    // The centre of a collapsed hexahedron is not the centroid of its volume, so one piece would not do.
    for (int& count : n) count = std::max(count, 2);
    double total = 0;
    visit_centres(n, [&](const Point& at) { total += frame_at(natural_, at).jacobian; });
    visit_centres(n, [&](const Point& at) { visit(at, volume_ * frame_at(natural_, at).jacobian / total); });
  }

  /// How much a place belongs to a node. Unlike a quadratic shape function, this is nowhere negative.
  double nearness(int node, const Point& at) const {
    const Octet<double> corners = to_corners(monomials(at));
    double product = 1;
    for (const int vertex : cell_.ends_of(node)) {
      double linear = 0;
      for (int corner = 0; corner < 8; ++corner) linear += vertex_at(corner) == vertex ? corners[corner] : 0;
      product *= linear;
    }
    return product;
  }

 private:
  bool is_collapsed() const { return cell_.vertex_count() < 8; }

  /// A cell's first facet is its base, and its other vertices are its top.
  int vertex_at(int corner) const {
    const int base = cell_.facets()[0].vertex_count, around = std::min(corner % 4, base - 1);
    return corner < 4 ? around : std::min(base + around, cell_.vertex_count() - 1);
  }

  template <class Visitor>
  static void visit_centres(const std::array<int, 3>& n, const Visitor& visit) {
    for (int i = 0; i < n[0]; ++i) {
      for (int j = 0; j < n[1]; ++j) {
        for (int k = 0; k < n[2]; ++k) {
          visit(Point{(2.0 * i + 1) / n[0] - 1, (2.0 * j + 1) / n[1] - 1, (2.0 * k + 1) / n[2] - 1});
        }
      }
    }
  }

  const Cell& cell_;
  double volume_;
  Octet<Point> shape_, natural_, reach_;
};

/// The edges of a box along the axes that is as large as `share` of an element, and has the proportions of its
/// vertices' spread. An eight-node hexahedron is one such box, and a cube has its own size however it is turned.
Point box_for(const Mesh& mesh, Index element, double share) {
  Point size{};
  if (is_hex8(mesh, element)) {
    const Octet<Point> shape = element_shape(mesh, element);
    for (int axis = 0; axis < 3; ++axis) size[axis] = 2 * norm({shape[1][axis], shape[2][axis], shape[4][axis]});
    return size;
  }
  const Point centre = centroid(mesh, element);
  for (const Index vertex : vertices_of(mesh, element)) {
    for (int axis = 0; axis < 3; ++axis) size[axis] = std::hypot(size[axis], (position(mesh, vertex) - centre)[axis]);
  }
  return std::cbrt(share * element_volume(mesh, element) / (size[0] * size[1] * size[2])) * size;
}

/// The geometric mean of those boxes.
Point typical_box(const Mesh& mesh, double share) {
  Point logs{};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Point size = box_for(mesh, element, share);
    for (int axis = 0; axis < 3; ++axis) logs[axis] += std::log(size[axis]);
  }
  const Point means = 1 / static_cast<double>(mesh.element_count()) * logs;
  return {std::exp(means[0]), std::exp(means[1]), std::exp(means[2])};
}

Index used_node_count(const Mesh& mesh) {
  const std::vector<bool> used = used_nodes(mesh);
  return std::count(used.begin(), used.end(), true);
}

}  // namespace

BackgroundLattice::BackgroundLattice(const Mesh& mesh, bool is_nodal, double spacing) : mesh_(mesh) {
  const auto [low, high] = bounds(mesh);
  const auto nodes = static_cast<double>(used_node_count(mesh));
  const double most_points = std::max(8.0, most_points_a_node * nodes);
  const double share = is_nodal ? static_cast<double>(mesh.element_count()) / nodes : 1;
  Point cells;
  for (Point size = spacing * typical_box(mesh, share);; size = 1.02 * size) {
    // With 0.5 for 0.51, rounding errors would decide for a part that is a whole number of half elements long.
    for (int axis = 0; axis < 3; ++axis)
      cells[axis] = std::max(1.0, std::floor((high[axis] - low[axis]) / size[axis] + 0.51));
    if ((cells[0] + 1) * (cells[1] + 1) * (cells[2] + 1) <= most_points) break;
  }
  for (int axis = 0; axis < 3; ++axis) {
    origin_[axis] = low[axis];
    spacing_[axis] = (high[axis] - low[axis]) / cells[axis];
    extents_[axis] = static_cast<Index>(cells[axis]) + 1;
  }
}

void BackgroundLattice::spread(const Point& position, double amount, PointWeights add) const {
  // Closer to a lattice plane than this is on it, so that rounding does not decide which points see the mesh.
  constexpr double sliver = 1e-5;
  std::array<Index, 3> cell;
  Point within;
  for (int axis = 0; axis < 3; ++axis) {
    const double at = (position[axis] - origin_[axis]) / spacing_[axis];
    cell[axis] = std::clamp<Index>(static_cast<Index>(at), 0, extents_[axis] - 2);
    const double fraction = at - static_cast<double>(cell[axis]);
    within[axis] = fraction < sliver ? 0 : fraction > 1 - sliver ? 1 : fraction;
  }
  for (int corner = 0; corner < 8; ++corner) {
    Index point = 0;
    double weight = amount;
    for (int axis = 0; axis < 3; ++axis) {
      const int side = corner >> axis & 1;
      point = point * extents_[axis] + cell[axis] + side;
      weight *= side ? within[axis] : 1 - within[axis];
    }
    if (weight > 0) add(point, weight);
  }
}

std::array<int, 3> BackgroundLattice::divisions(const Octet<Point>& shape, double density) const {
  std::array<int, 3> pieces;
  for (int axis = 0; axis < 3; ++axis) {
    const Point& half = shape[1 << axis];
    const double cells = 2 * norm({half[0] / spacing_[0], half[1] / spacing_[1], half[2] / spacing_[2]});
    pieces[axis] = std::max(1, static_cast<int>(density * cells + 0.51));
  }
  return pieces;
}

void BackgroundLattice::spread_element(Index element, double density, PointWeights add) const {
  const Hull hull(mesh_, element);
  hull.visit_pieces(divisions(hull.reach(), density),
                    [&](const Point& at, double volume) { spread(interpolate(hull.shape(), at), volume, add); });
}

void BackgroundLattice::spread_node(Index element, int node, PointWeights add) const {
  if (is_hex8(mesh_, element)) return spread_corner(element_shape(mesh_, element), node, add);
  const Hull hull(mesh_, element);
  const auto nodes = mesh_.nodes_of(element);
  spread(position(mesh_, nodes[node]), hull.volume() / static_cast<double>(nodes.size()), add);
  const std::array<int, 3> pieces = divisions(hull.reach(), 1);
  if (pieces == std::array{1, 1, 1}) return;
  hull.visit_pieces(pieces, [&](const Point& at, double volume) {
    spread(interpolate(hull.shape(), at), volume * hull.nearness(node, at), add);
  });
}

void BackgroundLattice::spread_corner(const Octet<Point>& shape, int corner, PointWeights add) const {
  const std::array<int, 3> n = divisions(shape, 1);
  const double piece = element_volume(shape) / n[0] / n[1] / n[2];
  const int bits = lexicographic(corner);
  // The trapezoidal rule, in steps away from the corner.
  const auto share = [&](int axis, int step) { return step == 0 ? 0.5 : 1 - static_cast<double>(step) / n[axis]; };
  const auto natural = [&](int axis, int step) { return (bits >> axis & 1 ? 1 : -1) * (1 - 2.0 * step / n[axis]); };
  for (int i = 0; i < n[0]; ++i) {
    for (int j = 0; j < n[1]; ++j) {
      for (int k = 0; k < n[2]; ++k) {
        const Point at{natural(0, i), natural(1, j), natural(2, k)};
        spread(interpolate(shape, at), piece * share(0, i) * share(1, j) * share(2, k), add);
      }
    }
  }
}

}  // namespace fempinn::detail
