#include <fempinn/fem/hex8/element_matrix.hpp>

#include <algorithm>

#include <fempinn/fem/isotropic.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

/// The stiffness of the eight corners and, after them, of the three incompatible modes 1 - xi_k^2.
class EnrichedStiffness {
 public:
  static constexpr int corners = 8, functions = 11, size = 3 * functions;

  /// Fills the lower triangle for the functions from `first` up to `last`.
  EnrichedStiffness(const Octet<Point>& shape, double poisson, const ElementRule& rule, int first, int last)
      : material_(unit_material(poisson)), projects_dilatation_(projects_dilatation(rule.kind)) {
    const Triad<double> centre = frame_at(shape, Point{}).normals;
    Triad<double> gram{};
    for (const auto& point : gauss_rule(rule.gauss_order)) {
      const Frame<double> frame = frame_at(shape, point.at);
      const double root_volume = std::sqrt(point.weight * frame.jacobian), scale = root_volume / frame.jacobian;
      Octet<Point> modes{};
      add_gradient(modes, point.at, scale * frame.normals);
      const Octet<Point> gradients = to_corners(modes);
      for (int a = 0; a < corners; ++a) {
        gradients_[a][points_] = gradients[a];
        integrals_[a] += root_volume * gradients[a];
        if (rule.kind != ElementKind::enhanced) continue;
        for (int k = 0; k < 3; ++k) moments_[a][k] += scale * point.at[k] * gradients[a];
      }
      // Taylor's correction: with the centre's normals these strains integrate to zero, so the patch test holds.
      for (int k = 0; k < 3; ++k) gradients_[corners + k][points_] = scale * point.at[k] * centre[k];
      for (int k = 0; k < 3; ++k) gram[k] += scale * scale * point.at[k] * point.at;
      volume_ += root_volume * root_volume;
      ++points_;
    }
    if (rule.kind == ElementKind::enhanced) orthonormalise_moments(gram);
    for (int a = first; a < last; ++a) {
      for (int b = first; b <= a; ++b) couple(a, b);
    }
  }

  double& operator()(int row, int column) { return lower_[row][column]; }

  /// Gaussian elimination of the incompatible modes, which carry no load.
  void condense() {
    for (int pivot = size - 1; pivot >= 3 * corners; --pivot) {
      for (int row = 0; row < pivot; ++row) {
        const double factor = lower_[pivot][row] / lower_[pivot][pivot];
        for (int column = 0; column <= row; ++column) lower_[row][column] -= factor * lower_[pivot][column];
      }
    }
  }

 private:
  /// Gram-Schmidt on the functions xi_k / J, whose inner products are `gram`.
  void orthonormalise_moments(Triad<double> gram) {
    for (int k = 0; k < 3; ++k) {
      for (int later = k + 1; later < 3; ++later) {
        const double overlap = gram[later][k] / gram[k][k];
        gram[later] += -overlap * gram[k];
        for (Triad<double>& moments : moments_) moments[later] += -overlap * moments[k];
      }
      for (Triad<double>& moments : moments_) moments[k] = 1 / std::sqrt(gram[k][k]) * moments[k];
    }
  }

  void couple(int a, int b) {
    Triad<double> outer{};
    for (int point = 0; point < points_; ++point) {
      FEMPINN_UNROLL
      for (int i = 0; i < 3; ++i) outer[i] += gradients_[a][point][i] * gradients_[b][point];
    }
    const auto [lambda, mu] = material_;
    const double inner = outer[0][0] + outer[1][1] + outer[2][2];
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        double entry = lambda * outer[i][j] + mu * (outer[j][i] + (i == j ? inner : 0));
        // The projection leaves the dilatation of an incompatible mode as it is.
        if (projects_dilatation_ && a < corners) {
          double projected = integrals_[a][i] * integrals_[b][j] / volume_;
          for (int k = 0; k < 3; ++k) projected += moments_[a][k][i] * moments_[b][k][j];
          entry += (lambda + 2 * mu / 3) * (projected - outer[i][j]);
        }
        lower_[3 * a + i][3 * b + j] = entry;
      }
    }
  }

  Isotropic<double> material_;
  bool projects_dilatation_;
  int points_ = 0;
  double volume_ = 0;
  Point gradients_[functions][27];  ///< Times the root of the point's volume.
  Octet<Point> integrals_{};
  Triad<double> moments_[corners]{};  ///< Of each gradient, against the linear part of an enhanced dilatation.
  double lower_[size][size];
};

}  // namespace

ElementMatrix element_stiffness(const Mesh& mesh, Index element, double poisson, const ElementRule& rule) {
  const ElementKind kind = element_kind_of(mesh, rule, element);
  const bool enriched = has_incompatible_modes(kind);
  EnrichedStiffness stiffness(element_shape(mesh, element), poisson, {kind, rule.gauss_order}, 0,
                              enriched ? EnrichedStiffness::functions : EnrichedStiffness::corners);
  if (enriched) stiffness.condense();
  ElementMatrix matrix;
  for (int row = 0; row < 24; ++row) {
    for (int column = 0; column <= row; ++column) {
      matrix[24 * row + column] = matrix[24 * column + row] = stiffness(row, column);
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
  EnrichedStiffness stiffness(element_shape(mesh, element), poisson, {ElementKind::incompatible, gauss_order},
                              EnrichedStiffness::corners, EnrichedStiffness::functions);
  const auto entry = [&](int i, int j) -> double& { return stiffness(24 + std::max(i, j), 24 + std::min(i, j)); };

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
