// With K u = f and K a = dL/du at the free unknowns, the gradient of L is that of the Lagrangian L - a . (K u - f)
// with u and a held. So the tape needs no operation for the solve, and the Lagrangian's value is L with the first-order
// error of an inexact solve taken out.
#include <fempinn/solve/differentiable_solve.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/constraints/constrained_motions.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/supports/supports.hpp>
#include <fempinn/linalg/conjugate_gradients.hpp>
#include <fempinn/solve/newton/newton.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>

namespace fempinn {
namespace {

constexpr int most_adjoint_iterations = 2000;

detail::ReferenceSolve repeated_reference(const Body& body, std::span<const std::uint8_t> fixed, Index batch,
                                          const DifferentiableSolveOptions& options) {
  if (batch < 1) detail::refuse("DifferentiableSolve: the batch must be at least 1, not {}", batch);
  if (std::ssize(fixed) != 3 * body.node_count()) {
    detail::refuse("DifferentiableSolve: `fixed` has {} values, for {} nodes", fixed.size(), body.node_count());
  }
  if (body.law().unknown == Unknown::displacement) {
    detail::check_supports(body.mesh(), fixed, "DifferentiableSolve");
  } else if (!detail::ConstrainedMotions(body.mesh(), {body.mesh(), fixed, Unknown::scalar}, body.law())
                  .pins()
                  .empty()) {
    detail::refuse("DifferentiableSolve: a part of the body has neither a held node nor a film");
  }
  return {body,
          fixed,
          {.factor_bytes = options.factor_bytes,
           .applications = 200 * static_cast<double>(batch),
           .contrast = 100,
           .refactorises = true,
           .threads = options.threads,
           .takes_voxels = true}};
}

/// Checks an operand's shape, casts it to float64 and broadcasts it over the batch.
Tensor solve_operand(const char* name, const Tensor& values, const Shape& shape) {
  if (values.shape() != shape && values.shape() != shape.with(0, 1)) {
    detail::refuse("DifferentiableSolve: expected {} of {} or {}, but got {}", name, shape.text(),
                   shape.with(0, 1).text(), values.shape().text());
  }
  return broadcast_to(cast(values, DType::float64), shape);
}

}  // namespace

/// The forward solve at large deformation, one sample after another.
struct DifferentiableSolve::Hyperelastic {
  Hyperelastic(const Material& material, const detail::ReferenceSolve& reference, const Shape& nodal)
      : solid(reference.body(), material),
        follower(reference.body(), {}),
        newton(solid, follower, reference),
        forces(reference.body().engine().variable("forces of a solve", Role::solver, nodal, DType::float64)),
        prescribed(reference.body().engine().variable("supports of a solve", Role::solver, nodal, DType::float64)),
        own_young(reference.body().element_count()),
        own_forces(nodal.inner(0)),
        own_prescribed(nodal.inner(0)),
        own_unknowns(nodal.inner(0)) {}

  detail::Deformation deformation(const Tensor& u) const {
    return solid.deformation(u, point_gradient(solid.body(), u));
  }

  /// It starts from the `unknowns`, which are zero at the supports, and replaces them.
  bool solve(const Variable& young, const Variable& unknowns, double tolerance) {
    const Variable& displacement = newton.linearisation().samples().displacement;
    for (Index sample = 0; sample < unknowns.shape()[0]; ++sample) {
      const Index first = sample * std::ssize(own_forces);
      young.read(own_young, sample * std::ssize(own_young));
      forces.read(own_forces, first);
      prescribed.read(own_prescribed, first);
      unknowns.read(own_unknowns, first);
      newton.linearisation().load(own_young, own_forces, own_prescribed, {});
      displacement.write(own_unknowns);
      const bool has_start = std::ranges::any_of(own_unknowns, [](double value) { return value != 0; });
      try {
        if (has_start && newton.start()) {
          newton.refine({tolerance}, sample);
        } else {
          newton.solve({tolerance}, sample);
        }
      } catch (const Error& error) {
        if (error.failure() != Failure::computation) throw;
        return false;
      }
      displacement.read(own_unknowns);
      std::ranges::transform(own_unknowns, own_prescribed, own_unknowns.begin(), std::minus());
      unknowns.write(own_unknowns, first);
    }
    return true;
  }

  detail::Solid solid;
  detail::FollowerPressure follower;
  detail::Newton newton;
  Variable forces, prescribed;
  std::vector<double> own_young, own_forces, own_prescribed, own_unknowns;
};

struct DifferentiableSolve::State {
  State(const Body& body, std::span<const std::uint8_t> fixed, Index batch, const DifferentiableSolveOptions& options)
      : body(body),
        engine(body.engine()),
        tolerance(options.tolerance),
        reference(repeated_reference(body, fixed, batch, options)),
        gradients(engine, {batch, body.node_count(), 3}),
        young(variable("moduli", {batch, body.element_count()})),
        mean_young(variable("mean moduli", {body.element_count()})),
        preconditioned_young(variable("moduli of the preconditioner", mean_young.shape())),
        unknowns(variable("free displacement", {batch, body.node_count(), 3})),
        adjoint(variable("adjoint displacement", unknowns.shape())),
        displacement(variable("displacement", unknowns.shape())),
        scales(variable("scales of a solve", {batch, 1, 2})),
        scale_values(2 * batch),
        mean_values(body.element_count()) {
    if (options.material) hyperelastic.emplace(*options.material, reference, unknowns.shape());
  }

  Variable variable(const char* name, const Shape& shape) const {
    return engine.variable(name, Role::solver, shape, DType::float64);
  }
  Tensor free(Tape& tape) const { return reference.dofs().free(tape, DType::float64); }
  Tensor internal_force(const Tensor& u, const Tensor& moduli) const {
    return hyperelastic ? hyperelastic->solid.internal_force(hyperelastic->deformation(u), moduli)
                        : stiffness_product(body, u, moduli);
  }
  Tensor stiffness(const Tensor& x) const {
    Tape& tape = x.tape();
    if (!hyperelastic) return free(tape) * stiffness_product(body, x, tape.read(young));
    return free(tape) *
           hyperelastic->solid.tangent_product(hyperelastic->deformation(tape.read(displacement)), tape.read(young), x);
  }

  /// Starts conjugate gradients from the best multiple of the last solution, which is never worse than zero.
  void start(const Variable& solution, const Tensor& load) const {
    Tape& tape = load.tape();
    const Tensor last = tape.read(solution);
    const Tensor image = stiffness(last);
    const Tensor curvature = detail::sample_dot(last, image);
    const Tensor multiple = detail::sample_dot(last, load) / curvature;
    const Tensor is_usable = less(0, curvature) * equal(multiple, multiple);
    const Tensor guess = where(is_usable, multiple * last, 0);
    // The square of the error's norm is at most that of the preconditioned residual, times the largest of these.
    const Tensor ratio = unsqueeze(reference.young(tape, DType::float64) / tape.read(young), 2);
    tape.assign(scales, concatenate({detail::sample_dot(guess, load), max(ratio, 1, Keep::axes)}, 2));
    tape.assign(solution, guess);
    gradients.start(load - where(is_usable, multiple * image, 0));
  }

  void finish(Tape& tape, const Variable& solution) const {
    tape.assign(solution, tape.read(solution) + gradients.solution(tape));
  }

  bool converge() {
    scales.read(scale_values);
    bool converged = true;
    const auto is_done = [&](Index sample, const detail::ConjugateGradients::Progress& progress) {
      if (progress.iterations == 0) return false;
      const double energy = scale_values[2 * sample] + progress.energy;
      const double error = progress.residual * std::sqrt(scale_values[2 * sample + 1]);
      const bool is_lost = !std::isfinite(error + energy) || progress.iterations >= most_adjoint_iterations;
      converged = converged && !is_lost;
      return !converged || error <= tolerance * std::sqrt(energy);
    };
    int most = 0;
    for (const auto& progress : gradients.run(iterate, is_done)) most = std::max(most, progress.iterations);
    iterations += most;
    return converged;
  }

  /// What a loss gave to the solve.
  struct Posed {
    Tensor young, forces, prescribed, displacement;
  };

  Body body;
  Engine& engine;
  double tolerance;
  detail::ReferenceSolve reference;
  detail::ConjugateGradients gradients;
  Variable young, mean_young, preconditioned_young, unknowns, adjoint, displacement, scales;
  std::vector<double> scale_values, mean_values;
  std::optional<Hyperelastic> hyperelastic;
  Program iterate{};
  std::optional<Posed> posed;  ///< Set while a loss is recorded. Its tensors are empty until the loss solves.
  bool is_preconditioned = false;
  int iterations = 0;
};

DifferentiableSolve::DifferentiableSolve(const Body& body, std::span<const std::uint8_t> fixed, Index batch,
                                         const DifferentiableSolveOptions& options)
    : state_(std::make_unique<State>(body, fixed, batch, options)) {
  State& state = *state_;
  state.iterate = state.engine.record("conjugate gradients", [&](Tape& tape) {
    state.gradients.iterate([&](const Tensor& x) { return state.stiffness(x); },
                            [&](const Tensor& r) { return state.reference.precondition(r); },
                            tape.constant(0, DType::float64));
  });
}

DifferentiableSolve::~DifferentiableSolve() = default;

Tensor DifferentiableSolve::operator()(const Tensor& young, const Tensor& forces, const Tensor& prescribed) {
  State& state = *state_;
  if (!state.posed || state.posed->young) {
    detail::refuse("DifferentiableSolve: it solves once in each loss that is given to `record`, and nowhere else");
  }
  Tape& tape = young.tape();
  const Shape nodal = state.unknowns.shape();
  State::Posed& posed = *state.posed;
  posed.young = solve_operand("moduli", young, state.young.shape());
  posed.forces = forces ? solve_operand("forces", forces, nodal) : tape.constant(0, DType::float64, nodal);
  posed.displacement = tape.read(state.unknowns);
  if (prescribed) {
    posed.prescribed = where(state.free(tape), 0, solve_operand("prescribed displacements", prescribed, nodal));
    posed.displacement = posed.displacement + posed.prescribed;
  }
  return posed.displacement;
}

DifferentiableSolve::Programs DifferentiableSolve::record(
    const std::string& name, std::span<const Variable> weights, FunctionRef<Tensor(Tape&)> loss,
    FunctionRef<void(const Tensor& loss, std::span<const Tensor> gradients)> use) {
  State& state = *state_;
  State::Posed posed;
  const auto record_loss = [&](Tape& tape) {
    state.posed.emplace();
    const Tensor value = cast(loss(tape), DType::float64);
    posed = *std::exchange(state.posed, std::nullopt);
    if (!posed.young) detail::refuse("DifferentiableSolve: the loss '{}' does not solve", name);
    return value;
  };

  Programs programs{};
  programs.forward = state.engine.record(name + ": solve", [&](Tape& tape) {
    record_loss(tape);
    tape.assign(state.young, posed.young);
    tape.assign(state.mean_young, exp(mean(log(posed.young), 0)));
    const Tensor load = where(state.free(tape), posed.forces, 0);
    if (state.hyperelastic) {
      tape.assign(state.hyperelastic->forces, load);
      tape.assign(state.hyperelastic->prescribed, posed.prescribed ? posed.prescribed : 0 * load);
      return;
    }
    state.start(state.unknowns, posed.prescribed ? load - state.stiffness(posed.prescribed) : load);
  });
  programs.adjoint = state.engine.record(name + ": adjoint", [&](Tape& tape) {
    if (!state.hyperelastic) state.finish(tape, state.unknowns);
    tape.backward(record_loss(tape), std::array{state.unknowns});
    tape.assign(state.displacement, posed.displacement);
    state.start(state.adjoint, where(state.free(tape), tape.gradient(state.unknowns), 0));
  });
  programs.gradients = state.engine.record(name + ": gradients", [&](Tape& tape) {
    state.finish(tape, state.adjoint);
    const Tensor value = record_loss(tape);
    const Tensor residual = state.internal_force(posed.displacement, posed.young) - posed.forces;
    const Tensor lagrangian = value - sum(tape.read(state.adjoint) * residual);
    tape.backward(lagrangian, weights);
    std::vector<Tensor> gradients;
    gradients.reserve(weights.size());
    for (const Variable& weight : weights) gradients.push_back(tape.gradient(weight));
    use(lagrangian, gradients);
  });
  return programs;
}

bool DifferentiableSolve::run(const Programs& programs) {
  State& state = *state_;
  state.iterations = 0;
  state.engine.run(programs.forward);
  state.mean_young.read(state.mean_values);
  const auto is_modulus = [](double young) { return young > 0 && std::isfinite(young); };
  if (!std::all_of(state.mean_values.begin(), state.mean_values.end(), is_modulus)) return false;
  if (!state.is_preconditioned) {
    precondition();
    state.engine.run(programs.forward);  // The scales depend on the preconditioner.
  }
  if (!(state.hyperelastic ? state.hyperelastic->solve(state.young, state.unknowns, state.tolerance)
                           : state.converge()))
    return false;
  state.engine.run(programs.adjoint);
  if (!state.converge()) return false;
  state.engine.run(programs.gradients);
  return true;
}

void DifferentiableSolve::precondition() {
  if (!(state_->mean_values[0] > 0)) detail::refuse("DifferentiableSolve: `precondition` needs the moduli of a run");
  state_->reference.factorise(state_->mean_values);
  state_->preconditioned_young.write(state_->mean_values);
  state_->is_preconditioned = true;
}

std::array<Variable, 3> DifferentiableSolve::memory(detail::Internal) const {
  return {state_->unknowns, state_->adjoint, state_->preconditioned_young};
}

void DifferentiableSolve::restore(detail::Internal) {
  state_->preconditioned_young.read(state_->mean_values);
  precondition();
}

const Variable& DifferentiableSolve::displacement() const { return state_->displacement; }
int DifferentiableSolve::iterations() const { return state_->iterations; }

}  // namespace fempinn
