#include <fempinn/surrogates/energy/stages.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/linalg/chebyshev.hpp>

namespace fempinn::detail {
namespace {

/// A squared relative error under this is rounding, and no sample is weighted up for having it.
constexpr double rounding = 1e-10;

std::vector<float> support_shares(const Case& problem) {
  std::vector<float> shares(problem.mesh.element_count());
  for (Index element = 0; element < problem.mesh.element_count(); ++element) {
    const auto nodes = problem.mesh.nodes_of(element);
    for (std::size_t k = 0; k < 3 * nodes.size(); ++k) {
      if (problem.fixed[3 * Index{nodes[k / 3]} + k % 3] != 0)
        shares[element] += 2.0F / static_cast<float>(3 * nodes.size());
    }
  }
  return shares;
}

}  // namespace

Tensor quotient(const Tensor& a, const Tensor& b) {
  const Tensor positive = less(1e-30, b);
  return positive * a / where(positive, b, 1);
}

Stages::Stages(const ModelContext& context, const ReferenceBody& reference)
    : reference_(reference),
      count_(*context.model.settings.stages),
      corrector_(context.model.settings.network == NetworkKind::custom
                     ? nullptr
                     : std::make_unique<Corrector>(context, reference.scaled().mesh())),
      diagonal_(reference.body(), reference.young(), context.model.settings.precision),
      support_(context.engine.variable("supported elements", Role::mesh, {1, context.problem.mesh.element_count()},
                                       context.model.settings.precision)) {
  support_.write(support_shares(context.problem));
  if (!corrector_) own_network_.emplace(context, reference.scaled().mesh(), own_features, 3);
}

/// Mechanics gives the direction that reaches far, and the network corrects the error that it leaves nearby.
Stages::Step Stages::own_step(const Tensor& young, const Tensor& pattern, const Tensor& inverse_diagonal,
                              Networks networks) const {
  const ReferenceSolve& inverse_k0 = reference_.solve();
  const Tensor free = inverse_k0.dofs().free(young.tape(), young.dtype());
  const Tensor compliance = square(inverse_k0.young(young.tape(), young.dtype())) / young;
  const Tensor moduli = diagonal_.average(unsqueeze(pattern, 2));
  const Tensor held = broadcast_to(1 - mean(free, 2, Keep::axes), moduli.shape());
  const auto direction = [=, this, &inverse_k0](const Tensor& residual, const Tensor& response) {
    const Body& body = reference_.body();
    const Tensor far = inverse_k0(stiffness_product(body, response, compliance));
    if (networks == Networks::off) return far;
    const Tensor reaction = inverse_k0.dofs().reduce(stiffness_product(body, far, young));
    const Tensor length = quotient(sample_dot(residual, far), sample_dot(reaction, far));
    const Tensor jacobi = inverse_diagonal * (residual - length * reaction);
    const Tensor size = detach(sqrt(mean(square(jacobi), {1, 2}, Keep::axes)));
    const Tensor near = (*own_network_)(concatenate({quotient(jacobi, size), moduli, held}, 2));
    return length * far + inverse_k0.dofs().follow(free * size * near);
  };
  return {direction, inverse_diagonal};
}

Stages::Step Stages::step(const Tensor& young, Networks networks) const {
  Tape& tape = young.tape();
  const DType dtype = young.dtype();
  const Body& body = reference_.body();
  const ReferenceSolve& inverse_k0 = reference_.solve();
  const Tensor free = inverse_k0.dofs().free(tape, dtype);
  const Tensor young0 = inverse_k0.young(tape, dtype);
  const Tensor ratio = young / young0;
  const Tensor inverse_diagonal = quotient(free, diagonal_(ratio));

  // The network sees the pattern of the moduli and not their level, so that a stiffer material is no new problem.
  const Tensor pattern = log(ratio) - mean(log(ratio), 1, Keep::axes);
  if (own_network_) return own_step(young, pattern, inverse_diagonal, networks);
  const Tensor support = broadcast_to(tape.read(support_), pattern.shape());
  const auto material = std::make_shared<const Corrector::Conditioning>(
      corrector_->material(concatenate({unsqueeze(pattern, 2), unsqueeze(support, 2)}, 2)));
  const Tensor relaxations = diagonal_.average(material->relaxations);
  const Tensor compliance = young0 / ratio;
  const Tensor corrected_compliance = networks == Networks::on ? compliance * (1 + material->compliance) : compliance;

  // The displacement that best fits a stress which balances the residual, as corrected by the network.
  const auto direction = [=, this, &body, &inverse_k0](const Tensor& residual, const Tensor& response) {
    const Tensor balanced = stiffness_product(body, response, corrected_compliance);
    if (networks == Networks::off) return inverse_k0(balanced);
    const Tensor correction = (*corrector_)(element_stress(body, response), *material);
    Tensor d = inverse_k0(balanced + element_stress_force(body, correction, compliance));
    for (int sweep = 0; sweep < Corrector::sweeps; ++sweep) {
      const Tensor internal = stiffness_product(body, d, young);
      const DofMap& dofs = inverse_k0.dofs();
      d = d + dofs.follow(slice(relaxations, 2, sweep, sweep + 1) * inverse_diagonal *
                          (residual - (dofs.is_plain() ? internal : dofs.reduce(internal))));
    }
    return d;
  };
  return {direction, inverse_diagonal};
}

Tensor Stages::Step::weighted(const Tensor& slope, const Tensor& residual, const Tensor& unit) const {
  return cast(quotient(slope, sample_dot(residual, inverse_diagonal * residual) + rounding * unit), DType::float64);
}

Tensor Stages::Step::size_of(const Tensor& residual, const Tensor& unit) const {
  return cast(sqrt(quotient(sample_dot(residual, inverse_diagonal * residual), unit)), DType::float64);
}

Estimate Stages::operator()(const Loading& loading, Networks networks) const {
  Tape& tape = loading.young.tape();
  const Label label(tape, "mechanics");
  const DType dtype = loading.young.dtype();
  const ReferenceSolve& inverse_k0 = reference_.solve();
  const DofMap& dofs = inverse_k0.dofs();
  const auto k = [&](const Tensor& u) { return stiffness_product(reference_.body(), u, loading.young); };
  const auto k0 = [&](const Tensor& u) {
    return stiffness_product(reference_.body(), u, inverse_k0.young(tape, dtype));
  };
  const Step shared = step(loading.young, networks);

  const Tensor zero = tape.constant(0, DType::float64);
  Estimate estimate{tape.constant(0, dtype, loading.forces.shape()), zero, zero};
  Tensor& u = estimate.displacement;
  Tensor residual = dofs.reduce(loading.forces);
  Tensor unit;
  if (loading.prescribed) {
    u = dofs.follow(loading.prescribed);
    u = u - inverse_k0(k0(u));
    const Tensor internal = k(u);
    estimate.energy = cast(sample_dot(u, 0.5 * internal - residual), DType::float64);
    unit = sample_dot(u, k0(u)) + sample_dot(residual, inverse_k0(residual));
    residual = residual - dofs.reduce(internal);
  }

  for (int stage = 0; stage < count_; ++stage) {
    const Tensor response = inverse_k0(residual);
    if (!unit) unit = sample_dot(residual, response);
    const Tensor d = shared.direction(residual, response);

    // The energy is least along d at this length, so it does not change with it to first order. And each stage learns
    // from its own result alone, which trains better than a gradient through the later ones, and costs less.
    const Tensor reaction = dofs.reduce(k(d));
    const Tensor work = sample_dot(residual, d);
    const Tensor curvature = sample_dot(reaction, d);
    const Tensor length = quotient(work, curvature);
    u = detach(u) + length * d;
    residual = detach(residual - length * reaction);
    // Written so that a curvature which has overflowed, and gives a length of zero, makes the energy NaN.
    estimate.energy = estimate.energy - 0.5 * cast(length * work + 0 * curvature, DType::float64);
    const Tensor slope = -sample_dot(residual, detach(length) * d);
    estimate.weighted_energy = estimate.weighted_energy + shared.weighted(slope, residual, unit);
  }
  estimate.energy = quotient(estimate.energy, cast(unit, DType::float64));
  estimate.residual = shared.size_of(residual, unit);
  return estimate;
}

}  // namespace fempinn::detail
