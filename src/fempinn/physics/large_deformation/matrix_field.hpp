// A 3 x 3 matrix at each of many points, as a tensor [B, 3, 3, ...], and a number at each as [B, 1, 1, ...]. The
// points come last, so all of this is elementwise along long rows. `identity` is [1, 3, 3, 1, ...].
#pragma once

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn::detail::matrix {

Tensor entry(const Tensor& a, int row, int column);
Tensor transposed(const Tensor& a);
Tensor symmetric_part(const Tensor& a);
Tensor skew_part(const Tensor& a);
Tensor trace(const Tensor& a);
Tensor product(const Tensor& a, const Tensor& b);
/// a : b
Tensor contraction(const Tensor& a, const Tensor& b);
/// These convert between a symmetric matrix and [B, 6, 1, ...], in the order xx, yy, zz, xy, yz, xz.
Tensor to_voigt(const Tensor& a);
Tensor from_voigt(const Tensor& entries);

/// det(I + h) - 1, which keeps the digits of a small h.
Tensor volume_change(const Tensor& h);
/// det(a) inv(a)^T
Tensor cofactor(const Tensor& a, const Tensor& identity);
/// R of the polar decomposition f = R U. It is good to 1e-6 for stretches between 0.3 and 3, and finite for any f.
Tensor rotation_of(const Tensor& f, const Tensor& identity);
/// exp(spin) - I for a skew matrix. It is exactly a rotation, by an angle that is 1% short at 1.2 radians.
Tensor turn_by(const Tensor& spin);

}  // namespace fempinn::detail::matrix
