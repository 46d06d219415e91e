#include <fempinn/fem/element_strains.hpp>

#include <fempinn/linalg/lanes.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

/// Products are made of tiles of 3 x 12 values, which fill the registers of AVX.
constexpr int tile_rows = 3, tile_columns = 12;

FEMPINN_FMA_CLONES void multiply_rows(const double* matrix, int rows, int stride, const double* x, double* y) {
  for (int row = 0; row < rows; ++row, matrix += stride) {
    FourDoubles sum{};
    for (int k = 0; k < stride; k += 4) sum += load_lanes<FourDoubles>(matrix + k) * load_lanes<FourDoubles>(x + k);
    y[row] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }
}

/// Sets `count` rows of `sums`, from column `first` on, to `weights` [count, rows] times the rows of a matrix.
FEMPINN_FMA_CLONES void combine_rows(const double* matrix, int rows, int stride, int first, const double* weights,
                                     int count, double* sums) {
  for (int i = 0; i < count; ++i, weights += rows, sums += stride) {
    for (int column = first; column < stride; column += tile_columns) {
      FourDoubles tile[3] = {};
      for (int row = 0; row < rows; ++row) {
        FEMPINN_UNROLL
        for (int k = 0; k < 3; ++k)
          tile[k] += weights[row] * load_lanes<FourDoubles>(matrix + row * stride + column + 4 * k);
      }
      FEMPINN_UNROLL
      for (int k = 0; k < 3; ++k) store_lanes(tile[k], sums + column + 4 * k);
    }
  }
}

/// The tiles of a^T b that touch its lower triangle, from `first` to `size`.
FEMPINN_FMA_CLONES void lower_product(const double* a, const double* b, int rows, int stride, int first, int size,
                                      double* product) {
  for (int i = first; i < size; i += tile_rows) {
    for (int j = first; j < i + tile_rows; j += tile_columns) {
      FourDoubles tile[9] = {};
      for (int row = 0; row < rows; ++row) {
        FEMPINN_UNROLL
        for (int k = 0; k < 9; ++k)
          tile[k] += a[row * stride + i + k / 3] * load_lanes<FourDoubles>(b + row * stride + j + 4 * (k % 3));
      }
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) store_lanes(tile[k], product + (i + k / 3) * stride + j + 4 * (k % 3));
    }
  }
}

}  // namespace

void ElementStrains::compute(const Mesh& mesh, Index element, ElementKind kind, bool is_scalar) {
  const ElementNodes nodes(mesh, element);
  const int count = nodes.cell().node_count();
  rule_ = nodes.cell().points(kind == ElementKind::reduced);
  width_ = is_scalar ? 1 : 3;
  unknowns_ = width_ * count;
  modes_ = has_incompatible_modes(kind) ? most_modes : 0;
  stride_ = round_up(unknowns_ + modes_, tile_columns);
  volumes_.resize(points());
  matrix_.assign(points() * rows() * stride_, 0);

  const Triad<double> centre = modes_ > 0 ? nodes.frame_at(nodes.cell().centre()).normals : Triad<double>{};
  for (int point = 0; point < points(); ++point) {
    const Frame<double> frame = nodes.frame_at(rule_[point]);
    const Triad<double> axes = 1 / frame.jacobian * frame.normals;
    volumes_[point] = rule_[point].weight * frame.jacobian;
    for (int a = 0; a < count; ++a) {
      const Point& slope = rule_[point].slopes[a];
      set_gradient(point, a, slope[0] * axes[0] + slope[1] * axes[1] + slope[2] * axes[2]);
    }
    // Taylor's correction: with the centre's normals these strains integrate to zero, so the patch test holds.
    for (int k = 0; k < modes_ / 3; ++k) {
      set_gradient(point, count + k, nodes.cell().definition().rule[point].at[k] / frame.jacobian * centre[k]);
    }
  }
  if (projects_dilatation(kind)) project_dilatation(modes_ > 0);
}

void ElementStrains::set_gradient(int point, int function, const Point& gradient) {
  for (int i = 0; i < 3; ++i) {
    if (width_ == 1) {
      row(point, i)[function] = gradient[i];
      continue;
    }
    const int j = (i + 1) % 3;
    row(point, i)[3 * function + i] = row(point, 3 + i)[3 * function + j] = gradient[i];
    row(point, 3 + i)[3 * function + i] = gradient[j];
  }
}

/// Projects the dilatation of an eight-node hexahedron onto the constants, and perhaps the functions xi_k / J too.
void ElementStrains::project_dilatation(bool keeps_linear_part) {
  constexpr int corners = 8, columns = 3 * corners;
  const int count = keeps_linear_part ? 4 : 1;
  double functions[4][corners], projector[corners][corners] = {}, dilatation[corners][columns],
                                change[corners][columns];
  for (int k = 0; k < count; ++k) {
    double* own = functions[k];
    for (int g = 0; g < corners; ++g) own[g] = k == 0 ? 1 : (g >> (k - 1) & 1 ? 1 : -1) / volumes_[g];
    for (int earlier = 0; earlier <= k; ++earlier) {
      double overlap = 0;
      for (int g = 0; g < corners; ++g) overlap += volumes_[g] * own[g] * functions[earlier][g];
      const double scale = earlier < k ? 0 : 1 / std::sqrt(overlap);
      for (int g = 0; g < corners; ++g)
        own[g] = earlier < k ? own[g] - overlap * functions[earlier][g] : scale * own[g];
    }
    for (int g = 0; g < corners; ++g) {
      for (int h = 0; h < corners; ++h) projector[g][h] += own[g] * own[h] * volumes_[h];
    }
  }
  for (int g = 0; g < corners; ++g) {
    projector[g][g] -= 1;
    for (int column = 0; column < columns; ++column) dilatation[g][column] = row(g, column % 3)[column] / 3;
  }
  combine_rows(dilatation[0], corners, columns, 0, projector[0], corners, change[0]);
  for (int k = 0; k < 3 * corners; ++k) {
    double* target = row(k / 3, k % 3);
    for (int column = 0; column < columns; ++column) target[column] += change[k / 3][column];
  }
}

void ElementStrains::apply(const double* x, double* strains) const {
  multiply_rows(matrix_.data(), points() * rows(), stride_, x, strains);
}

void ElementStrains::integrate(const double* stresses, double* forces) const {
  std::array<double, 6 * most_cell_points> weights;
  for (int point = 0, k = 0; point < points(); ++point) {
    for (int row = 0; row < rows(); ++row, ++k) weights[k] = volumes_[point] * stresses[k];
  }
  combine_rows(matrix_.data(), points() * rows(), stride_, 0, weights.data(), 1, forces);
}

double* ElementStrains::stiffness(std::span<const UnitTensor> tangents, int first) {
  const int count = rows();
  weighted_.resize(matrix_.size());
  stiffness_.resize(stride_ * stride_);
  for (int point = 0; point < points(); ++point) {
    const UnitTensor& tangent = tangents[tangents.size() == 1 ? 0 : point];
    double weights[36];
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j <= i; ++j)
        weights[i * count + j] = weights[j * count + i] = volumes_[point] * tangent[tensor_place(slot(i), slot(j))];
    }
    combine_rows(row(point, 0), count, stride_, first, weights, count, &weighted_[point * count * stride_]);
  }
  lower_product(matrix_.data(), weighted_.data(), points() * count, stride_, first, unknowns_ + modes_,
                stiffness_.data());
  return &stiffness_[first * (stride_ + 1)];
}

}  // namespace fempinn::detail
