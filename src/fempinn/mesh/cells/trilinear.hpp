// The trilinear hexahedron, for the host and for a GPU.
//
// A field on an element is held as its eight modes: mode i + 2 j + 4 k is the coefficient of xi^i eta^j zeta^k. Corner
// values become modes by a Hadamard transform, after which no shape function is ever evaluated.
#pragma once

#include <fempinn/core/small_vector.hpp>

namespace fempinn::detail {

/// A value at each corner, or the coefficient of each mode.
template <class Value>
using Octet = SmallVector<Value, 8>;

/// Three vectors, one for each natural coordinate.
template <class Real>
using Triad = SmallVector<Vec3<Real>, 3>;

/// Takes a corner's number in Abaqus order to i + 2 j + 4 k, where 1 is the high end of a natural axis, and back.
FEMPINN_PORTABLE constexpr int lexicographic(int corner) { return corner ^ ((corner >> 1) & 1); }

/// Sums and differences along the first natural axis, which then becomes the last.
template <class Value>
FEMPINN_PORTABLE Octet<Value> butterflies(const Octet<Value>& v) {
  return {v[1] + v[0], v[3] + v[2], v[5] + v[4], v[7] + v[6], v[1] - v[0], v[3] - v[2], v[5] - v[4], v[7] - v[6]};
}

template <class Value>
FEMPINN_PORTABLE Octet<Value> transposed_butterflies(const Octet<Value>& v) {
  return {v[0] - v[4], v[0] + v[4], v[1] - v[5], v[1] + v[5], v[2] - v[6], v[2] + v[6], v[3] - v[7], v[3] + v[7]};
}

/// An eighth of each value, in the other order of corners.
template <class Value>
FEMPINN_PORTABLE Octet<Value> reordered_eighths(const Octet<Value>& v) {
  constexpr float s = 0.125f;
  return {s * v[0], s * v[1], s * v[3], s * v[2], s * v[4], s * v[5], s * v[7], s * v[6]};
}

template <class Value>
FEMPINN_PORTABLE Octet<Value> to_modes(const Octet<Value>& corners) {
  return butterflies(butterflies(butterflies(reordered_eighths(corners))));
}

/// The transpose of to_modes: from what does work on the modes to what does work on the corners.
template <class Value>
FEMPINN_PORTABLE Octet<Value> to_corners(const Octet<Value>& modes) {
  return reordered_eighths(transposed_butterflies(transposed_butterflies(transposed_butterflies(modes))));
}

template <class T>
struct GaussPoint {
  Vec3<T> at;  ///< xi, eta and zeta.
  T weight;
};

template <class T>
struct Quadrature {
  GaussPoint<T> points[27];
  int count;
  T mean_square;    ///< The rule's mean of xi^2 over the cell: 1/3, or 0 for one point.
  T extrapolation;  ///< One over the unweighted mean of xi^2 at the points, or 0 for one point.

  explicit Quadrature(int order)
      : points{}, count(order * order * order), mean_square(order == 1 ? 0 : T(1) / 3), extrapolation(0) {
    constexpr double root_third = 0.57735026918962576451, root_three_fifths = 0.77459666924148337704;
    constexpr double abscissas[3][3] = {{0}, {-root_third, root_third}, {-root_three_fifths, 0, root_three_fifths}};
    constexpr double weights[3][3] = {{2}, {1, 1}, {5.0 / 9, 8.0 / 9, 5.0 / 9}};
    const double *x = abscissas[order - 1], *w = weights[order - 1];
    for (int n = 0; n < count; ++n) {
      const int i = n % order, j = n / order % order, k = n / order / order;
      points[n] = {{T(x[i]), T(x[j]), T(x[k])}, T(w[i] * w[j] * w[k])};
    }
    if (order > 1) extrapolation = T(order / (2 * x[0] * x[0]));
  }

  FEMPINN_PORTABLE const GaussPoint<T>* begin() const { return points; }
  FEMPINN_PORTABLE const GaussPoint<T>* end() const { return points + count; }
};

template <class T>
FEMPINN_PORTABLE Octet<T> monomials(const Vec3<T>& at) {
  return {T(1), at[0], at[1], at[0] * at[1], at[2], at[0] * at[2], at[1] * at[2], at[0] * at[1] * at[2]};
}

template <class Value, class T>
FEMPINN_PORTABLE Value interpolate(const Octet<Value>& m, const Vec3<T>& at) {
  const Value low = m[0] + at[0] * m[1] + at[1] * (m[2] + at[0] * m[3]);
  const Value high = m[4] + at[0] * m[5] + at[1] * (m[6] + at[0] * m[7]);
  return low + at[2] * high;
}

/// The transpose of `interpolate`, added to `m`.
template <class Value, class T>
FEMPINN_PORTABLE void add_value(Octet<Value>& m, const Vec3<T>& at, const Value& value) {
  const Octet<T> factors = monomials(at);
  FEMPINN_UNROLL
  for (int k = 0; k < 8; ++k) m[k] += factors[k] * value;
}

/// The derivatives along xi, eta and zeta.
template <class Real, class T>
FEMPINN_PORTABLE Triad<Real> natural_gradient(const Octet<Vec3<Real>>& m, const Vec3<T>& at) {
  const Vec3<Real> twist = m[3] + at[2] * m[7];
  return {m[1] + at[2] * m[5] + at[1] * twist, m[2] + at[2] * m[6] + at[0] * twist,
          m[4] + at[1] * m[6] + at[0] * (m[5] + at[1] * m[7])};
}

/// The transpose of natural_gradient, added to `m`.
template <class Real, class T>
FEMPINN_PORTABLE void add_gradient(Octet<Vec3<Real>>& m, const Vec3<T>& at, const Triad<Real>& flux) {
  const Vec3<Real> twist = at[1] * flux[0] + at[0] * flux[1], along_xi = at[0] * flux[2];
  m[1] += flux[0];
  m[2] += flux[1];
  m[3] += twist;
  m[4] += flux[2];
  m[5] = m[5] + along_xi + at[2] * flux[0];
  m[6] = m[6] + at[2] * flux[1] + at[1] * flux[2];
  m[7] = m[7] + at[2] * twist + at[1] * along_xi;
}

/// The map from natural coordinates at one point.
template <class Real>
struct Frame {
  Triad<Real> normals;  ///< The gradient of each natural coordinate, times the Jacobian.
  Real jacobian;
};

/// `tangents` are the derivatives of the position along the natural axes.
template <class Real>
FEMPINN_PORTABLE Frame<Real> frame_of(const Triad<Real>& tangents) {
  const Vec3<Real> first = cross(tangents[1], tangents[2]);
  return {{first, cross(tangents[2], tangents[0]), cross(tangents[0], tangents[1])}, dot(tangents[0], first)};
}

/// `shape` is the modes of the element's coordinates.
template <class Real, class T>
FEMPINN_PORTABLE Frame<Real> frame_at(const Octet<Vec3<Real>>& shape, const Vec3<T>& at) {
  return frame_of(natural_gradient(shape, at));
}

/// The integral of each mode's gradient over the element, in closed form (Flanagan and Belytschko's uniform strain).
template <class Real, class T>
FEMPINN_PORTABLE Octet<Vec3<Real>> gradient_integrals(const Octet<Vec3<Real>>& shape, T mean_square) {
  const Vec3<Real>&a = shape[1], &b = shape[2], &c = shape[4], &ab = shape[3], &bc = shape[6], &ca = shape[5];
  Octet<Vec3<Real>> integrals{};
  integrals[1] = T(8) * (cross(b, c) + mean_square * cross(ab, ca));
  integrals[2] = T(8) * (cross(c, a) + mean_square * cross(bc, ab));
  integrals[4] = T(8) * (cross(a, b) + mean_square * cross(ca, bc));
  integrals[3] = 8 * mean_square * (cross(b, bc) + cross(ca, a));
  integrals[6] = 8 * mean_square * (cross(c, ca) + cross(ab, b));
  integrals[5] = 8 * mean_square * (cross(a, ab) + cross(bc, c));
  return integrals;
}

}  // namespace fempinn::detail
