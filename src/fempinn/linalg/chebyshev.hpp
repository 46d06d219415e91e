// Chebyshev iteration, and the eigenvalue that it needs.
#pragma once

#include <span>

#include <fempinn/autodiff/tensor.hpp>
#include <fempinn/core/function_ref.hpp>

namespace fempinn::detail {

/// Records a linear map of [B, N, C].
using LinearMap = FunctionRef<Tensor(const Tensor&)>;

/// The inner product of each sample's [N, C] values, as [B, 1, 1].
Tensor sample_dot(const Tensor& a, const Tensor& b);

/// Pads a scalar [B, N, 1] with zeros to the three degrees of freedom of its nodes, [B, N, 3].
Tensor with_zero_axes(const Tensor& scalar);

/// The best approximation of inv(A) b with `degree` uses of M, if the eigenvalues of M A lie in [lowest, 1]. It is a
/// fixed symmetric map of b, and stays positive definite if some are smaller.
Tensor chebyshev(LinearMap a, LinearMap m, const Tensor& b, int degree, double lowest);

inline constexpr int lanczos_steps = 12;

/// Lanczos steps for M A from a random vector [1, N, C]. The result is [lanczos_steps, 2]: each step's diagonal entry
/// of the tridiagonal matrix, and the square of the entry before it.
Tensor lanczos(LinearMap a, LinearMap m, const Tensor& start);
/// The largest eigenvalue of the matrix that `lanczos` gives. It is a few per cent below the largest of M A.
double largest_eigenvalue(std::span<const double> tridiagonal);

}  // namespace fempinn::detail
