#include <fempinn/physics/large_deformation/matrix_field.hpp>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail::matrix {
namespace {

/// The determinant of rows i and i + 1 and columns j and j + 1, counted in a ring.
Tensor ring_minor(const Tensor& a, int i, int j) {
  const int k = (i + 1) % 3, l = (j + 1) % 3;
  return entry(a, i, j) * entry(a, k, l) - entry(a, i, l) * entry(a, k, j);
}

/// Scales a matrix to the norm of a rotation.
Tensor with_unit_stretch(const Tensor& a) { return a * sqrt(3 / (contraction(a, a) + 1e-20)); }

}  // namespace

Tensor entry(const Tensor& a, int row, int column) { return slice(slice(a, 1, row, row + 1), 2, column, column + 1); }
Tensor transposed(const Tensor& a) { return transpose(a, 1, 2); }
Tensor symmetric_part(const Tensor& a) { return 0.5 * (a + transposed(a)); }
Tensor skew_part(const Tensor& a) { return 0.5 * (a - transposed(a)); }
Tensor trace(const Tensor& a) { return entry(a, 0, 0) + entry(a, 1, 1) + entry(a, 2, 2); }
Tensor contraction(const Tensor& a, const Tensor& b) { return sum(a * b, {1, 2}, Keep::axes); }

Tensor product(const Tensor& a, const Tensor& b) {
  const auto term = [&](int k) { return slice(a, 2, k, k + 1) * slice(b, 1, k, k + 1); };
  return term(0) + term(1) + term(2);
}

Tensor to_voigt(const Tensor& a) {
  return concatenate({entry(a, 0, 0), entry(a, 1, 1), entry(a, 2, 2), entry(a, 0, 1), entry(a, 1, 2), entry(a, 0, 2)},
                     1);
}

Tensor from_voigt(const Tensor& entries) {
  const auto row = [&](int i, int j, int k) {
    return concatenate({entry(entries, i, 0), entry(entries, j, 0), entry(entries, k, 0)}, 2);
  };
  return concatenate({row(0, 3, 5), row(3, 1, 4), row(5, 4, 2)}, 1);
}

Tensor volume_change(const Tensor& h) {
  const Tensor lower = ring_minor(h, 1, 1);
  const Tensor determinant =
      entry(h, 0, 0) * lower + entry(h, 0, 1) * ring_minor(h, 1, 2) + entry(h, 0, 2) * ring_minor(h, 1, 0);
  return trace(h) + (ring_minor(h, 0, 0) + lower + ring_minor(h, 2, 2) + determinant);
}

/// The formula is from the Cayley-Hamilton theorem.
Tensor cofactor(const Tensor& a, const Tensor& identity) {
  const Tensor squared = product(a, a), first = trace(a);
  return transposed(squared - first * a) + 0.5 * (square(first) - trace(squared)) * identity;
}

/// Newton's iteration, with the cofactor in place of the inverse so that a flat or inverted f does no harm.
Tensor rotation_of(const Tensor& f, const Tensor& identity) {
  Tensor rotation = with_unit_stretch(f);
  for (int iteration = 0; iteration < 3; ++iteration) {
    rotation = with_unit_stretch(rotation + cofactor(rotation, identity));
  }
  return rotation;
}

/// Cayley's form, with tan(angle / 2) to third order.
Tensor turn_by(const Tensor& spin) {
  const Tensor angle_squared = square(entry(spin, 0, 1)) + square(entry(spin, 1, 2)) + square(entry(spin, 0, 2));
  const Tensor scale = 0.5 + angle_squared / 24;
  const Tensor factor = 2 * scale / (1 + square(scale) * angle_squared);
  return factor * (spin + scale * product(spin, spin));
}

}  // namespace fempinn::detail::matrix
