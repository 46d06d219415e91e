#include <fempinn/fem/background_lattice.hpp>

#include <fempinn/fem/topology.hpp>

#include <algorithm>

namespace fempinn::detail {
namespace {

/// The geometric mean of the elements' sizes along each axis. A cube has its own size however it is turned.
Point typical_element_size(const Mesh& mesh) {
  Point logs{};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Octet<Point> shape = element_shape(mesh, element);
    for (int axis = 0; axis < 3; ++axis)
      logs[axis] += std::log(2 * norm({shape[1][axis], shape[2][axis], shape[4][axis]}));
  }
  const Point means = 1 / static_cast<double>(mesh.element_count()) * logs;
  return {std::exp(means[0]), std::exp(means[1]), std::exp(means[2])};
}

Index used_node_count(const Mesh& mesh) {
  const std::vector<bool> used = used_nodes(mesh);
  return std::count(used.begin(), used.end(), true);
}

}  // namespace

BackgroundLattice::BackgroundLattice(const Mesh& mesh, double spacing) {
  const auto [low, high] = bounds(mesh);
  const double most_points = std::max(8.0, most_points_a_node * static_cast<double>(used_node_count(mesh)));
  Point cells;
  for (Point size = spacing * typical_element_size(mesh);; size = 1.02 * size) {
    // Not 0.5, so that rounding does not decide for a part that is a whole number of half elements long.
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

void BackgroundLattice::spread_element(const Octet<Point>& shape, double density, PointWeights add) const {
  const std::array<int, 3> n = divisions(shape, density);
  const double piece = element_volume(shape) / n[0] / n[1] / n[2];
  for (int i = 0; i < n[0]; ++i) {
    for (int j = 0; j < n[1]; ++j) {
      for (int k = 0; k < n[2]; ++k) {
        const Point at{(2.0 * i + 1) / n[0] - 1, (2.0 * j + 1) / n[1] - 1, (2.0 * k + 1) / n[2] - 1};
        spread(interpolate(shape, at), piece, add);
      }
    }
  }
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
