#include <fempinn/fem/hex8/element_matrix.hpp>

#include <algorithm>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

constexpr int hex_corners = 8, hex_functions = 11;
using PackVector = Vec3<FourDoubles>;

constexpr int triangle_place(int row, int column) { return row * (row + 1) / 2 + column; }
constexpr int symmetric_place(int i, int j) { return triangle_place(std::max(i, j), std::min(i, j)); }

/// What the stiffness is made of, for each of the eight corners and then of the three incompatible modes 1 - xi_k^2.
struct alignas(32) FunctionGradients {
  PackVector at_points[hex_functions][27];  ///< Times the root of the point's volume.
  /// Against orthonormal functions that span a projected dilatation: a constant, and in `enhanced` a linear part.
  PackVector moments[hex_corners][4];
  int points = 0, moment_count = 0;
};

FEMPINN_PORTABLE FourDoubles lane_roots(const FourDoubles& x) {
  return FourDoubles{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
}

/// Gram-Schmidt on the functions xi_k / J, whose inner products are `gram`.
FEMPINN_PORTABLE void orthonormalise_moments(Triad<FourDoubles>& gram, FunctionGradients& found) {
  for (int k = 0; k < 3; ++k) {
    for (int later = k + 1; later < 3; ++later) {
      const FourDoubles overlap = gram[later][k] / gram[k][k];
      gram[later] += -overlap * gram[k];
      for (auto& moments : found.moments) moments[1 + later] += -overlap * moments[1 + k];
    }
    const FourDoubles scale = 1 / lane_roots(gram[k][k]);
    for (auto& moments : found.moments) moments[1 + k] = scale * moments[1 + k];
  }
}

FEMPINN_PORTABLE void find_gradients(const Octet<PackVector>& shape, const ElementRule& rule, bool of_corners,
                                     FunctionGradients& found) {
  const Triad<FourDoubles> centre = frame_at(shape, Point{}).normals;
  Triad<FourDoubles> gram{};
  FourDoubles volume{};
  found.moment_count = rule.kind == ElementKind::enhanced ? 4 : projects_dilatation(rule.kind) ? 1 : 0;
  for (auto& moments : found.moments) std::fill_n(moments, found.moment_count, PackVector{});
  for (const auto& point : gauss_rule(rule.gauss_order)) {
    const int place = found.points++;
    const Frame<FourDoubles> frame = frame_at(shape, point.at);
    const FourDoubles root_volume = lane_roots(point.weight * frame.jacobian), scale = root_volume / frame.jacobian;
    // Taylor's correction: with the centre's normals these strains integrate to zero, so the patch test holds.
    for (int k = 0; k < 3; ++k) found.at_points[hex_corners + k][place] = scale * point.at[k] * centre[k];
    if (!of_corners) continue;
    Octet<PackVector> modes{};
    add_gradient(modes, point.at, scale * frame.normals);
    const Octet<PackVector> gradients = to_corners(modes);
    for (int a = 0; a < hex_corners; ++a) {
      found.at_points[a][place] = gradients[a];
      for (int k = 0; k < found.moment_count; ++k)
        found.moments[a][k] += (k == 0 ? root_volume : scale * point.at[k - 1]) * gradients[a];
    }
    for (int k = 0; k < 9; ++k) gram[k / 3][k % 3] += point.at[k / 3] * point.at[k % 3] * scale * scale;
    volume += root_volume * root_volume;
  }
  if (found.moment_count == 0) return;
  for (auto& moments : found.moments) moments[0] = 1 / lane_roots(volume) * moments[0];
  if (rule.kind == ElementKind::enhanced) orthonormalise_moments(gram, found);
}

FEMPINN_PORTABLE Triad<FourDoubles> outer_products(const PackVector* a, const PackVector* b, int count) {
  Triad<FourDoubles> sum{};
  for (int k = 0; k < count; ++k) {
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) sum[i] += a[k][i] * b[k];
  }
  return sum;
}

/// Fills the lower triangle of the stiffness, for the functions from `first` up to `last`.
FEMPINN_FMA_CLONES void enriched_stiffness(const Octet<PackVector>& shape, const Isotropic<FourDoubles>& material,
                                           const ElementRule& rule, int first, int last, FourDoubles* lower) {
  FunctionGradients found;
  find_gradients(shape, rule, first < hex_corners, found);
  for (int a = first; a < last; ++a) {
    // The projection leaves the dilatation of an incompatible mode as it is.
    const bool projects = found.moment_count > 0 && a < hex_corners;
    const FourDoubles bulk = material.lambda + 2.0 / 3 * material.mu;
    const FourDoubles lambda = projects ? material.lambda - bulk : material.lambda;
    for (int b = first; b <= a; ++b) {
      const Triad<FourDoubles> outer = outer_products(found.at_points[a], found.at_points[b], found.points);
      Triad<FourDoubles> block = lambda * outer;
      if (projects) block += bulk * outer_products(found.moments[a], found.moments[b], found.moment_count);
      const FourDoubles inner = outer[0][0] + outer[1][1] + outer[2][2];
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) {
        const int i = k / 3, j = k % 3;
        if (a == b && j > i) continue;
        lower[triangle_place(3 * (a - first) + i, 3 * (b - first) + j)] =
            block[i][j] + material.mu * (i == j ? outer[j][i] + inner : outer[j][i]);
      }
    }
  }
}

FEMPINN_FMA_CLONES void condense_modes(FourDoubles* lower) {
  for (int pivot = 3 * hex_functions - 1; pivot >= 3 * hex_corners; --pivot) {
    const FourDoubles* source = lower + triangle_place(pivot, 0);
    const FourDoubles reciprocal = 1 / source[pivot];
    FourDoubles* target = lower;
    for (int row = 0; row < pivot; ++row) {
      const FourDoubles factor = source[row] * reciprocal;
      for (int column = 0; column <= row; ++column) *target++ -= factor * source[column];
    }
  }
}

/// The symmetric sweep operator, on every pivot of a 9 x 9 matrix, leaves minus its inverse.
FEMPINN_FMA_CLONES void sweep_modes(FourDoubles* lower) {
  for (int pivot = 0; pivot < 9; ++pivot) {
    const FourDoubles reciprocal = 1 / lower[triangle_place(pivot, pivot)];
    alignas(32) FourDoubles column[9];
    for (int i = 0; i < 9; ++i) column[i] = lower[symmetric_place(i, pivot)];
    for (int i = 0; i < 9; ++i) {
      const FourDoubles factor = column[i] * reciprocal;
      for (int j = 0; j <= i; ++j) lower[triangle_place(i, j)] -= factor * column[j];
    }
    for (int i = 0; i < 9; ++i) lower[symmetric_place(i, pivot)] = column[i] * reciprocal;
    lower[triangle_place(pivot, pivot)] = -reciprocal;
  }
}

}  // namespace

/// The first element also fills the lanes that may stay spare.
void Hex8Pack::add(const Mesh& mesh, Index element, double poisson) {
  const Octet<Point> shape = element_shape(mesh, element);
  const Isotropic<double> material = unit_material(poisson);
  for (int lane = count_; lane < (count_ == 0 ? lanes : count_ + 1); ++lane) {
    for (int k = 0; k < 24; ++k) shapes_[k / 3][k % 3][lane] = shape[k / 3][k % 3];
    materials_.lambda[lane] = material.lambda;
    materials_.mu[lane] = material.mu;
  }
  elements_[count_++] = element;
}

int Hex8Pack::lane_of(Index element) const {
  const auto end = elements_.begin() + count_, found = std::find(elements_.begin(), end, element);
  return found == end ? -1 : static_cast<int>(found - elements_.begin());
}

void Hex8Pack::find_stiffnesses(const ElementRule& rule) {
  const bool has_modes = has_incompatible_modes(rule.kind);
  enriched_stiffness(shapes_, materials_, rule, 0, has_modes ? hex_functions : hex_corners, lower_);
  if (has_modes) condense_modes(lower_);
}

void Hex8Pack::read_stiffness(int lane, double* blocks) const {
  static constexpr std::array<std::uint16_t, 576> places = [] {
    std::array<std::uint16_t, 576> table{};
    for (int k = 0; k < 576; ++k) table[k] = lanes * symmetric_place(k / 72 * 3 + k % 9 / 3, k % 72 / 9 * 3 + k % 3);
    return table;
  }();
  const double* own = reinterpret_cast<const double*>(lower_) + lane;
  FEMPINN_UNROLL
  for (int k = 0; k < 576; ++k) blocks[k] = own[places[k]];
}

void Hex8Pack::find_compliances(int gauss_order) {
  enriched_stiffness(shapes_, materials_, {ElementKind::incompatible, gauss_order}, hex_corners, hex_functions, lower_);
  sweep_modes(lower_);
}

void Hex8Pack::read_compliance(int lane, double* lower) const {
  for (int k = 0; k < 45; ++k) lower[k] = -lower_[k][lane];
}

ElementMatrix element_stiffness(const Mesh& mesh, Index element, double poisson, const ElementRule& rule) {
  Hex8Pack pack;
  pack.add(mesh, element, poisson);
  pack.find_stiffnesses({element_kind_of(mesh, rule, element), rule.gauss_order});
  ElementMatrix blocks, matrix;
  pack.read_stiffness(0, blocks.data());
  for (int k = 0; k < 576; ++k) matrix[k] = blocks[k / 72 * 72 + k % 24 / 3 * 9 + k / 24 % 3 * 3 + k % 3];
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

}  // namespace fempinn::detail
