// The mechanics of every kind of element, for the host and for a GPU. Displacements, forces
// and nodal tensors are all in modes.
#pragma once

#include <type_traits>

#include <fempinn/fem/element_operations.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>

namespace fempinn::detail {

/// `T` is float or double. `Real` is T, or a SIMD pack of T that holds neighbouring elements.
template <class Real, class T>
class ElasticElement {
 public:
  using Vectors = Octet<Vec3<Real>>;
  using Tensors = Octet<Voigt<Real>>;

  /// `properties` points to the element's column of the table.
  FEMPINN_PORTABLE ElasticElement(const T* properties, const ElementForm& form, const Quadrature<T>& quadrature)
      : properties_{properties}, kind_(form.rule.kind), form_(form), quadrature_(quadrature) {
    shape_[0] = {};
    FEMPINN_UNROLL
    for (int k = 0; k < 21; ++k) shape_[1 + k / 3][k % 3] = properties_.shape(1 + k / 3, k % 3);
    if (form.elastic || kind_ >= ElementKind::incompatible) material_ = properties_.material();
  }

  /// K u. The stress of the element's own strain already does no work on the correction, so the plain B^T serves.
  FEMPINN_PORTABLE Vectors stiffness_product(const Vectors& u) const {
    const Correction correction = correction_of(u);
    Vectors force{};
    for (const auto& point : quadrature_) {
      const Frame<Real> frame = frame_at(shape_, point.at);
      add_force(force, point, frame, material_.stress(corrected(u, correction, point, frame)));
    }
    return force;
  }

  /// The integral of B^T sigma, for a nodal or a recovered field.
  FEMPINN_PORTABLE Vectors force(const Tensors& field) const {
    const Correction correction = correction_of(field);
    Vectors force{};
    for (const auto& point : quadrature_) {
      const Frame<Real> frame = frame_at(shape_, point.at);
      add_force(force, point, frame, corrected(field, correction, point, frame));
    }
    return force;
  }

  /// The transpose of `force`.
  FEMPINN_PORTABLE Tensors moments(const Vectors& u) const {
    const Correction correction = correction_of(u);
    Tensors moments{};
    for (const auto& point : quadrature_) {
      const Frame<Real> frame = frame_at(shape_, point.at);
      const Voigt<Real> value = hooke_if_elastic(corrected(u, correction, point, frame));
      const Real weight = recovers() ? Real{} + fit_weight() : point.weight * frame.jacobian;
      add_value(moments, stretch() * point.at, weight * value);
    }
    return moments;
  }

  /// The integral of B^T sigma for a constant field. It is the same for every kind of element, as the patch test asks.
  FEMPINN_PORTABLE Vectors force(const Voigt<Real>& field) const {
    const Voigt<Real> stress = hooke_if_elastic(field);
    Vectors force = gradient_integrals(shape_, quadrature_.mean_square);
    FEMPINN_UNROLL
    for (int mode = 1; mode < 7; ++mode) force[mode] = traction(stress, force[mode]);
    return force;
  }

  /// The transpose of `force` for a constant field.
  FEMPINN_PORTABLE Voigt<Real> integral(const Vectors& u) const {
    return hooke_if_elastic(symmetric_product(u, gradient_integrals(shape_, quadrature_.mean_square)));
  }

  /// Row i is the gradient of u_i.
  FEMPINN_PORTABLE Triad<Real> gradient(const Vectors& u, const GaussPoint<T>& point) const {
    const Frame<Real> frame = frame_at(shape_, point.at);
    const Triad<Real> natural = T(1) / frame.jacobian * natural_gradient(u, point.at);
    Triad<Real> rows;
    FEMPINN_UNROLL
    for (int i = 0; i < 3; ++i) {
      rows[i] = natural[0][i] * frame.normals[0] + natural[1][i] * frame.normals[1] + natural[2][i] * frame.normals[2];
    }
    return rows;
  }

  /// The transpose of `gradient`, added to `force`.
  FEMPINN_PORTABLE void add_point_force(Vectors& force, const GaussPoint<T>& point, const Triad<Real>& rows) const {
    const Frame<Real> frame = frame_at(shape_, point.at);
    Triad<Real> flux;
    FEMPINN_UNROLL
    for (int k = 0; k < 9; ++k) flux[k / 3][k % 3] = dot(rows[k % 3], frame.normals[k / 3]);
    add_gradient(force, point.at, T(1) / frame.jacobian * flux);
  }

 private:
  /// What turns the plain B into the element's own. On a strain it acts as that change does, and on a stress as its
  /// transpose: B-bar puts the mean in place of the trace, and incompatible modes relax to carry no force. An
  /// enhanced element has those modes, and projects the trace on the constant and on their own dilatations, xi_k / J.
  struct Correction {
    Real mean_trace;
    Vec3<Real> trace_slopes;
    Triad<Real> amplitudes;
  };

  FEMPINN_PORTABLE Voigt<Real> hooke_if_elastic(const Voigt<Real>& value) const {
    if (form_.elastic) return material_.stress(value);
    return value;
  }

  // Modes are orthogonal over the points, so extrapolation (a least-squares fit) is a sum like the integral, with
  // equal weights and stretched coordinates.
  FEMPINN_PORTABLE bool recovers() const { return is_extrapolated(form_.field); }
  FEMPINN_PORTABLE T stretch() const { return recovers() ? quadrature_.extrapolation : T(1); }
  FEMPINN_PORTABLE T fit_weight() const { return T(8) / T(quadrature_.count); }

  /// The strain of a displacement, by the plain B.
  FEMPINN_PORTABLE Voigt<Real> value_at(const Vectors& u, const GaussPoint<T>& point, const Frame<Real>& frame) const {
    return T(1) / frame.jacobian * symmetric_product(natural_gradient(u, point.at), frame.normals);
  }

  /// The stress of a nodal or a recovered field.
  FEMPINN_PORTABLE Voigt<Real> value_at(const Tensors& field, const GaussPoint<T>& point,
                                        const Frame<Real>& frame) const {
    const Voigt<Real> stress = hooke_if_elastic(interpolate(field, stretch() * point.at));
    if (recovers()) return fit_weight() / (point.weight * frame.jacobian) * stress;
    return stress;
  }

  FEMPINN_PORTABLE void add_force(Vectors& force, const GaussPoint<T>& point, const Frame<Real>& frame,
                                  const Voigt<Real>& stress) const {
    const Voigt<Real> weighted = point.weight * stress;
    const Triad<Real>& normals = frame.normals;
    add_gradient(force, point.at,
                 {traction(weighted, normals[0]), traction(weighted, normals[1]), traction(weighted, normals[2])});
  }

  /// Taylor's form of the incompatible modes uses these at every point.
  FEMPINN_PORTABLE Triad<Real> centre_normals() const {
    return {cross(shape_[2], shape_[4]), cross(shape_[4], shape_[1]), cross(shape_[1], shape_[2])};
  }

  template <class Modes>
  FEMPINN_PORTABLE Correction correction_of(const Modes& modes) const {
    Correction correction{};
    if (kind_ == ElementKind::full) return correction;

    Real volume{};
    SmallVector<Voigt<Real>, 3> first_moments{};
    Triad<Real> gram{};
    for (const auto& point : quadrature_) {
      const Frame<Real> frame = frame_at(shape_, point.at);
      const Voigt<Real> value = point.weight * value_at(modes, point, frame);
      volume += point.weight * frame.jacobian;
      correction.mean_trace += frame.jacobian * trace(value);
      FEMPINN_UNROLL
      for (int k = 0; k < 3; ++k) first_moments[k] += point.at[k] * value;
      if (kind_ < ElementKind::enhanced) continue;
      const Real density = point.weight / frame.jacobian;
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) gram[k / 3][k % 3] += point.at[k / 3] * point.at[k % 3] * density;
    }
    correction.mean_trace /= volume;
    if (kind_ == ElementKind::bbar) return correction;

    if (kind_ >= ElementKind::enhanced) {
      const Frame<Real> inverse = frame_of(gram);
      const Vec3<Real> moments{trace(first_moments[0]), trace(first_moments[1]), trace(first_moments[2])};
      Real scale = T(1) / inverse.jacobian;
      if (kind_ == ElementKind::listed) scale *= properties_[property_row::has_modes];
      FEMPINN_UNROLL
      for (int k = 0; k < 3; ++k) correction.trace_slopes[k] = scale * dot(inverse.normals[k], moments);
    }
    const Triad<Real> centre = centre_normals();
    Triad<Real> force;
    FEMPINN_UNROLL
    for (int k = 0; k < 3; ++k) {
      force[k] = traction(is_displacement<Modes> ? material_.stress(first_moments[k]) : first_moments[k], centre[k]);
    }
    FEMPINN_UNROLL
    for (int i = 0; i < 9; ++i) {
      FEMPINN_UNROLL
      for (int j = 0; j < 9; ++j) {
        const int entry = tensor_place(i, j);
        correction.amplitudes[i / 3][i % 3] -= properties_[property_row::compliance + entry] * force[j / 3][j % 3];
      }
    }
    return correction;
  }

  template <class Modes>
  FEMPINN_PORTABLE Voigt<Real> corrected(const Modes& modes, const Correction& correction, const GaussPoint<T>& point,
                                         const Frame<Real>& frame) const {
    Voigt<Real> value = value_at(modes, point, frame);
    if (kind_ == ElementKind::bbar || kind_ >= ElementKind::enhanced) {
      Real projected = correction.mean_trace;
      if (kind_ != ElementKind::bbar) {
        const Vec3<Real>& slopes = correction.trace_slopes;
        projected += (point.at[0] * slopes[0] + point.at[1] * slopes[1] + point.at[2] * slopes[2]) / frame.jacobian;
      }
      Real shift = T(1) / 3 * (projected - trace(value));
      if (kind_ == ElementKind::listed) shift *= properties_[property_row::projects];
      FEMPINN_UNROLL
      for (int k = 0; k < 3; ++k) value[k] += shift;
    }
    if (kind_ >= ElementKind::incompatible) {
      const Triad<Real>& amplitudes = correction.amplitudes;
      const Triad<Real> slopes{point.at[0] * amplitudes[0], point.at[1] * amplitudes[1], point.at[2] * amplitudes[2]};
      const Voigt<Real> strain = T(1) / frame.jacobian * symmetric_product(slopes, centre_normals());
      value += is_displacement<Modes> ? strain : material_.stress(strain);
    }
    return value;
  }

  template <class Modes>
  static constexpr bool is_displacement = std::is_same_v<Modes, Vectors>;

  ElementProperties<Real, T> properties_;
  ElementKind kind_;
  ElementForm form_;
  const Quadrature<T>& quadrature_;
  Vectors shape_;
  Isotropic<Real> material_{};
};

}  // namespace fempinn::detail
