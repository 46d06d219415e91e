// With F = R U, a small displacement d of the unrotated body, whose gradient is a strain e plus a spin w, stands for
//
//     F + dF = R exp(w) (U + e),
//
// and the displacement that best fits dF is one solve with the vector Laplacian. The residual goes back by the
// transpose of that map, so it does the same work on d as the true residual does on the true displacement.
#include <fempinn/surrogates/energy/rotating_stages.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/physics/large_deformation/matrix_field.hpp>

namespace fempinn::detail {
namespace {

/// The most that one stage may turn or stretch any point.
constexpr double largest_stage_gradient = 2;
/// Near buckling the tangent is no guide, so a step is at most this many times the linear one.
constexpr double most_softening = 2;
/// The share of its volume that a point keeps through one stage.
constexpr double least_kept_volume = 0.2;
/// A sample with a point flatter than this has stresses that float32 cannot work with.
constexpr double flat_volume = 1e-3;

/// [B, 3 or 1, 3 or 1, G, E] to [B, 1, 1].
Tensor largest_of_sample(const Tensor& field) { return reshape(max(field, {1, 2, 3, 4}), {-1, 1, 1}); }
/// [B, 1, 1] to [B, 1, 1, 1, 1].
Tensor at_all_points(const Tensor& value) { return reshape(value, {-1, 1, 1, 1, 1}); }

ReferenceOptions laplacian_options(const ModelContext& context) {
  ReferenceOptions options = reference_options(context);
  options.laplacian = true;
  return options;
}

}  // namespace

struct RotatingStages::Pose {
  Tensor gradient, rotation, stretch;
  Deformation deformation;  ///< Empty for the undeformed body.
  Tensor residual;          ///< The residual, turned back to the unrotated body.
};

RotatingStages::RotatingStages(const ModelContext& context, const ReferenceBody& reference, const Stages& linear,
                               const Solid& solid, const FollowerPressure& follower)
    : reference_(reference),
      linear_(linear),
      solid_(solid),
      follower_(follower),
      count_(*context.model.settings.stages),
      inverse_laplacian_(reference.body(), context.problem.fixed, laplacian_options(context)) {
  context.engine.defer([this] { inverse_laplacian_.factorise(reference_.young()); });
}

Tensor RotatingStages::applied_at(const Tensor& u, const Loading& loading) const {
  return follower_ ? loading.forces + follower_.forces(loading.pressure, u) : loading.forces;
}

/// The forces under which the Laplacian's displacement has the gradient nearest to this one.
Tensor RotatingStages::forces_of(const Tensor& gradient) const {
  return point_stress_force(reference_.body(), gradient, inverse_laplacian_.young(gradient.tape(), gradient.dtype()));
}

RotatingStages::Pose RotatingStages::pose_of(const Tensor& u, const Loading& loading) const {
  using namespace matrix;
  const NoGradient constant(u.tape());
  const Tensor free = inverse_laplacian_.dofs().free(u.tape(), u.dtype()), identity = solid_.identity(u);
  const Tensor gradient = point_gradient(reference_.body(), u), f = identity + gradient;
  const Tensor rotation = rotation_of(f, identity), stretch = product(transposed(rotation), f);
  const Deformation deformation = solid_.deformation(u, gradient);

  const Tensor is_sound = less(largest_of_sample(-deformation.log_j), -std::log(flat_volume));
  const Tensor residual = is_sound * (applied_at(u, loading) - solid_.internal_force(deformation, loading.young));
  const Tensor stress =
      product(transposed(rotation), point_gradient(reference_.body(), inverse_laplacian_(free * residual)));
  return {gradient, rotation, stretch, deformation,
          free * forces_of(symmetric_part(stress) + skew_part(product(stress, transposed(stretch))))};
}

/// The multiple of a direction at which the energy is least, by the tangent stiffness: [B, 1, 1]. Training sees only
/// the linear stiffness in it, which is enough to tell it that the direction's own length does not matter.
Tensor RotatingStages::length_of(const Tensor& direction, const Tensor& slopes, const Pose& pose,
                                 const Tensor& young) const {
  using namespace matrix;
  const Tensor curvature = sample_dot(direction, stiffness_product(reference_.body(), direction, young));
  const Tensor linear = quotient(sample_dot(pose.residual, direction), curvature);
  Operand softening = 1;
  if (pose.deformation.strain) {
    const Tensor rate = product(pose.rotation, product(skew_part(slopes), pose.stretch) + symmetric_part(slopes));
    const Tensor tangent = solid_.curvature(pose.deformation, young, rate, direction, slopes);
    softening = curvature / maximum(cast(tangent, young.dtype()), curvature / most_softening + 1e-30);
  }
  const Tensor reach = abs(linear) * largest_of_sample(abs(slopes));
  return linear * detach(minimum(softening, largest_stage_gradient / (reach + 1e-30)));
}

/// The largest of a few shares of `change` that flattens no point, or else none: [B, 1, 1].
Tensor RotatingStages::safe_share(const Tensor& gradient, const Tensor& change) const {
  const NoGradient constant(gradient.tape());
  const Tensor least = least_kept_volume * (1 + matrix::volume_change(gradient)) - 1;
  Operand chosen = 0;
  for (const double share : {0.1, 0.4, 1.0}) {
    const Tensor shortfall = largest_of_sample(least - matrix::volume_change(gradient + share * change));
    chosen = where(less(shortfall, 0), share, chosen);
  }
  return chosen.tensor();
}

Estimate RotatingStages::operator()(const Loading& loading, Networks networks) const {
  using namespace matrix;
  Tape& tape = loading.young.tape();
  const Label label(tape, "mechanics");
  const DType dtype = loading.young.dtype();
  const Body& body = reference_.body();
  const ReferenceSolve& inverse_k0 = reference_.solve();
  const Tensor free = inverse_k0.dofs().free(tape, dtype), undeformed = tape.constant(0, dtype, loading.forces.shape());
  const Tensor forces = free * applied_at(undeformed, loading);
  const Stages::Step step = linear_.step(loading.young, networks);

  Estimate estimate{undeformed, {}, tape.constant(0, DType::float64)};
  Tensor& u = estimate.displacement;
  const Tensor identity = solid_.identity(u);
  Pose pose{0 * identity, identity, identity, {}, forces};
  Tensor unit;
  if (loading.prescribed) {
    const auto k0 = [&](const Tensor& x) { return stiffness_product(body, x, inverse_k0.young(tape, dtype)); };
    u = loading.prescribed - inverse_k0(k0(loading.prescribed));
    unit = sample_dot(u, k0(u)) + sample_dot(forces, inverse_k0(forces));
    pose = pose_of(u, loading);
  }

  for (int stage = 0; stage < count_; ++stage) {
    const Tensor response = inverse_k0(pose.residual);
    if (!unit) unit = sample_dot(pose.residual, response);
    const Tensor direction = step.direction(pose.residual, response);
    const Tensor slopes = point_gradient(body, direction);
    const Tensor length = length_of(direction, slopes, pose, loading.young);

    const Tensor strain = at_all_points(length) * symmetric_part(slopes);
    const Tensor turn = turn_by(at_all_points(length) * skew_part(slopes));
    const Tensor change =
        inverse_laplacian_(forces_of(product(pose.rotation, strain + product(turn, pose.stretch + strain))));
    const Tensor share = safe_share(pose.gradient, point_gradient(body, change));
    u = detach(u) + share * change;
    pose = pose_of(u, loading);

    // The new residual, turned back, is the energy's gradient with respect to this stage's d.
    const Tensor slope = -sample_dot(pose.residual, share * length * direction);
    estimate.weighted_energy = estimate.weighted_energy + step.weighted(slope, pose.residual, unit);
  }
  Tensor work = sample_dot(free * loading.forces, u);
  if (follower_) work = work + follower_.work(loading.pressure, undeformed, u);
  const Tensor potential = solid_.energy(pose.deformation, loading.young) - cast(work, DType::float64);
  estimate.energy = quotient(potential, cast(unit, DType::float64));
  estimate.residual = step.size_of(pose.residual, unit);
  return estimate;
}

}  // namespace fempinn::detail
