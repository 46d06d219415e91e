// The part of an element's displacement that its mean gradient H does not see. With F = I + H, a corner at X from the
// element's centre moves to F (X + h). A rotation leaves h as it is, and the linear element gives its energy.
//
// Values at the corners are [B, 3, 1, corners, E], so that a matrix field multiplies them. Only eight-node
// hexahedra have such a part, and it is zero in the other elements of a mixed mesh.
#pragma once

#include <memory>

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

class Hourglass {
 public:
  explicit Hourglass(const Body& body);

  /// F h: what is left of u at the corners once the element's mean motion is taken away.
  Tensor remainder(const Tensor& u, const Tensor& mean_gradient) const;
  /// The linear element's forces for a displacement h, at a Young's modulus of one and over the element's volume.
  Tensor force_density(const Tensor& h) const;
  /// Its stress at the Gauss points, [B, 3, 3, G, E].
  Tensor stress(const Tensor& h) const;
  /// The nodal forces [B, N, 3] of such a density.
  Tensor assemble(const Tensor& density, const Tensor& young) const;

 private:
  Tensor at_corners(const Tensor& nodal) const;

  Body body_;
  /// The same hexahedra, each with nodes of its own, so that the linear kernels assemble nothing.
  std::shared_ptr<const Mesh> detached_mesh_;
  Body detached_;
  Variable corners_;        ///< [corners E]: the node of the body that each detached node copies.
  Variable offsets_;        ///< [1, 3, 1, corners, E]: X.
  Variable interpolation_;  ///< [corners, G]
};

}  // namespace fempinn::detail
