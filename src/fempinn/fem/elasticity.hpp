// Small-strain elasticity on the tape, for a batch of samples, in float32 or float64. All of it is differentiable in
// every tensor.
//
// Displacements and forces are [B, N, 3]. Stresses and strains are ordered xx, yy, zz, xy, yz, xz, with engineering
// shear strains. `weight` and `young` are [B, E] or [1, E], and 1 if left out. C is the elasticity for a Young's
// modulus of one, and B is the element's own strain matrix: B-bar, or with the incompatible modes condensed out.
#pragma once

#include <fempinn/fem/body.hpp>

namespace fempinn {

/// The integral of weight B^T sigma, for a stress [B, N, 6] interpolated from the nodes.
Tensor internal_force(const Body& body, const Tensor& nodal_stress, const Tensor& weight = {});
/// The adjoint of internal_force: the integral of weight N^T B u, [B, N, 6].
Tensor strain_moments(const Body& body, const Tensor& u, const Tensor& weight = {});

/// The integral of weight B^T sigma, for a stress [B, E, 6] that is constant in each element.
Tensor element_stress_force(const Body& body, const Tensor& element_stress, const Tensor& weight = {});
/// The mean of B u over each element, [B, E, 6].
Tensor element_strain(const Body& body, const Tensor& u);
/// The mean of young C B u over each element, [B, E, 6].
Tensor element_stress(const Body& body, const Tensor& u, const Tensor& young = {});

/// K u, the integral of young B^T C B u. It includes any films. Supports are the caller's to apply.
Tensor stiffness_product(const Body& body, const Tensor& u, const Tensor& young = {});
/// u . K_e v for each element at a Young's modulus of one, [B, E]. For v = u it is twice the strain energy.
Tensor element_energy(const Body& body, const Tensor& u, const Tensor& v);

/// young C B u, extrapolated from the Gauss points and averaged over the elements at each node, [B, N, 6].
Tensor recovered_stress(const Body& body, const Tensor& u, const Tensor& young = {});
/// The same before it is averaged: each element's own values at its nodes, [B, E, W, 6], where the
/// largest cell has W.
Tensor corner_stress(const Body& body, const Tensor& u, const Tensor& young = {});
/// grad u of the nodes' own field at the G Gauss points, [B, 3, 3, G, E]: entry (i, j) is the slope of u_i along j.
Tensor point_gradient(const Body& body, const Tensor& u);
/// The integral of weight P : grad v for each nodal v, where the stress P [B, 3, 3, G, E] need not be symmetric.
Tensor point_stress_force(const Body& body, const Tensor& stress, const Tensor& weight = {});

/// [..., 6] -> [...]
Tensor von_mises(const Tensor& stress);

}  // namespace fempinn
