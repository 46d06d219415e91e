#pragma once

#include <memory>

#include <fempinn/case/case.hpp>
#include <fempinn/fem/body.hpp>
#include <fempinn/fem/lattice/lattice_map.hpp>

namespace fempinn {

/// The equations of a case as operations on a tape, for a loss of one's own: its elements, its linear or hyperelastic
/// law, and its supports and constraints. They are in the case's units, and differentiable in every tensor.
///
/// Displacements and forces are [B, N, 3], and a scalar's [B, N, 1]. `young` is [B, E] or [1, E], and takes the place
/// of Case::young. A scalar has the three components of its flux in the place of six stresses.
class Mechanics {
 public:
  /// It copies the case, and has to outlive Engine::bind. A reference solve takes time and memory to set up.
  Mechanics(Engine& engine, const Case& problem, bool has_reference_solve = true);
  ~Mechanics();

  /// The body that the operations of elasticity.hpp take.
  const Body& body() const;
  const LatticeMap& lattice(Located located) const;

  /// The displacement that has the free values of `u`, and satisfies the supports and the constraints.
  Tensor constrain(const Tensor& u, const Tensor& prescribed) const;
  /// The forces that act on the free degrees of freedom, and zeros at the others.
  Tensor reduce(const Tensor& forces) const;

  /// The gradient of the strain energy, which for a linear law is K u.
  Tensor internal_force(const Tensor& u, const Tensor& young) const;
  /// [B] in float64. It includes the energy of any films.
  Tensor strain_energy(const Tensor& u, const Tensor& young) const;
  /// [B, N, 6], averaged over the elements at each node. At large deformation it is the Cauchy stress.
  Tensor stress(const Tensor& u, const Tensor& young) const;
  /// [B, E, 6]: the mean over each element.
  Tensor element_stress(const Tensor& u, const Tensor& young) const;
  /// The nodal forces of a stress [B, E, 6] that is constant in each element of the undeformed body.
  Tensor stress_force(const Tensor& element_stress) const;

  /// These two serve a law of one's own. grad u at the G Gauss points is [B, 3, 3, G, E], and the integral of a field
  /// [B, G, E] over the undeformed body is [B].
  Tensor gradient(const Tensor& u) const;
  Tensor integral(const Tensor& field) const;

  /// inv(K0) f, where K0 is the linear stiffness with the `reference_young`. It is linear and symmetric. Where a factor
  /// would be too large it is good to about 1%.
  Tensor reference_solve(const Tensor& forces) const;
  /// [1, E]: each element's geometric mean over the case's samples.
  Tensor reference_young(Tape& tape, DType dtype) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
