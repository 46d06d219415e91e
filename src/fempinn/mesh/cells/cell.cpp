#include <fempinn/mesh/cells/cell.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/LU>

#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail {
namespace {

using Exponents = std::array<int, 3>;

/// The monomial, or its derivative along an axis.
double monomial_at(const Exponents& exponents, const Point& at, int along = -1) {
  double value = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis == along) value *= exponents[axis];
    for (int power = axis == along ? 1 : 0; power < exponents[axis]; ++power) value *= at[axis];
  }
  return value;
}

/// [points, monomials]
Eigen::MatrixXd vandermonde(std::span<const Exponents> monomials, std::span<const Point> points) {
  Eigen::MatrixXd matrix(points.size(), monomials.size());
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j) matrix(i, j) = monomial_at(monomials[j], points[i]);
  }
  return matrix;
}

bool coincide(const Point& a, const Point& b) { return dot(a - b, a - b) == 0; }

}  // namespace

Cell::Cell(CellDefinition definition) : definition_(std::move(definition)), positions_(definition_.vertices) {
  for (const Point& vertex : positions_) centre_position_ += 1.0 / vertex_count() * vertex;
  for (const auto [a, b] : definition_.edges) positions_.push_back(0.5 * (positions_[a] + positions_[b]));

  const Eigen::MatrixXd coefficients = vandermonde(definition_.monomials, positions_).inverse().transpose();
  coefficients_.assign(coefficients.data(), coefficients.data() + coefficients.size());
  centre_ = shapes_at(centre_position_);
  points_ = tabulate(definition_.rule);
  reduced_points_ = tabulate(definition_.reduced_rule);
  for (const std::vector<int>& vertices : definition_.facets) facets_.push_back(facet_of(vertices));
  // The reflection that exchanges the first two facets is along z if they are opposite, and otherwise swaps y and z.
  const bool are_opposite = positions_[0][2] < 0;
  for (const Point& at : positions_) {
    const Point image = are_opposite ? Point{at[0], at[1], -at[2]} : Point{at[0], at[2], at[1]};
    const auto is_image = [&](const Point& other) { return coincide(other, image); };
    mirror_.push_back(static_cast<int>(std::ranges::find_if(positions_, is_image) - positions_.begin()));
  }
}

std::span<const Cell> Cell::all() {
#define FEMPINN_MAKE_CELL(name) Cell(cells::name()),
  static const std::vector<Cell> list{FEMPINN_FOR_EACH_CELL(FEMPINN_MAKE_CELL)};
#undef FEMPINN_MAKE_CELL
  return list;
}

const Cell* Cell::with_nodes(std::size_t count) {
  static const auto by_count = [] {
    std::array<const Cell*, most_cell_nodes + 1> table{};
    for (const Cell& cell : all()) table[cell.node_count()] = &cell;
    return table;
  }();
  return count < by_count.size() ? by_count[count] : nullptr;
}

const Cell& Cell::quadratic() const {
  return *std::ranges::find_if(all(),
                               [&](const Cell& cell) { return cell.is_quadratic() && &cell.linear() == &linear(); });
}

std::array<int, 2> Cell::ends_of(int node) const {
  return node < vertex_count() ? std::array{node, node} : definition_.edges[node - vertex_count()];
}

Shapes Cell::shapes_at(const Point& at) const {
  Shapes shapes{};
  const double* coefficient = coefficients_.data();
  for (const Exponents& monomial : definition_.monomials) {
    const double value = monomial_at(monomial, at);
    const Point slope{monomial_at(monomial, at, 0), monomial_at(monomial, at, 1), monomial_at(monomial, at, 2)};
    for (int node = 0; node < node_count(); ++node, ++coefficient) {
      shapes.values[node] += *coefficient * value;
      shapes.slopes[node] += *coefficient * slope;
    }
  }
  return shapes;
}

std::span<const CellPoint> Cell::points(bool reduced) const {
  return reduced && !reduced_points_.empty() ? reduced_points_ : points_;
}

std::vector<CellPoint> Cell::tabulate(const Rule& rule) const {
  if (rule.empty()) return {};
  std::vector<Point> places;
  Eigen::VectorXd weights(rule.size());
  for (const RulePoint& point : rule) {
    weights[std::ssize(places)] = point.weight;
    places.push_back(point.at);
  }
  // A rule with fewer points than vertices can fit only a constant. The points of an hourglass guard do not count.
  const bool fixes_field = (weights.array() > 1e-6).count() >= vertex_count();
  const auto fitted = std::span(definition_.monomials).first(fixes_field ? vertex_count() : 1);
  const Eigen::MatrixXd at_points = vandermonde(fitted, places),
                        weighted = at_points.transpose() * weights.asDiagonal();
  const Eigen::MatrixXd normal = weighted.lazyProduct(at_points), inverse = normal.inverse();
  const Eigen::MatrixXd coefficients = inverse.lazyProduct(weighted);
  const Eigen::MatrixXd fit = vandermonde(fitted, positions_).lazyProduct(coefficients);

  std::vector<CellPoint> points;
  for (Eigen::Index k = 0; k < fit.cols(); ++k) {
    points.push_back({shapes_at(rule[k].at), rule[k].weight, {}});
    std::copy_n(fit.col(k).data(), node_count(), points.back().fit.begin());
  }
  return points;
}

/// A triangle is integrated as a square with one side collapsed.
Facet Cell::facet_of(const std::vector<int>& vertices) const {
  Facet facet{static_cast<int>(vertices.size()), vertices};
  for (int k = 0; k < facet.vertex_count && is_quadratic(); ++k) {
    const Point middle = 0.5 * (positions_[vertices[k]] + positions_[vertices[(k + 1) % facet.vertex_count]]);
    const auto node = std::ranges::find_if(positions_, [&](const Point& at) { return coincide(at, middle); });
    facet.nodes.push_back(static_cast<int>(node - positions_.begin()));
  }

  const Point a = positions_[vertices[0]], b = positions_[vertices[1]], c = positions_[vertices[2]];
  const Point d = positions_[vertices.back()];
  const auto sample_at = [&](const RulePoint& point) {
    const auto& [at, weight] = point;
    const double s = (1 + at[0]) / 2, t = (1 + at[1]) / 2;
    const Point first = 0.5 * ((1 - t) * (b - a) + t * (c - d)), second = 0.5 * ((1 - s) * (d - a) + s * (c - b));
    const Shapes shapes = shapes_at((1 - t) * ((1 - s) * a + s * b) + t * ((1 - s) * d + s * c));
    Facet::Sample sample{weight, {}, {}};
    for (std::size_t k = 0; k < facet.nodes.size(); ++k) {
      const Point& slope = shapes.slopes[facet.nodes[k]];
      sample.values[k] = shapes.values[facet.nodes[k]];
      sample.slopes[k] = {dot(slope, first), dot(slope, second)};
    }
    return sample;
  };
  const auto square = [](int order) {
    return cells::product(cells::gauss_line(order, 0), cells::gauss_line(order, 1));
  };
  const int order = is_quadratic() ? 3 : 2;
  // These are a triangle's reduced rules, of three points and of one, in the coordinates of the collapsed square.
  const Rule triangle = is_quadratic()
                            ? Rule{{{0, 1.0 / 3, 0}, 2}, {{-0.6, -2.0 / 3, 0}, 0.8}, {{0.6, -2.0 / 3, 0}, 0.8}}
                            : Rule{{{0, -1.0 / 3, 0}, 3}};
  std::ranges::transform(square(order), std::back_inserter(facet.samples), sample_at);
  std::ranges::transform(facet.vertex_count == 3 ? triangle : square(order - 1),
                         std::back_inserter(facet.reduced_samples), sample_at);
  return facet;
}

}  // namespace fempinn::detail
