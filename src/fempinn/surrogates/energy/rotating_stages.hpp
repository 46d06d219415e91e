#pragma once

#include <fempinn/physics/large_deformation/follower_pressure.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>
#include <fempinn/surrogates/energy/stages.hpp>

namespace fempinn::detail {

/// The stages at large deformation. Each turns the residual back by the rotation that the body has so far, takes the
/// linear stages' direction for it, and turns that forward again as a finite rotation.
class RotatingStages {
 public:
  /// All are borrowed.
  RotatingStages(const ModelContext& context, const ReferenceBody& reference, const Stages& linear, const Solid& solid,
                 const FollowerPressure& follower);
  /// No stage inverts an element. A sample stays at its start if the prescribed displacements alone do.
  Estimate operator()(const Loading& loading, Networks networks = Networks::on) const;

 private:
  struct Pose;
  Pose pose_of(const Tensor& u, const Loading& loading) const;
  Tensor applied_at(const Tensor& u, const Loading& loading) const;
  Tensor forces_of(const Tensor& gradient) const;
  Tensor length_of(const Tensor& direction, const Tensor& slopes, const Pose& pose, const Tensor& young) const;
  Tensor safe_share(const Tensor& gradient, const Tensor& change) const;

  const ReferenceBody& reference_;
  const Stages& linear_;
  const Solid& solid_;
  const FollowerPressure& follower_;
  int count_;
  ReferenceSolve inverse_laplacian_;
};

}  // namespace fempinn::detail
