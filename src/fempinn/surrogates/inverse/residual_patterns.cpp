// Both tests sum products of two different residuals. Independent noise makes the products uncorrelated, so the sum
// over the root of the sum of their squares is a standard score.
#include <fempinn/surrogates/inverse/residual_patterns.hpp>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

using MarkerPair = std::pair<std::int32_t, std::int32_t>;

/// Visits each node of each element at a node.
template <class Visit>
void visit_nodes_around(const Mesh& mesh, const Incidence& at, Index node, const Visit& visit) {
  for (Index k = at.offsets[node]; k < at.offsets[node + 1]; ++k) {
    for (const std::int32_t other : mesh.nodes_of(mesh.element_at(at.corners[k]))) visit(other);
  }
}

/// [N]: the marker that is the fewest elements away from each node, or -1 in a body that has none.
std::vector<std::int32_t> nearest_markers(const Mesh& mesh, std::span<const double> residual) {
  const Incidence at = incidence(mesh);
  std::vector<std::int32_t> nearest(mesh.node_count(), -1), queue;
  queue.reserve(nearest.size());
  for (std::int32_t node = 0; node < mesh.node_count(); ++node) {
    if (std::ranges::count(residual.subspan(3 * Index{node}, 3), 0.0) < 3) queue.push_back(nearest[node] = node);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    visit_nodes_around(mesh, at, queue[next], [&](std::int32_t other) {
      if (nearest[other] >= 0) return;
      nearest[other] = nearest[queue[next]];
      queue.push_back(other);
    });
  }
  return nearest;
}

/// Two markers are neighbours if they are the nearest to two successive nodes of an element.
std::vector<MarkerPair> neighbouring_markers(const Mesh& mesh, std::span<const double> residual) {
  const std::vector<std::int32_t> nearest = nearest_markers(mesh, residual);
  std::vector<MarkerPair> pairs;
  pairs.reserve(mesh.elements.size());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const std::span<const std::int32_t> corners = mesh.nodes_of(element);
    for (std::size_t k = 1; k < corners.size(); ++k) {
      const std::int32_t a = nearest[corners[k - 1]], b = nearest[corners[k]];
      if (a != b) pairs.emplace_back(std::minmax(a, b));
    }
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

/// A symmetric 3 x 3 sum of outer products, by rows.
struct PointMoments {
  Vec3<Point> rows{};
  double fourth_powers = 0;

  void add(const Point& vector) {
    for (int axis = 0; axis < 3; ++axis) rows[axis] += vector[axis] * vector;
    fourth_powers += dot(vector, vector) * dot(vector, vector);
  }
  /// The sum of (a . b)^2 over all pairs of different vectors.
  double pair_squares() const {
    return (dot(rows[0], rows[0]) + dot(rows[1], rows[1]) + dot(rows[2], rows[2]) - fourth_powers) / 2;
  }
  Point solve(const Point& right) const {
    const Vec3<Point> adjugate{cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1])};
    return 1 / dot(rows[0], adjugate[0]) *
           Point{dot(adjugate[0], right), dot(adjugate[1], right), dot(adjugate[2], right)};
  }
};

double ratio_or_zero(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

Evidence neighbour_correlation(const Mesh& mesh, std::span<const double> residual) {
  double products = 0, squared_products = 0, squares = 0;
  for (const auto& [first, second] : neighbouring_markers(mesh, residual)) {
    for (int axis = 0; axis < 3; ++axis) {
      const double a = residual[3 * Index{first} + axis], b = residual[3 * Index{second} + axis];
      if (a == 0 || b == 0) continue;
      products += a * b;
      squared_products += a * b * a * b;
      squares += (a * a + b * b) / 2;
    }
  }
  return {ratio_or_zero(products, std::sqrt(squared_products)), ratio_or_zero(products, squares)};
}

Evidence marker_offsets(const Mesh& mesh, std::span<const double> residual, std::span<const double> displacement) {
  const Incidence at = incidence(mesh);
  const Index size = std::ssize(mesh.nodes);
  // With the gradient g of each value, offsets of variance v along each axis give r_a r_b the mean v g_a . g_b.
  double products = 0, squared_products = 0, products_per_variance = 0, squares = 0, squares_per_variance = 0;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    const auto arm = [&](Index other) { return position(mesh, other) - position(mesh, node); };
    PointMoments arms, gradients, terms;
    visit_nodes_around(mesh, at, node, [&](Index other) { arms.add(arm(other)); });
    Point earlier{};
    for (Index first = 3 * node; first < std::ssize(residual); first += size) {
      for (Index k = first; k < first + 3; ++k) {
        if (residual[k] == 0) continue;
        Point moment{};
        visit_nodes_around(mesh, at, node, [&](Index other) {
          moment += (displacement[k + 3 * (other - node)] - displacement[k]) * arm(other);
        });
        const Point gradient = arms.solve(moment), term = residual[k] * gradient;
        products += dot(term, earlier);
        earlier += term;
        terms.add(term);
        gradients.add(gradient);
        squares += residual[k] * residual[k];
        squares_per_variance += dot(gradient, gradient);
      }
    }
    squared_products += terms.pair_squares();
    products_per_variance += gradients.pair_squares();
  }
  const double variance = ratio_or_zero(products, products_per_variance);
  return {ratio_or_zero(products, std::sqrt(std::max(squared_products, 0.0))),
          std::min(1.0, ratio_or_zero(variance * squares_per_variance, squares))};
}

std::size_t residual_pattern_bytes(const Mesh& mesh) {
  return 3 * sizeof(std::int32_t) * (mesh.elements.size() + mesh.node_count());
}

}  // namespace fempinn::detail
