#pragma once

#include <fempinn/parametric/affine/full_order.hpp>
#include <fempinn/parametric/outputs.hpp>

namespace fempinn::detail {

/// A basis that takes one mode at a time, and keeps the small matrices of a projection up to date.
class GrowingBasis {
 public:
  /// The basis starts with the loads and the lifts, and reserves room for `most_modes`. The solves in the reference
  /// body go to `tolerance`. All three objects are borrowed.
  GrowingBasis(const Problem& problem, FullOrder& full, const Outputs& outputs, Index most_modes, double tolerance);
  /// The most host memory that it takes.
  static double bytes(const FullOrder& full, Index most_modes);

  /// The basis so far, which lacks the table of stresses until `finish`.
  const ReducedBasis& basis() const { return basis_; }
  Index size() const { return basis_.work.rows(); }

  /// Adds what the modes lack of a solution, given the coordinates of its projection. Returns false if that is only
  /// rounding.
  bool add(const DenseVector& displacement, const DenseVector& projected);
  ReducedBasis finish() &&;

 private:
  /// Makes a vector orthogonal to some orthonormal columns in the reference body's energy. Returns its coordinates in
  /// them, and last the norm of what is left.
  DenseVector orthogonalise(const Eigen::Ref<const DenseMatrix>& columns, DenseVector& vector);
  void add_mode(const DenseVector& mode);
  void add_residual_term(const DenseVector& forces);
  void tabulate_stresses();

  const Problem& problem_;
  FullOrder& full_;
  const Outputs& outputs_;
  double tolerance_;
  DenseVector young_;  ///< [E]: the moduli of the reference body.
  DenseMatrix directions_;
  ReducedBasis basis_;
};

}  // namespace fempinn::detail
