#pragma once

#include <vector>

#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/linalg/condensation.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

/// The matrix B of one element of any cell and kind, on the host, for laws that are not isotropic and linear. Its
/// columns are the element's nodal unknowns and then the amplitudes of any incompatible modes. Its rows are, point by
/// point, the six strains or the gradient of a scalar. It allocates only for a larger element than it has met.
class ElementStrains {
 public:
  static constexpr int most_modes = 9;

  void compute(const Mesh& mesh, Index element, ElementKind kind, bool is_scalar);

  std::span<const CellPoint> rule() const { return rule_; }
  int points() const { return static_cast<int>(rule_.size()); }
  double volume(int point) const { return volumes_[point]; }
  /// The unknowns at a node, and the rows at a point.
  int width() const { return width_; }
  int rows() const { return width_ == 1 ? 3 : 6; }
  /// The place of a row among the strains.
  int slot(int row) const { return width_ == 1 ? gradient_slots[row] : row; }
  int unknowns() const { return unknowns_; }
  int modes() const { return modes_; }
  /// The length of a vector of all columns, which ends in zeros.
  int stride() const { return stride_; }

  /// B x, [points, rows].
  void apply(const double* x, double* strains) const;
  /// The integral of B^T times stresses [points, rows].
  void integrate(const double* stresses, double* forces) const;
  /// The lower triangle of the integral of B^T D B, from the column `first` on, with rows that are `stride` apart.
  /// There is one tangent D for each point, or one for all. It lasts until the next call.
  double* stiffness(std::span<const UnitTensor> tangents, int first = 0);

 private:
  double* row(int point, int row) { return &matrix_[(point * rows() + row) * stride_]; }
  void set_gradient(int point, int function, const Point& gradient);
  void project_dilatation(bool keeps_linear_part);

  std::span<const CellPoint> rule_;
  int width_ = 3, unknowns_ = 0, modes_ = 0, stride_ = 0;
  std::vector<double> volumes_, matrix_, weighted_, stiffness_;
};

}  // namespace fempinn::detail
