#include <fempinn/voxel/tensor_figures.hpp>

#include <Eigen/Eigenvalues>

namespace fempinn::detail {

void add_figures(EffectiveTensor& tensor, double floor) {
  using Eigen::MatrixXd;
  const auto matrix = [&](const std::vector<double>& values) -> MatrixXd {
    return MatrixXd::Map(values.data(), tensor.size, tensor.size);
  };
  const MatrixXd lower = matrix(tensor.lower), upper = matrix(tensor.upper),
                 shift = floor * MatrixXd::Identity(tensor.size, tensor.size);
  tensor.gap = INFINITY;
  tensor.young = tensor.poisson = tensor.shear = {};
  if (!lower.allFinite() || !upper.allFinite() || (upper + shift).llt().info() != Eigen::Success) return;
  tensor.gap = Eigen::GeneralizedSelfAdjointEigenSolver<MatrixXd>(upper - lower, upper + shift,
                                                                  Eigen::EigenvaluesOnly | Eigen::Ax_lBx)
                   .eigenvalues()
                   .maxCoeff();
  if (tensor.size != 6 || lower.llt().info() != Eigen::Success) return;
  const MatrixXd s = matrix(tensor.value).llt().solve(MatrixXd::Identity(6, 6));
  tensor.young = {1 / s(0, 0), 1 / s(1, 1), 1 / s(2, 2)};
  tensor.poisson = {-s(0, 1) / s(0, 0), -s(0, 2) / s(0, 0), -s(1, 2) / s(1, 1)};
  tensor.shear = {1 / s(3, 3), 1 / s(5, 5), 1 / s(4, 4)};
}

}  // namespace fempinn::detail
