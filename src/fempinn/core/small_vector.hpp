// Vectors of three and six values. `Real` is float, double, or a SIMD pack with one element in each lane.
#pragma once

#include <fempinn/core/portable.hpp>

namespace fempinn::detail {

template <class Value, int length>
struct SmallVector {
  Value values[length];

  FEMPINN_PORTABLE Value& operator[](int k) { return values[k]; }
  FEMPINN_PORTABLE const Value& operator[](int k) const { return values[k]; }

  FEMPINN_PORTABLE SmallVector& operator+=(const SmallVector& other) {
    FEMPINN_UNROLL
    for (int k = 0; k < length; ++k) values[k] += other[k];
    return *this;
  }

  FEMPINN_PORTABLE friend SmallVector operator+(const SmallVector& a, const SmallVector& b) {
    SmallVector sum;
    FEMPINN_UNROLL
    for (int k = 0; k < length; ++k) sum[k] = a[k] + b[k];
    return sum;
  }

  FEMPINN_PORTABLE friend SmallVector operator-(const SmallVector& a, const SmallVector& b) {
    SmallVector difference;
    FEMPINN_UNROLL
    for (int k = 0; k < length; ++k) difference[k] = a[k] - b[k];
    return difference;
  }

  template <class Factor>
  FEMPINN_PORTABLE friend SmallVector operator*(const Factor& factor, const SmallVector& a) {
    SmallVector product;
    FEMPINN_UNROLL
    for (int k = 0; k < length; ++k) product[k] = factor * a[k];
    return product;
  }
};

template <class Real>
using Vec3 = SmallVector<Real, 3>;

/// A symmetric tensor as xx, yy, zz, xy, yz, xz. A strain has engineering shears.
template <class Real>
using Voigt = SmallVector<Real, 6>;

template <class Real>
FEMPINN_PORTABLE Real dot(const Vec3<Real>& a, const Vec3<Real>& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

template <class Real>
FEMPINN_PORTABLE Vec3<Real> cross(const Vec3<Real>& a, const Vec3<Real>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class Real>
FEMPINN_PORTABLE Real trace(const Voigt<Real>& a) {
  return a[0] + a[1] + a[2];
}

/// The stress times a vector.
template <class Real>
FEMPINN_PORTABLE Vec3<Real> traction(const Voigt<Real>& s, const Vec3<Real>& n) {
  return {s[0] * n[0] + s[3] * n[1] + s[5] * n[2], s[3] * n[0] + s[1] * n[1] + s[4] * n[2],
          s[5] * n[0] + s[4] * n[1] + s[2] * n[2]};
}

/// Adds `traction(s, n)` to `sum`, in multiply-adds alone.
template <class Real>
FEMPINN_PORTABLE void add_traction(Vec3<Real>& sum, const Voigt<Real>& s, const Vec3<Real>& n) {
  sum[0] = sum[0] + s[0] * n[0] + s[3] * n[1] + s[5] * n[2];
  sum[1] = sum[1] + s[3] * n[0] + s[1] * n[1] + s[4] * n[2];
  sum[2] = sum[2] + s[5] * n[0] + s[4] * n[1] + s[2] * n[2];
}

/// The strain of the displacement gradient that is the sum over k of u[k] (x) n[k]. It is the adjoint of `traction`.
template <class Real, int terms>
FEMPINN_PORTABLE Voigt<Real> symmetric_product(const SmallVector<Vec3<Real>, terms>& u,
                                               const SmallVector<Vec3<Real>, terms>& n) {
  const Vec3<Real>&a = u[0], &b = n[0];
  Voigt<Real> strain{a[0] * b[0],
                     a[1] * b[1],
                     a[2] * b[2],
                     a[0] * b[1] + a[1] * b[0],
                     a[1] * b[2] + a[2] * b[1],
                     a[0] * b[2] + a[2] * b[0]};
  FEMPINN_UNROLL
  for (int k = 1; k < terms; ++k) {
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3;
      strain[i] += u[k][i] * n[k][i];
      strain[3 + i] = strain[3 + i] + u[k][i] * n[k][j] + u[k][j] * n[k][i];
    }
  }
  return strain;
}

}  // namespace fempinn::detail
