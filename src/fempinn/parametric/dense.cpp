#include <fempinn/parametric/dense.hpp>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace fempinn::detail {

Spectrum spectrum_of(const DenseMatrix& matrix, double least) {
  if (matrix.size() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<DenseMatrix> solver(matrix);
  const Index count = (solver.eigenvalues().array() > least).count();
  return {solver.eigenvalues().tail(count).reverse(), solver.eigenvectors().rightCols(count).rowwise().reverse()};
}

DenseMatrix right_inverse(const DenseMatrix& matrix) {
  if (matrix.size() == 0) return matrix.transpose();
  const DenseMatrix identity = DenseMatrix::Identity(matrix.cols(), matrix.cols());
  return DenseMatrix(Eigen::HouseholderQR<DenseMatrix>(matrix.transpose()).solve(identity)).transpose();
}

void pack(const DenseMatrix& matrix, Eigen::Ref<DenseVector> packed) {
  for (Index k = 0, at = 0, size = matrix.rows(); k < size; at += size - k++) {
    packed.segment(at, size - k) = matrix.col(k).tail(size - k);
  }
}

double packed_energy(const DenseVector& packed, const DenseVector& values) {
  double sum = 0;
  for (Index k = 0, at = 0, size = values.size(); k < size; at += size - k++) {
    sum += values[k] * (2 * packed.segment(at, size - k).dot(values.tail(size - k)) - packed[at] * values[k]);
  }
  return sum;
}

}  // namespace fempinn::detail
