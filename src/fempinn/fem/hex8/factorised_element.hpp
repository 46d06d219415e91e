// The `full` element with two Gauss points an axis, by sum factorisation. It is ElasticElement's arithmetic in about
// half the operations: a derivative along one natural axis is the same at both points of a line along that axis, and
// interpolation to the points goes one axis at a time.
#pragma once

#include <numbers>

#include <fempinn/fem/element_operations.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>

namespace fempinn::detail {

/// `Real` is T, or a SIMD pack of T. Fields are by corner, and every result is multiplied by `weight`.
template <class Real, class T>
class FactorisedElement {
 public:
  using Vectors = Octet<Vec3<Real>>;
  using Tensors = Octet<Voigt<Real>>;

  FEMPINN_PORTABLE FactorisedElement(const ElementProperties<Real, T>& properties, const Real& weight)
      : properties_(properties), weight_(weight) {
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) {
      FEMPINN_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const int along = 1 << axis, first = axis == 0 ? 2 : 1, second = 7 - along - first;
        const auto mode = [&](int bits) { return properties.shape(along | bits, i); };
        FEMPINN_UNROLL
        for (int line = 0; line < 4; ++line) {
          const T s = line % 2 == 0 ? -abscissa : abscissa, t = line < 2 ? -abscissa : abscissa;
          tangents_[axis][line][i] = mode(0) + t * mode(second) + s * (mode(first) + t * mode(7));
        }
      }
    }
  }

  FEMPINN_PORTABLE Vectors stiffness_product(const Vectors& u) const {
    const Isotropic<Real> material = properties_.material().times(slope_scale * slope_scale * weight_);
    const Lines slopes = slopes_of(u);
    Lines flux = zeros();
    FEMPINN_UNROLL
    for (int point = 0; point < 8; ++point) {
      const Frame<Real> frame = frame_of(at(tangents_, point));
      const Voigt<Real> strain = symmetric_product(at(slopes, point), frame.normals);
      add_flux(flux, point, frame, material.times(T(1) / frame.jacobian).stress(strain));
    }
    return forces_of(flux);
  }

  /// The integral of B^T sigma, for a nodal stress.
  FEMPINN_PORTABLE Vectors force(const Tensors& field) const {
    const Tensors stress = blended(field);
    const Real scale = slope_scale * value_scale * weight_;
    Lines flux = zeros();
    FEMPINN_UNROLL
    for (int point = 0; point < 8; ++point) {
      add_flux(flux, point, frame_of(at(tangents_, point)), scale * stress[lexicographic(point)]);
    }
    return forces_of(flux);
  }

  /// The transpose of `force`.
  FEMPINN_PORTABLE Tensors moments(const Vectors& u) const {
    const Lines slopes = slopes_of(u);
    const Real scale = slope_scale * value_scale * weight_;
    Tensors strain;
    FEMPINN_UNROLL
    for (int point = 0; point < 8; ++point) {
      strain[lexicographic(point)] =
          scale * symmetric_product(at(slopes, point), frame_of(at(tangents_, point)).normals);
    }
    return blended(strain);
  }

 private:
  /// By natural axis, a vector for each of the four lines of points along it. Lines and points are lexicographic.
  using Lines = SmallVector<SmallVector<Vec3<Real>, 4>, 3>;

  static constexpr T abscissa = T(std::numbers::inv_sqrt3);
  /// A point's value is `near` times that at the nearer end of its line, plus `near * far` times that at the other.
  /// The powers of `near` are left out until the end, so each step costs one multiply-add.
  static constexpr double near = (1 + std::numbers::inv_sqrt3) / 2;
  static constexpr T far = T(2 - std::numbers::sqrt3);
  static constexpr T slope_scale = T(near * near / 2), value_scale = T(near * near * near);

  FEMPINN_PORTABLE static int line_through(int point, int axis) {
    return axis == 0 ? point >> 1 : axis == 1 ? (point & 1) | (point >> 1 & 2) : point & 3;
  }

  /// The corner at one end of a line, numbered as in Abaqus.
  FEMPINN_PORTABLE static int corner_at(int axis, int line, int side) {
    const int below = (1 << axis) - 1;
    return lexicographic((line & below) | side << axis | (line & ~below) << 1);
  }

  FEMPINN_PORTABLE static Triad<Real> at(const Lines& lines, int point) {
    return {lines[0][line_through(point, 0)], lines[1][line_through(point, 1)], lines[2][line_through(point, 2)]};
  }

  /// It stores vector by vector: a block this large would be cleared by a string instruction that is slow to start.
  FEMPINN_PORTABLE static Lines zeros() {
    Lines lines;
    FEMPINN_UNROLL
    for (int k = 0; k < 12; ++k) lines[k / 4][k % 4] = {Real{}, Real{}, Real{}};
    return lines;
  }

  /// Interpolates from the corners of a square to its Gauss points. It is its own transpose.
  FEMPINN_PORTABLE static SmallVector<Real, 4> blended(const Real& a, const Real& b, const Real& c, const Real& d) {
    const Real e = a + far * b, f = b + far * a, g = c + far * d, h = d + far * c;
    return {e + far * g, f + far * h, g + far * e, h + far * f};
  }

  /// The same for the cube. Each point takes the place of its nearest corner.
  FEMPINN_PORTABLE static Tensors blended(const Tensors& v) {
    Tensors result;
    FEMPINN_UNROLL
    for (int i = 0; i < 6; ++i) {
      const auto low = blended(v[0][i], v[1][i], v[3][i], v[2][i]), high = blended(v[4][i], v[5][i], v[7][i], v[6][i]);
      FEMPINN_UNROLL
      for (int k = 0; k < 4; ++k) {
        result[lexicographic(k)][i] = low[k] + far * high[k];
        result[lexicographic(k) + 4][i] = high[k] + far * low[k];
      }
    }
    return result;
  }

  /// The derivatives along the natural axes, over slope_scale.
  FEMPINN_PORTABLE static Lines slopes_of(const Vectors& u) {
    Lines slopes;
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) {
      FEMPINN_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        SmallVector<Real, 4> rise;
        FEMPINN_UNROLL
        for (int line = 0; line < 4; ++line)
          rise[line] = u[corner_at(axis, line, 1)][i] - u[corner_at(axis, line, 0)][i];
        rise = blended(rise[0], rise[1], rise[2], rise[3]);
        FEMPINN_UNROLL
        for (int line = 0; line < 4; ++line) slopes[axis][line][i] = rise[line];
      }
    }
    return slopes;
  }

  /// The transpose of `slopes_of`.
  FEMPINN_PORTABLE static Vectors forces_of(const Lines& flux) {
    Vectors force;
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) {
      FEMPINN_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const auto pull = blended(flux[axis][0][i], flux[axis][1][i], flux[axis][2][i], flux[axis][3][i]);
        FEMPINN_UNROLL
        for (int line = 0; line < 4; ++line) {
          Real &low = force[corner_at(axis, line, 0)][i], &high = force[corner_at(axis, line, 1)][i];
          low = axis == 0 ? -pull[line] : low - pull[line];
          high = axis == 0 ? pull[line] : high + pull[line];
        }
      }
    }
    return force;
  }

  FEMPINN_PORTABLE static void add_flux(Lines& flux, int point, const Frame<Real>& frame, const Voigt<Real>& stress) {
    FEMPINN_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      add_traction(flux[axis][line_through(point, axis)], stress, frame.normals[axis]);
  }

  ElementProperties<Real, T> properties_;
  Real weight_;
  Lines tangents_;
};

}  // namespace fempinn::detail
