#pragma once

#include <optional>

#include <fempinn/parametric/dense.hpp>
#include <fempinn/parametric/sampled/submesh.hpp>
#include <fempinn/physics/large_deformation/follower_pressure.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>

namespace fempinn::detail {

/// A submesh on a tape, for a batch of points, in the domain's units. Each element counts with a weight. Displacements
/// and forces are [B, nodes, 3]. Where the shape or Poisson's ratio varies, the batch is one point.
class Part {
 public:
  /// The domain is borrowed. Without `weights`, they are ones.
  Part(Engine& engine, const Domain& domain, std::vector<std::int32_t> elements, Index batch, DType dtype,
       const DenseVector& weights = {});
  Part(const Part&) = delete;

  const Submesh& submesh() const { return submesh_; }
  /// The moduli of the latest `load`.
  std::span<const double> young() const { return young_values_; }
  const Variable& weights() const { return weights_; }  ///< [B, E]

  /// Gives one place in the batch the values of a point, and returns false if they have no meaning. The engine must be
  /// bound. It allocates only on its first call.
  bool load(Index slot, PointScope& scope);

  /// Takes the modes [3 N, n] of the domain, which have to last until the engine binds.
  void set_modes(const DenseMatrix& modes);
  /// `expand` takes coordinates [B, n] to a displacement, and `project` takes forces to their work on each mode.
  Tensor expand(const Tensor& coordinates) const;
  Tensor project(const Tensor& forces) const;
  /// The modes whose numbers an int32 tensor gives, as displacements.
  Tensor modes(const Tensor& numbers) const;

  struct Forces {
    Tensor net;           ///< The internal forces, less those of the pressures that follow their faces.
    Tensor work;          ///< [B, 1]: the work of the internal forces on the displacement.
    Tensor least_volume;  ///< [B, 1]: J, at large deformation.
  };
  Forces forces(const Tensor& u) const;
  /// The stiffness of the linear body times v.
  Tensor linear_product(const Tensor& v) const;
  /// The symmetric part of the net forces' derivative at u, times v. The batch of v may be larger than a batch of one.
  Tensor tangent_product(const Tensor& u, const Tensor& v) const;
  /// [B, E, width, 6]
  Tensor corner_stress(const Tensor& u) const;
  /// Twice the strain energy of u, and the same of a small change of it, [B, 1, 1].
  Tensor squared_norm(const Tensor& u) const;
  Tensor squared_norm(const Tensor& u, const Tensor& change) const;

 private:
  BodyLaw scaled_law();
  Tensor weighted_young(Tape& tape) const;
  Tensor weighted_pressure(Tape& tape) const;
  Deformation deformation(const Tensor& u) const;

  const Domain& domain_;
  bool has_one_body_;
  Submesh submesh_;
  Mesh mesh_;
  std::vector<double> film_;
  Body body_;
  std::optional<Solid> solid_;
  FollowerPressure follower_;
  Variable young_, weights_, pressure_, pressed_elements_, modes_;
  std::vector<double> young_values_, pressure_values_;
};

}  // namespace fempinn::detail
