// Hyperelasticity on the tape, for a batch of samples, in float32 or float64. All of it is differentiable. Fields at
// the Gauss points are laid out as matrix_field.hpp says, and `young` is [B, E] or [1, E].
#pragma once

#include <fempinn/fem/body.hpp>
#include <fempinn/fem/material.hpp>

namespace fempinn::detail {

/// All that a material needs of F = I + grad u, at each Gauss point.
struct Deformation {
  Tensor strain;             ///< F F^T - I
  Tensor inverse_transpose;  ///< Of F.
  Tensor log_j;
};

class Solid {
 public:
  /// A point whose J is under this counts as inverted. It is given this J, so that what follows stays finite.
  static constexpr double least_volume = 1e-6;

  /// Refuses a body whose elements are not `full`.
  Solid(const Body& body, Material material);

  const Body& body() const { return body_; }
  /// [1, 3, 3, 1, 1], of the type of `like`.
  Tensor identity(const Tensor& like) const;

  /// From point_gradient(u).
  Deformation deformation(const Tensor& gradient) const;
  /// The strain energy, [B, 1, 1] in float64.
  Tensor energy(const Deformation& state, const Tensor& young) const;
  /// The energy's gradient with respect to u, [B, N, 3].
  Tensor internal_force(const Deformation& state, const Tensor& young) const;
  /// How the first Piola-Kirchhoff stress changes as grad u does, for a Young's modulus of one.
  Tensor stress_rate(const Deformation& state, const Tensor& gradient_rate) const;
  /// The tangent stiffness times v, [B, N, 3].
  Tensor tangent_product(const Deformation& state, const Tensor& young, const Tensor& v) const;
  /// [B, N, 6], from the Gauss points by `to_nodes`.
  Tensor cauchy_stress(const Deformation& state, const Tensor& young) const;
  /// These three are the members of StressFields. The mean stress is over the deformed element.
  Tensor corner_stress(const Deformation& state, const Tensor& young) const;
  Tensor element_stress(const Deformation& state, const Tensor& young) const;
  Tensor element_energy(const Deformation& state, const Tensor& young) const;

  /// The integral of young times a field [B, 1, 1, G, E] over the undeformed body, [B, 1, 1] in float64.
  Tensor integral(const Tensor& field, const Tensor& young) const;
  /// [B, 3, 3, G, E] to [B, 3, 3, 1, N]: extrapolated to the corners, and averaged over the elements at each node.
  Tensor to_nodes(const Tensor& field) const;

 private:
  struct Response;
  /// The Cauchy stress at the Gauss points, [B, 6, 1, G, E].
  Tensor point_stress(const Deformation& state, const Tensor& young) const;
  /// The strain energy density there for a Young's modulus of one, [B, 1, 1, G, E].
  Tensor point_energy(const Deformation& state) const;
  /// [..., G, E] to [..., E, 8]: from the Gauss points to the corners.
  Tensor extrapolated(const Tensor& field) const;
  HyperDual energy_density(const Invariants<HyperDual>& invariants, const Tensor& like) const;
  Response response(const Deformation& state, const Invariants<Folded>& rate = {}) const;

  Body body_;
  Material material_;
  Variable identity_;
  Variable lame_;           ///< [2, 1, 1, 1, E]: lambda and mu for a Young's modulus of one.
  Variable extrapolation_;  ///< [G, 8]
  Variable corners_;        ///< [8 E]: Mesh::elements.
};

}  // namespace fempinn::detail
