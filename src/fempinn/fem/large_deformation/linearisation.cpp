#include <fempinn/fem/large_deformation/linearisation.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/large_deformation/matrix_field.hpp>
#include <fempinn/fem/solver/multigrid.hpp>

namespace fempinn::detail {
namespace {

constexpr int most_tangent_iterations = 2000;

Tensor nodal_norm(const Tensor& x) { return sqrt(sample_dot(x, x)); }

}  // namespace

Linearisation::Linearisation(const Solid& solid, const ReferenceSolve& reference)
    : solid_(solid),
      reference_(reference),
      engine_(solid.body().engine()),
      gradients_(engine_, {1, solid.body().node_count(), 3}) {
  const Body& body = solid.body();
  const Index nodes = body.node_count(), elements = body.element_count(), order = body.rule().gauss_order;
  const Shape nodal{1, nodes, 3}, matrices{1, 3, 3, order * order * order, elements};
  const auto data = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::data, shape, DType::float64);
  };
  const auto own = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::solver, shape, DType::float64);
  };
  samples_ = {data("moduli", {1, elements}), data("forces", nodal), data("prescribed displacement", nodal),
              data("displacement", nodal)};
  fields_ = {data("internal force", nodal), data("reaction", nodal), data("error density", {1, elements})};
  base_ = own("displacement before the step", nodal);
  step_ = own("Newton step", nodal);
  saved_ = own("displacement at the last load step", nodal);
  residual_ = own("unbalanced forces", nodal);
  strain_ = own("strain", matrices);
  inverse_transpose_ = own("inverse deformation gradient", matrices);
  log_j_ = own("volumetric strain", matrices.with(1, 1).with(2, 1));
  rotations_ = own("nodal rotations", {1, 3, 3, nodes});
  volumes_ = own("least volume ratios", {elements});
  trial_ = own("trial", {3});
  state_ = own("trial's state", {1, 1, State::count});
  error_ = own("squared error", {});
  signs_ = engine_.variable("random signs", Role::solver, nodal, DType::float32);
  engine_.defer([signs = signs_] { write_random_signs(signs); });

  const auto start_from = [&](const char* name, const Variable& source) {
    return engine_.record(name, [&](Tape& tape) {
      tape.assign(base_, tape.read(source));
      tape.assign(step_, tape.constant(0, DType::float64, nodal));
    });
  };
  start_here_ = start_from("start", samples_.displacement);
  start_saved_ = start_from("load step", saved_);
  save_ = engine_.record("load step done", [&](Tape& tape) { tape.assign(saved_, tape.read(base_)); });
  save_undeformed_ =
      engine_.record("no load", [&](Tape& tape) { tape.assign(saved_, tape.constant(0, DType::float64, nodal)); });
  evaluate_ = engine_.record("trial", [&](Tape& tape) { record_trial(tape); });
  accept_ = engine_.record("error estimate", [&](Tape& tape) { record_acceptance(tape); });
  move_supports_ = engine_.record("supports' move", [&](Tape& tape) {
    const Tensor share = slice(tape.read(trial_), 0, 0, 1) - slice(tape.read(trial_), 0, 1, 2);
    gradients_.start(tape.read(residual_) - tangent(share * tape.read(samples_.prescribed)));
  });
  iterate_ = engine_.record("conjugate gradients", [&](Tape& tape) {
    const auto precondition = [&](const Tensor& r) { return turned(reference_.precondition(turned(r, true)), false); };
    gradients_.iterate([&](const Tensor& v) { return tangent(v); }, precondition, tape.read(residual_));
  });
  adopt_ = engine_.record("Newton step", [&](Tape& tape) { tape.assign(step_, gradients_.solution(tape)); });
  recover_ = engine_.record("reactions", [&](Tape& tape) {
    const Tensor unbalanced = tape.read(fields_.internal_force) - tape.read(samples_.forces);
    tape.assign(fields_.reaction, where(reference_.free(tape, DType::float64), 0, unbalanced));
  });
  fields_.stresses = {body, 1,
                      [&](Tape& tape) { return solid_.corner_stress(deformation(tape), tape.read(samples_.young)); },
                      [&](Tape& tape) { return solid_.element_stress(deformation(tape), tape.read(samples_.young)); },
                      [&](Tape& tape) { return solid_.element_energy(deformation(tape), tape.read(samples_.young)); }};
}

Deformation Linearisation::deformation(Tape& tape) const {
  return {tape.read(strain_), tape.read(inverse_transpose_), tape.read(log_j_)};
}

Tensor Linearisation::tangent(const Tensor& v) const {
  Tape& tape = v.tape();
  return reference_.free(tape, DType::float64) *
         solid_.tangent_product(deformation(tape), tape.read(samples_.young), v);
}

/// K0 is the stiffness of the undeformed body, so it suits forces that are turned back by their nodes' rotations.
Tensor Linearisation::turned(const Tensor& vectors, bool back) const {
  const Tensor rotations = vectors.tape().read(rotations_);
  const Tensor columns = unsqueeze(transpose(vectors), 2);
  return transpose(reshape(matrix::product(back ? matrix::transposed(rotations) : rotations, columns), {1, 3, -1}));
}

void Linearisation::record_trial(Tape& tape) const {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const Body& body = solid_.body();
  const auto control = [&](int k) { return slice(tape.read(trial_), 0, k, k + 1); };
  const Tensor free = reference_.free(tape, DType::float64), young = tape.read(samples_.young);
  const Tensor forces = control(0) * free * tape.read(samples_.forces), prescribed = tape.read(samples_.prescribed);
  const Tensor u = where(free, tape.read(base_) + control(2) * tape.read(step_), control(1) * prescribed);
  const Tensor gradient = point_gradient(body, u);
  const Deformation state = solid_.deformation(gradient);
  const Tensor internal = solid_.internal_force(state, young), residual = forces - free * internal;
  const Tensor volumes = 1 + min(matrix::volume_change(gradient), {0, 1, 2, 3});

  const Tensor energy = solid_.energy(state, young), work = sample_dot(forces, u);
  const Tensor energy_terms = solid_.integral(sqrt(matrix::contraction(gradient, gradient)), young);
  const Tensor noise = stiffness_product(body, u * cast(tape.read(signs_), DType::float64), young);
  const Tensor is_displaced = less(0, nodal_norm(prescribed));
  tape.assign(state_,
              concatenate({energy, energy - work, 8 * epsilon * (energy_terms + energy + abs(work)),
                           nodal_norm(residual), epsilon * nodal_norm(noise),
                           nodal_norm(forces + is_displaced * (1 - free) * internal), reshape(min(volumes), {1, 1, 1})},
                          2));
  tape.assign(samples_.displacement, u);
  tape.assign(fields_.internal_force, internal);
  tape.assign(residual_, residual);
  tape.assign(strain_, state.strain);
  tape.assign(inverse_transpose_, state.inverse_transpose);
  tape.assign(log_j_, state.log_j);
  tape.assign(volumes_, volumes);
}

/// The estimate is the linear error bound of the residual as it is turned back. K0's response, which that takes, is
/// also the step of last resort, since the energy always falls along it.
void Linearisation::record_acceptance(Tape& tape) const {
  const Body& body = solid_.body();
  const Tensor u = tape.read(samples_.displacement), residual = tape.read(residual_), identity = solid_.identity(u);
  const Tensor rotations = matrix::rotation_of(identity + solid_.to_nodes(point_gradient(body, u)), identity);
  // A support's axes do not turn.
  const Tensor is_loose = min(reference_.free(tape, DType::float64), {0, 2});
  tape.assign(rotations_, reshape(where(is_loose, rotations, identity), rotations_.shape()));

  const Tensor w = reference_(turned(residual, true));
  const Tensor parts = square(reference_.young(tape, DType::float64)) / tape.read(samples_.young) *
                       maximum(element_energy(body, w, w), 0);
  tape.assign(error_, sum(parts));
  tape.assign(fields_.error_density, parts / body.volumes(tape, DType::float64));
  tape.assign(base_, u);
  tape.assign(step_, turned(w, false));
  gradients_.start(residual);
}

void Linearisation::load(std::span<const double> young, std::span<const double> forces,
                         std::span<const double> prescribed) {
  samples_.young.write(young);
  samples_.forces.write(forces);
  samples_.prescribed.write(prescribed);
  displaces_supports_ = std::any_of(prescribed.begin(), prescribed.end(), [](double value) { return value != 0; });
}

Linearisation::State Linearisation::evaluate(const Trial& trial) {
  latest_ = trial;
  trial_.write(std::span<const double>(std::array{trial.forces, trial.supports, trial.length}));
  engine_.run(evaluate_);
  std::array<double, State::count> v{};
  state_.read(v);
  return {v[0], v[1], v[2], v[3], v[4], v[5], v[6]};
}

double Linearisation::accept() {
  engine_.run(accept_);
  return std::sqrt(error_.item());
}

Linearisation::Step Linearisation::find_step(double reduction) {
  if (latest_.supports != latest_.forces) engine_.run(move_supports_);
  double first_residual = 0, energy = 0;
  const auto is_done = [&](Index, const ConjugateGradients::Progress& progress) {
    if (progress.iterations == 0) return false;
    if (progress.iterations == 1) first_residual = progress.residual;
    const bool gained = progress.energy > energy;
    energy = progress.energy;
    return !gained || progress.residual <= reduction * first_residual || progress.iterations >= most_tangent_iterations;
  };
  const int iterations = gradients_.run(iterate_, is_done)[0].iterations;
  if (energy > 0) engine_.run(adopt_);
  return {iterations, energy};
}

Index Linearisation::flattest_element() const {
  // In pieces, since a prediction that warns of this element must not allocate.
  std::array<double, 1024> buffer{};
  std::pair<double, Index> flattest{INFINITY, 0};
  const Index count = volumes_.shape().size();
  for (Index first = 0; first < count; first += std::ssize(buffer)) {
    const std::span volumes = std::span(buffer).first(std::min(std::ssize(buffer), count - first));
    volumes_.read(volumes, first);
    const auto least = std::min_element(volumes.begin(), volumes.end());
    flattest = std::min(flattest, {*least, first + (least - volumes.begin())});
  }
  return flattest.second;
}

}  // namespace fempinn::detail
