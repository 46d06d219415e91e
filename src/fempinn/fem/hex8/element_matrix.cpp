#include <fempinn/fem/hex8/element_matrix.hpp>

#include <algorithm>

#include <fempinn/fem/isotropic.hpp>
#include <fempinn/linalg/condensation.hpp>
#include <fempinn/linalg/lanes.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

constexpr int hex_corners = 8, hex_functions = 11, enriched_stride = 36;

/// What the stiffness is made of, for each of the eight corners and then of the three incompatible modes 1 - xi_k^2.
struct FunctionGradients {
  FourDoubles at_points[hex_functions][27];  ///< Times the root of the point's volume.
  /// Against orthonormal functions that span a projected dilatation: a constant, and in `enhanced` a linear part.
  FourDoubles moments[hex_corners][4];
  int points = 0, moment_count = 0;
};

FEMPINN_PORTABLE FourDoubles lanes_of(const Point& vector) { return FourDoubles{vector[0], vector[1], vector[2], 0}; }

/// Gram-Schmidt on the functions xi_k / J, whose inner products are `gram`.
FEMPINN_PORTABLE void orthonormalise_moments(Triad<double> gram, FunctionGradients& found) {
  for (int k = 0; k < 3; ++k) {
    for (int later = k + 1; later < 3; ++later) {
      const double overlap = gram[later][k] / gram[k][k];
      gram[later] += -overlap * gram[k];
      for (auto& moments : found.moments) moments[1 + later] -= overlap * moments[1 + k];
    }
    const double scale = 1 / std::sqrt(gram[k][k]);
    for (auto& moments : found.moments) moments[1 + k] *= scale;
  }
}

FEMPINN_PORTABLE void find_gradients(const Octet<Point>& shape, const ElementRule& rule, FunctionGradients& found) {
  const Triad<double> centre = frame_at(shape, Point{}).normals;
  Triad<double> gram{};
  double volume = 0;
  found.moment_count = rule.kind == ElementKind::enhanced ? 4 : projects_dilatation(rule.kind) ? 1 : 0;
  for (auto& moments : found.moments) std::ranges::fill(moments, FourDoubles{});
  for (const auto& point : gauss_rule(rule.gauss_order)) {
    const Frame<double> frame = frame_at(shape, point.at);
    const double root_volume = std::sqrt(point.weight * frame.jacobian), scale = root_volume / frame.jacobian;
    Octet<Point> modes{};
    add_gradient(modes, point.at, scale * frame.normals);
    const Octet<Point> gradients = to_corners(modes);
    for (int a = 0; a < hex_corners; ++a) {
      const FourDoubles gradient = found.at_points[a][found.points] = lanes_of(gradients[a]);
      for (int k = 0; k < found.moment_count; ++k)
        found.moments[a][k] += (k == 0 ? root_volume : scale * point.at[k - 1]) * gradient;
    }
    // Taylor's correction: with the centre's normals these strains integrate to zero, so the patch test holds.
    for (int k = 0; k < 3; ++k)
      found.at_points[hex_corners + k][found.points] = scale * point.at[k] * lanes_of(centre[k]);
    for (int k = 0; k < 3; ++k) gram[k] += scale * scale * point.at[k] * point.at;
    volume += root_volume * root_volume;
    ++found.points;
  }
  for (auto& moments : found.moments) moments[0] *= 1 / std::sqrt(volume);
  if (rule.kind == ElementKind::enhanced) orthonormalise_moments(gram, found);
}

FEMPINN_PORTABLE void add_outer_products(const FourDoubles* a, const FourDoubles* b, int count,
                                         FourDoubles (&rows)[3]) {
  for (int k = 0; k < count; ++k) {
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) rows[i] += a[k][i] * b[k];
  }
}

/// Fills the lower triangle of the stiffness, for the functions from `first` up to `last`.
FEMPINN_FMA_CLONES void enriched_stiffness(const Octet<Point>& shape, double poisson, const ElementRule& rule,
                                           int first, int last, double* lower) {
  FunctionGradients found;
  find_gradients(shape, rule, found);
  const auto [lambda, mu] = unit_material(poisson);
  for (int a = first; a < last; ++a) {
    // The projection leaves the dilatation of an incompatible mode as it is.
    const double bulk = found.moment_count > 0 && a < hex_corners ? lambda + 2 * mu / 3 : 0;
    for (int b = first; b <= a; ++b) {
      FourDoubles outer[3] = {}, projected[3] = {};
      add_outer_products(found.at_points[a], found.at_points[b], found.points, outer);
      if (a < hex_corners) add_outer_products(found.moments[a], found.moments[b], found.moment_count, projected);
      const double inner = outer[0][0] + outer[1][1] + outer[2][2];
      FEMPINN_UNROLL
      for (int i = 0; i < 3; ++i) {
        FourDoubles turned{outer[0][i], outer[1][i], outer[2][i], 0};
        turned[i] += inner;
        store_lanes<FourDoubles>((lambda - bulk) * outer[i] + mu * turned + bulk * projected[i],
                                 lower + (3 * a + i) * enriched_stride + 3 * b);
      }
    }
  }
}

}  // namespace

ElementMatrix element_stiffness(const Mesh& mesh, Index element, double poisson, const ElementRule& rule) {
  const ElementKind kind = element_kind_of(mesh, rule, element);
  const bool enriched = has_incompatible_modes(kind);
  std::array<double, 3 * hex_functions * enriched_stride> lower{};
  enriched_stiffness(element_shape(mesh, element), poisson, {kind, rule.gauss_order}, 0,
                     enriched ? hex_functions : hex_corners, lower.data());
  if (enriched) condense(lower.data(), enriched_stride, 3 * hex_corners, 3 * hex_functions);
  ElementMatrix matrix;
  for (int row = 0; row < 24; ++row) {
    for (int column = 0; column <= row; ++column) {
      matrix[24 * row + column] = matrix[24 * column + row] = lower[row * enriched_stride + column];
    }
  }
  return matrix;
}

ElementMatrix element_laplacian(const Mesh& mesh, Index element, int gauss_order) {
  const Octet<Point> shape = element_shape(mesh, element);
  ElementMatrix matrix{};
  for (const auto& point : gauss_rule(gauss_order)) {
    const Frame<double> frame = frame_at(shape, point.at);
    Octet<Point> modes{};
    add_gradient(modes, point.at, frame.normals);
    const Octet<Point> gradients = to_corners(modes);
    for (int pair = 0; pair < 64; ++pair) {
      const int a = pair / 8, b = pair % 8;
      const double entry = point.weight / frame.jacobian * dot(gradients[a], gradients[b]);
      for (int axis = 0; axis < 3; ++axis) matrix[72 * a + 3 * b + 25 * axis] += entry;
    }
  }
  return matrix;
}

std::array<double, 45> incompatible_compliance(const Mesh& mesh, Index element, double poisson, int gauss_order) {
  std::array<double, 3 * hex_functions * enriched_stride> lower;
  enriched_stiffness(element_shape(mesh, element), poisson, {ElementKind::incompatible, gauss_order}, hex_corners,
                     hex_functions, lower.data());
  const auto entry = [&](int i, int j) -> double& {
    return lower[(24 + std::max(i, j)) * enriched_stride + 24 + std::min(i, j)];
  };

  // The symmetric sweep operator, on every pivot, leaves minus the inverse.
  for (int pivot = 0; pivot < 9; ++pivot) {
    const double reciprocal = 1 / entry(pivot, pivot);
    std::array<double, 9> column;
    for (int i = 0; i < 9; ++i) column[i] = entry(i, pivot);
    for (int i = 0; i < 9; ++i) {
      for (int j = 0; j <= i; ++j) entry(i, j) -= column[i] * column[j] * reciprocal;
    }
    for (int i = 0; i < 9; ++i) entry(i, pivot) = column[i] * reciprocal;
    entry(pivot, pivot) = -reciprocal;
  }
  std::array<double, 45> compliance;
  for (int i = 0, k = 0; i < 9; ++i) {
    for (int j = 0; j <= i; ++j) compliance[k++] = -entry(i, j);
  }
  return compliance;
}

}  // namespace fempinn::detail
