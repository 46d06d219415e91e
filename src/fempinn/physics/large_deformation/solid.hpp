// Hyperelasticity on the tape, for a batch of samples, in float32 or float64. All of it is differentiable. Fields at
// the Gauss points are laid out as matrix_field.hpp says, and `young` is [B, E] or [1, E].
//
// Each kind of element has an energy, and is the linear element of that kind at small strain. `full` gives the law F at
// each Gauss point. `bbar` first scales that F to the element's mean J. An element with incompatible modes gives the
// law its mean F, scaled likewise, and adds the energy of hourglass.hpp. mean_volume.hpp says how other cells avoid
// locking, and docs/theory/large-deformation.md has the formulas.
#pragma once

#include <optional>

#include <fempinn/physics/large_deformation/element_subset.hpp>
#include <fempinn/physics/large_deformation/energy_laws.hpp>
#include <fempinn/physics/large_deformation/extrapolation.hpp>
#include <fempinn/physics/large_deformation/hourglass.hpp>
#include <fempinn/physics/large_deformation/mean_volume.hpp>
#include <fempinn/physics/material.hpp>

namespace fempinn::detail {

/// All that the elements need of a displacement. A field that is uniform in every element has 1 in the place of G, and
/// one that no element needs is empty.
struct Deformation {
  Tensor strain;                   ///< F F^T - I, for the F that the law is given.
  Tensor log_j;                    ///< ln J, for that F.
  Tensor inverse_transpose;        ///< inv(F)^T, for that F before it is scaled.
  Tensor volume_ratio;             ///< Each Gauss point's own J over the law's.
  Tensor point_inverse_transpose;  ///< inv(F)^T, for each Gauss point's own F.
  Tensor hourglass, hourglass_force;

  static constexpr std::array fields{&Deformation::strain,
                                     &Deformation::log_j,
                                     &Deformation::inverse_transpose,
                                     &Deformation::volume_ratio,
                                     &Deformation::point_inverse_transpose,
                                     &Deformation::hourglass,
                                     &Deformation::hourglass_force};
};

class Solid {
 public:
  /// A point whose J is under this counts as inverted. It is given this J, so that what follows stays finite.
  static constexpr double least_volume = 1e-6;

  /// With `laws`, whose moduli are known, those take the place of the material. `batch` is that of their fields.
  Solid(const Body& body, const Material& material, const ElementLaws& laws = {}, Index batch = 1);

  EnergyLaws& laws() { return laws_; }
  /// The energy is a difference of terms of about this size beside the modulus, whose rounding does not fall with the
  /// strain.
  double cancellation() const { return laws_.is_one_material() ? 0 : 1; }

  const Body& body() const { return body_; }
  /// [1, 3, 3, 1, 1], of the type of `like`.
  Tensor identity(const Tensor& like) const;

  /// `gradient` is point_gradient(u).
  Deformation deformation(const Tensor& u, const Tensor& gradient) const;
  /// The strain energy, [B, 1, 1] in float64.
  Tensor energy(const Deformation& state, const Tensor& young) const;
  /// The energy's gradient with respect to u, [B, N, 3].
  Tensor internal_force(const Deformation& state, const Tensor& young) const;
  /// The tangent stiffness times v, [B, N, 3].
  Tensor tangent_product(const Deformation& state, const Tensor& young, const Tensor& v) const;
  /// The energy's second derivative along a rate of F that need not be a gradient, [B, 1, 1] in float64. The hourglass
  /// modes are those of `unrotated`, a displacement of the undeformed body, whose point_gradient is `slopes`.
  Tensor curvature(const Deformation& state, const Tensor& young, const Tensor& gradient_rate, const Tensor& unrotated,
                   const Tensor& slopes) const;
  /// Twice the linear-elastic energy of the strain that v adds to the deformed body, [B, 1, 1] in float64. Unlike
  /// v . tangent_product(v), it does not fall as the body nears buckling.
  Tensor squared_strain_norm(const Deformation& state, const Tensor& young, const Tensor& v) const;

  /// [B, N, 6], from the Gauss points by `to_nodes`.
  Tensor cauchy_stress(const Deformation& state, const Tensor& young) const;
  /// These three are the members of StressFields. The mean stress is over the deformed element.
  Tensor corner_stress(const Deformation& state, const Tensor& young) const;
  Tensor element_stress(const Deformation& state, const Tensor& young) const;
  Tensor element_energy(const Deformation& state, const Tensor& young) const;

  /// The integral of young times a field [B, 1, 1, G or 1, E] over the undeformed body, [B, 1, 1] in float64.
  Tensor integral(const Tensor& field, const Tensor& young) const;
  /// [B, ..., G, E] to [B, ..., 1, N]: extrapolated to the corners, and averaged over the elements at each node.
  Tensor to_nodes(const Tensor& field) const { return extrapolation_.to_nodes(field); }

 private:
  struct Motion;
  struct Response;
  /// The Cauchy stress at the Gauss points, [B, 6, 1, G, E].
  Tensor point_stress(const Deformation& state, const Tensor& young) const;
  Motion motion(const Deformation& state, const Tensor& gradient_rate = {}, const Tensor& v = {}) const;
  Tensor lame(int which, const Tensor& like) const;
  EnergyLaws::Outputs law(const Motion& motion) const;
  Dual law_energy(const Motion& motion) const;
  Dual kirchhoff_stress(const Motion& motion) const;
  Dual stiffening(const Dual& energy, const Tensor& like) const;
  Dual volume_conjugate(const Dual& mean_stress, const Motion& motion) const;
  Response response(const Deformation& state, const Motion& motion) const;
  Tensor nodal_force(const Response& response, Folded Dual::*part, const Tensor& young) const;

  Body body_;
  EnergyLaws laws_;
  MeanVolume mean_volume_;
  ElementSubset mean_gradient_;  ///< The elements whose law is given their mean F.
  Extrapolation extrapolation_;
  std::optional<Hourglass> hourglass_;
  Variable identity_;
  Variable lame_;  ///< [2, 1, 1, 1, E]: lambda and mu for a Young's modulus of one.
};

}  // namespace fempinn::detail
