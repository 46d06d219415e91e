// The element operations as a textbook has them, in float64: shape functions, and a dense B at each Gauss point.
#include <algorithm>
#include <array>

#include <fempinn/cpu/element_kernels.hpp>
#include <fempinn/fem/hex8/element_call.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail::cpu {
namespace {

template <int rows, int columns>
using PlainMatrix = std::array<std::array<double, columns>, rows>;

constexpr PlainMatrix<8, 3> corner_signs{
    {{-1, -1, -1}, {1, -1, -1}, {1, 1, -1}, {-1, 1, -1}, {-1, -1, 1}, {1, -1, 1}, {1, 1, 1}, {-1, 1, 1}}};
constexpr std::array<std::array<int, 2>, 6> voigt_pairs{{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}}};

/// Reduces [A | X] to [I | inv(A) X], and returns the determinant of A.
template <std::size_t rows, std::size_t columns>
double gauss_jordan(std::array<std::array<double, columns>, rows>& m) {
  double determinant = 1;
  for (std::size_t pivot = 0; pivot < rows; ++pivot) {
    const auto smaller = [&](const auto& a, const auto& b) { return std::abs(a[pivot]) < std::abs(b[pivot]); };
    auto& best = *std::max_element(m.begin() + pivot, m.end(), smaller);
    if (&best != &m[pivot]) determinant = -determinant;
    std::swap(best, m[pivot]);
    const double diagonal = m[pivot][pivot];
    determinant *= diagonal;
    for (double& value : m[pivot]) value /= diagonal;
    for (std::size_t row = 0; row < rows; ++row) {
      const double factor = row == pivot ? 0 : m[row][pivot];
      for (std::size_t column = 0; column < columns; ++column) m[row][column] -= factor * m[pivot][column];
    }
  }
  return determinant;
}

class TextbookElement {
 public:
  TextbookElement(const PlainMatrix<8, 3>& corners, double lambda, double mu, const ElementRule& rule)
      : corners_(corners), quadrature_(rule.gauss_order) {
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j < 6; ++j)
        elasticity_[i][j] = (i < 3 && j < 3 ? lambda : 0) + (i != j ? 0 : i < 3 ? 2 * mu : mu);
    }
    const Sample centre = sample({});
    for (int g = 0; g < quadrature_.count; ++g) {
      const Vec3<double>& at = quadrature_.points[g].at;
      const Sample here = sample(at);
      shapes_[g] = here.shapes;
      volumes_[g] = quadrature_.points[g].weight * here.jacobian;
      for (int a = 0; a < 11; ++a) {
        for (int s = 0; s < 6; ++s) {
          const auto [i, j] = voigt_pairs[s];
          const auto gradient = [&](int axis) {
            if (a < 8) return here.gradients[axis][3 + a];
            return -2 * at[a - 8] * centre.gradients[axis][3 + a] * centre.jacobian / here.jacobian;
          };
          b_[g][s][3 * a + i] = gradient(j);
          b_[g][s][3 * a + j] = gradient(i);
        }
      }
    }
    if (rule.kind == ElementKind::bbar) project_dilatation<1>();
    if (rule.kind == ElementKind::enhanced) project_dilatation<4>();
    if (has_incompatible_modes(rule.kind)) condense();
  }

  /// The matrix that takes the element's values of x to its 24 forces.
  PlainMatrix<24, 48> matrix(const ElementForm& form) const {
    const PlainMatrix<8, 35> fit = extrapolation();
    PlainMatrix<24, 48> result{};
    for (int g = 0; g < quadrature_.count; ++g) {
      for (int d = 0; d < 24; ++d) {
        for (int s = 0; s < 6; ++s) {
          const double work = form.elastic ? stress(g, s, d) : b_[g][s][d];
          if (form.field == Field::displacement) {  // NOLINT(bugprone-branch-clone): they differ.
            for (int column = 0; column < 24; ++column) result[d][column] += work * volumes_[g] * b_[g][s][column];
          } else if (form.field == Field::element) {
            result[d][s] += work * volumes_[g];
          } else {
            for (int a = 0; a < 8; ++a) {
              result[d][6 * a + s] += work * (form.field == Field::nodal ? volumes_[g] * shapes_[g][a] : fit[a][8 + g]);
            }
          }
        }
      }
    }
    return result;
  }

  /// The slope of a corner's shape function at a point. It stands in B's row for the normal strain along that axis.
  double slope(int g, int corner, int axis) const { return b_[g][axis][3 * corner + axis]; }

 private:
  struct Sample {
    std::array<double, 8> shapes;
    PlainMatrix<3, 14> gradients;  ///< Columns 3 to 10 are of the shape functions, and 11 to 13 of xi, eta and zeta.
    double jacobian;
  };

  Sample sample(const Vec3<double>& at) const {
    Sample result{};
    for (int a = 0; a < 8; ++a) {
      const auto factor = [&](int k) { return (1 + at[k % 3] * corner_signs[a][k % 3]) / 2; };
      result.shapes[a] = factor(0) * factor(1) * factor(2);
      for (int k = 0; k < 3; ++k) {
        const double slope = corner_signs[a][k] / 2 * factor(k + 1) * factor(k + 2);
        result.gradients[k][3 + a] = slope;
        result.gradients[k][11 + k] = 1;
        for (int i = 0; i < 3; ++i) result.gradients[k][i] += slope * corners_[a][i];
      }
    }
    result.jacobian = gauss_jordan(result.gradients);
    return result;
  }

  /// An entry of C B.
  double stress(int g, int s, int column) const {
    double sum = 0;
    for (int t = 0; t < 6; ++t) sum += elasticity_[s][t] * b_[g][t][column];
    return sum;
  }

  /// Fits the dilatation, by least squares, with the first `terms` of 1, xi / J, eta / J and zeta / J.
  template <int terms>
  void project_dilatation() {
    const auto basis = [&](int g, int term) {
      return term == 0 ? 1 : quadrature_.points[g].at[term - 1] * quadrature_.points[g].weight / volumes_[g];
    };
    const auto dilatation = [&](int g, int d) { return b_[g][0][d] + b_[g][1][d] + b_[g][2][d]; };
    PlainMatrix<terms, terms + 33> normal{};
    for (int g = 0; g < quadrature_.count; ++g) {
      for (int i = 0; i < terms; ++i) {
        for (int j = 0; j < terms + 33; ++j) {
          normal[i][j] += volumes_[g] * basis(g, i) * (j < terms ? basis(g, j) : dilatation(g, j - terms));
        }
      }
    }
    gauss_jordan(normal);
    for (int g = 0; g < quadrature_.count; ++g) {
      for (int d = 0; d < 33; ++d) {
        double shift = -dilatation(g, d);
        for (int i = 0; i < terms; ++i) shift += basis(g, i) * normal[i][terms + d];
        for (int s = 0; s < 3; ++s) b_[g][s][d] += shift / 3;
      }
    }
  }

  void condense() {
    PlainMatrix<9, 33> modes{};  // Their stiffness, and then their coupling to the corners.
    for (int g = 0; g < quadrature_.count; ++g) {
      for (int s = 0; s < 6; ++s) {
        for (int column = 0; column < 33; ++column) {
          const double work = volumes_[g] * stress(g, s, (24 + column) % 33);
          for (int m = 0; m < 9; ++m) modes[m][column] += b_[g][s][24 + m] * work;
        }
      }
    }
    gauss_jordan(modes);
    for (int g = 0; g < quadrature_.count; ++g) {
      for (auto& row : b_[g]) {
        for (int d = 0; d < 24; ++d) {
          for (int m = 0; m < 9; ++m) row[d] -= row[24 + m] * modes[m][9 + d];
        }
      }
    }
  }

  /// From column 8 on, the least-squares map from values at the points to values at the corners.
  PlainMatrix<8, 35> extrapolation() const {
    PlainMatrix<8, 35> normal{};
    for (int g = 0; g < quadrature_.count; ++g) {
      for (int a = 0; a < 8; ++a) {
        normal[a][8 + g] = shapes_[g][a];
        for (int b = 0; b < 8; ++b) normal[a][b] += shapes_[g][a] * shapes_[g][b];
      }
    }
    if (quadrature_.count > 1) gauss_jordan(normal);  // One point has no material, so it recovers no stress.
    return normal;
  }

  PlainMatrix<8, 3> corners_;
  Quadrature<double> quadrature_;
  PlainMatrix<6, 6> elasticity_{};
  PlainMatrix<27, 8> shapes_{};
  std::array<double, 27> volumes_{};
  std::array<PlainMatrix<6, 33>, 27> b_{};  ///< B at each point: the corners' columns, then the modes'.
};

template <class T>
TextbookElement textbook_element(const ElementCall<T>& call, Index element) {
  const T* column = call.properties + table_column(element, call.property_rows);
  const auto property = [&](int row) { return row < call.property_rows ? double{column[row * element_block]} : 0; };
  PlainMatrix<8, 3> corners{};
  for (int a = 0; a < 8; ++a) {
    for (int mode = 1; mode < 8; ++mode) {
      double sign = 1;
      for (int k = 0; k < 3; ++k) sign *= mode >> k & 1 ? corner_signs[a][k] : 1;
      for (int i = 0; i < 3; ++i) corners[a][i] += sign * property(property_row::shape + 3 * (mode - 1) + i);
    }
  }
  ElementRule rule = call.form.rule;
  if (rule.kind == ElementKind::listed) {
    const bool projects = property(property_row::projects) != 0;
    rule.kind = property(property_row::has_modes) != 0 ? (projects ? ElementKind::enhanced : ElementKind::incompatible)
                                                       : (projects ? ElementKind::bbar : ElementKind::full);
  }
  return {corners, property(property_row::material), property(property_row::material + 1), rule};
}

template <class T>
void run_textbook_points(const ElementCall<T>& call, double* sums) {
  const bool transposed = call.pass == ElementPass::point_gradient;
  const int points = call.quadrature.count;
  std::fill_n(sums, call.samples * call.result_stride, 0.0);
  for (Index element = 0; element < call.elements; ++element) {
    const TextbookElement hex = textbook_element(call, element);
    const std::int32_t* nodes = call.connectivity + table_column(element, connectivity_rows);
    for (Index sample = 0; sample < call.samples; ++sample) {
      const T* first = call.first + sample * call.first_stride;
      double* sum = sums + sample * call.result_stride;
      for (int row = 0; row < 9 * points; ++row) {
        const int i = row / points / 3, j = row / points % 3;
        for (int a = 0; a < 8; ++a) {
          const Index v = Index{3} * nodes[a * element_block] + i, x = row * call.elements + element;
          sum[transposed ? x : v] += hex.slope(row % points, a, j) * first[transposed ? v : x];
        }
      }
    }
  }
  std::copy_n(sums, call.samples * call.result_stride, call.result);
}

template <class T>
void run_textbook_elements(const ElementCall<T>& call, double* sums) {
  if (call.form.field == Field::point) return run_textbook_points(call, sums);
  const bool transposed = gives_moments(call.pass) || call.pass == ElementPass::integral;
  const Field field = call.form.field;
  const int width = field == Field::displacement ? 3 : 6, columns = field == Field::element ? 6 : 8 * width;
  std::fill_n(sums, call.samples * call.result_stride, 0.0);

  for (Index element = 0; element < call.elements; ++element) {
    const PlainMatrix<24, 48> matrix = textbook_element(call, element).matrix(call.form);
    const std::int32_t* nodes = call.connectivity + table_column(element, connectivity_rows);
    for (Index sample = 0; sample < call.samples; ++sample) {
      const T *first = call.first + sample * call.first_stride, *second = call.second + sample * call.second_stride;
      double* sum = sums + sample * call.result_stride;
      for (int d = 0; d < 24; ++d) {
        const Index v = Index{3} * nodes[d / 3 * element_block] + d % 3;
        for (int c = 0; c < columns; ++c) {
          const bool is_own = field == Field::element || field == Field::corner;
          const Index x = is_own ? columns * element + c : Index{width} * nodes[c / width * element_block] + c % width;
          if (call.is_work) {
            sum[element] += matrix[d][c] * first[x] * second[v];
          } else {
            sum[transposed ? x : v] += matrix[d][c] * first[transposed ? v : x] * (second ? second[element] : 1);
          }
        }
      }
    }
  }
  std::copy_n(sums, call.samples * call.result_stride, call.result);
}

}  // namespace

std::unique_ptr<Kernel> reference_element_kernel(const KernelRequest& request, ThreadPool&) {
  return with_real(request.output.dtype, [&](auto real) {
    const ElementCall<decltype(real)> call(request);
    const auto run = [call](const Buffers& buffers) {
      run_textbook_elements(call.bound_to(buffers), static_cast<double*>(buffers.workspace));
    };
    return make_kernel(run, request.output.shape.size() * sizeof(double));
  });
}

}  // namespace fempinn::detail::cpu
