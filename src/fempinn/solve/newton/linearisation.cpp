#include <fempinn/solve/newton/linearisation.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/physics/large_deformation/matrix_field.hpp>
#include <fempinn/solve/reference/multigrid.hpp>

namespace fempinn::detail {
namespace {

constexpr int most_tangent_iterations = 2000;
/// A curvature that is less than this share of the unstressed body's is neutral, as is the turning of a buckled rod.
constexpr double neutral_curvature = 1e-6;
/// The most that a step along negative curvature turns or stretches any point.
constexpr double largest_buckling_gradient = 0.25;
/// The share of a step over which the second derivative of the forces is taken.
constexpr double bend_spacing = 1.0 / 256;

/// A skew part of the pressure's stiffness that is under this share of the symmetric part is rounding.
constexpr double negligible_skew = 1e-9;
constexpr int most_unsymmetric_iterations = 300;
constexpr double unsymmetric_reduction = 1e-3;

enum TrialValue { trial_forces, trial_supports, trial_length };

Tensor nodal_norm(const Tensor& x) { return sqrt(sample_dot(x, x)); }

}  // namespace

Linearisation::Linearisation(const Solid& solid, const FollowerPressure& follower, const ReferenceSolve& reference)
    : solid_(solid),
      follower_(follower),
      reference_(reference),
      engine_(solid.body().engine()),
      gradients_(engine_, {1, solid.body().node_count(), 3}) {
  const Body& body = solid.body();
  const Index nodes = body.node_count(), elements = body.element_count();
  const Shape nodal{1, nodes, 3};
  const auto data = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::data, shape, DType::float64);
  };
  const auto own = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::solver, shape, DType::float64);
  };
  samples_ = {data("moduli", {1, elements}), data("forces", nodal), data("prescribed displacement", nodal),
              data("displacement", nodal)};
  fields_ = {data("internal force", nodal), data("reaction", nodal), data("error density", {1, elements})};
  if (follower) pressure_ = data("pressure", {1, follower.face_count()});
  applied_ = own("applied forces", nodal);
  base_ = own("displacement before the step", nodal);
  step_ = own("Newton step", nodal);
  bend_ = own("bend of the Newton step", nodal);
  saved_ = own("displacement at the last load step", nodal);
  residual_ = own("unbalanced forces", nodal);
  rotations_ = own("nodal rotations", {1, 3, 3, nodes});
  volumes_ = own("least volume ratios", {elements});
  trial_ = own("trial", {3});
  state_ = own("trial's state", {1, 1, State::count});
  figure_ = own("figure for the host", {1, 1, 1});
  signs_ = engine_.variable("random signs", Role::solver, nodal, DType::float32);
  engine_.defer([signs = signs_] { write_random_signs(signs); });

  const auto start_from = [&](const char* name, const Variable& source) {
    return engine_.record(name, [&](Tape& tape) {
      tape.assign(base_, tape.read(source));
      for (const Variable& change : {step_, bend_}) tape.assign(change, tape.constant(0, DType::float64, nodal));
    });
  };
  start_here_ = start_from("start", samples_.displacement);
  start_saved_ = start_from("load step", saved_);
  save_ = engine_.record("load step done", [&](Tape& tape) { tape.assign(saved_, tape.read(base_)); });
  save_undeformed_ =
      engine_.record("no load", [&](Tape& tape) { tape.assign(saved_, tape.constant(0, DType::float64, nodal)); });
  evaluate_ = engine_.record("trial", [&](Tape& tape) { record_trial(tape); });
  accept_ = engine_.record("error estimate", [&](Tape& tape) { record_acceptance(tape); });
  record_tangent_solves();
  if (follower) record_unsymmetric_solves();
  recover_ = engine_.record("reactions", [&](Tape& tape) {
    const Tensor unbalanced = tape.read(fields_.internal_force) - tape.read(applied_);
    tape.assign(fields_.reaction, where(reference_.dofs().free(tape, DType::float64), 0, unbalanced));
  });
  const auto result = [&](Tensor (Solid::*field)(const Deformation&, const Tensor&) const) {
    return [this, field](Tape& tape) { return (solid_.*field)(deformation(tape), tape.read(samples_.young)); };
  };
  fields_.stresses = {body, 1, result(&Solid::corner_stress), result(&Solid::element_stress),
                      result(&Solid::element_energy)};
}

void Linearisation::record_tangent_solves() {
  const Body& body = solid_.body();
  const auto start = [&](const char* name, FunctionRef<Tensor(Tape&)> forces) {
    return engine_.record(name, [&](Tape& tape) { gradients_.start(reference_.dofs().reduce(forces(tape))); });
  };
  const auto assigning = [&](const char* name, const Variable& variable, FunctionRef<Tensor(Tape&)> value) {
    return engine_.record(name, [&](Tape& tape) { tape.assign(variable, value(tape)); });
  };
  const auto squared_norm = [&](const Tensor& v) {
    return solid_.squared_strain_norm(deformation(v.tape()), v.tape().read(samples_.young), v);
  };

  start_step_ = start("residual", [&](Tape& tape) { return tape.read(residual_); });
  start_supports_ = start("supports' move", [&](Tape& tape) {
    const Tensor share = trial_value(tape, trial_forces) - trial_value(tape, trial_supports);
    return tape.read(residual_) - tangent(reference_.dofs().follow(share * tape.read(samples_.prescribed)));
  });
  start_bend_ = start("forces of the second order", [&](Tape& tape) {
    const auto change_at = [&](double length) {
      const Tensor u = tape.read(base_) + length * tape.read(step_);
      return applied_at(u) - tape.read(residual_) -
             solid_.internal_force(solid_.deformation(u, point_gradient(body, u)), tape.read(samples_.young));
    };
    return (change_at(bend_spacing) + change_at(-bend_spacing)) / (2 * bend_spacing * bend_spacing);
  });
  // With the root of the modulus, a stiff part takes as much energy from these as a soft one of its shape.
  start_probe_ = start("random forces", [&](Tape& tape) {
    const Shape points = body.point_volumes(Internal(), tape, DType::float64).shape();
    const Tensor young = solid_.to_nodes(broadcast_to(tape.read(samples_.young), points));
    return cast(tape.read(signs_), DType::float64) * reshape(sqrt(abs(young)), {1, -1, 1});
  });
  iterate_ = engine_.record("conjugate gradients", [&](Tape& tape) {
    gradients_.iterate([&](const Tensor& v) { return tangent(v); }, [&](const Tensor& r) { return precondition(r); },
                       tape.read(residual_));
  });

  adopt_step_ = engine_.record("Newton step", [&](Tape& tape) { set_step(gradients_.solution(tape)); });
  adopt_bend_ = assigning("bend", bend_, [&](Tape& tape) { return gradients_.solution(tape); });
  // Newton's method would climb to the saddle along this direction, so the step goes as far the other way.
  descend_ = engine_.record("step from a saddle", [&](Tape& tape) {
    const Tensor direction = gradients_.direction(tape), limit = longest_multiple(direction);
    const Tensor length = sample_dot(direction, tape.read(residual_)) / -gradients_.curvature(tape);
    set_step(gradients_.solution(tape) + clamp(length, -limit, limit) * direction);
  });
  // On an unstable branch a body leans against its imperfection, so the stable one lies back beyond the straight state.
  buckle_ = assigning("buckling mode", step_, [&](Tape& tape) {
    const Tensor direction = gradients_.direction(tape), limit = longest_multiple(direction);
    return where(less(0, sample_dot(direction, tape.read(base_))), -limit, limit) * direction;
  });
  measure_step_ =
      assigning("step's size", figure_, [&](Tape& tape) { return squared_norm(gradients_.solution(tape)); });
  measure_curvature_ = assigning("curvature", figure_, [&](Tape& tape) {
    return gradients_.curvature(tape) + neutral_curvature * squared_norm(gradients_.direction(tape));
  });
}

/// The tangent is S - N, with N skew. It turns a mode v that S leaves soft into the others, which resist with about
/// N v . inv(K0) N v. So conjugate gradients take S + N^T inv(K0) N, and their step is the guess for the tangent's own.
void Linearisation::record_unsymmetric_solves() {
  using Part = FollowerPressure::Part;
  const auto m = [&](const Tensor& r) { return precondition(r); };
  measure_skew_ = engine_.record("skew forces", [&](Tape& tape) {
    const Tensor v = admissible(cast(tape.read(signs_), DType::float64));
    tape.assign(figure_, nodal_norm(pressure_rate(Part::skew, v)) / nodal_norm(pressure_rate(Part::symmetric, v)));
  });
  iterate_with_skew_ = engine_.record("conjugate gradients with skew forces", [&](Tape& tape) {
    const auto a = [&](const Tensor& v) {
      return tangent(v) - pressure_rate(Part::skew, m(pressure_rate(Part::skew, v)));
    };
    gradients_.iterate(a, m, tape.read(residual_));
  });
  const auto whole_tangent = [&](const Tensor& v) { return tangent(v) - pressure_rate(Part::skew, v); };
  unsymmetric_.emplace(engine_, step_.shape(), whole_tangent, m, residual_, step_);
  adopt_unsymmetric_ = engine_.record("unsymmetric step", [&](Tape& tape) { set_step(unsymmetric_->solution(tape)); });
}

void Linearisation::set_step(const Tensor& step) const {
  Tape& tape = step.tape();
  tape.assign(step_, step);
  tape.assign(figure_, sample_dot(step, tape.read(residual_)));
}

Tensor Linearisation::precondition(const Tensor& r) const {
  const Tensor z = turned(reference_.precondition(turned(r, true)), false);
  return reference_.dofs().is_plain() ? z : admissible(z);
}

Tensor Linearisation::admissible(const Tensor& v) const {
  return reference_.dofs().follow(reference_.dofs().free(v.tape(), v.dtype()) * v);
}

Tensor Linearisation::longest_multiple(const Tensor& direction) const {
  return largest_buckling_gradient / reshape(max(abs(point_gradient(solid_.body(), direction))), {1, 1, 1});
}

/// The deformation at the base displacement.
Deformation Linearisation::deformation(Tape& tape, DType dtype) const {
  const auto& stored = dtype == DType::float64 ? deformation_ : rounded_deformation_;
  Deformation state;
  for (std::size_t k = 0; k < deformation_.size(); ++k) {
    if (stored[k]) state.*Deformation::fields[k] = tape.read(stored[k]);
  }
  return state;
}

Tensor Linearisation::trial_value(Tape& tape, int which) const { return slice(tape.read(trial_), 0, which, which + 1); }

Tensor Linearisation::applied_at(const Tensor& u) const {
  Tape& tape = u.tape();
  const Tensor forces = tape.read(samples_.forces);
  return trial_value(tape, trial_forces) * (follower_ ? forces + follower_.forces(tape.read(pressure_), u) : forces);
}

/// The symmetric part of the tangent stiffness, times v.
Tensor Linearisation::tangent(const Tensor& v) const {
  Tape& tape = v.tape();
  const DType dtype = reference_.suits_float32_products() ? DType::float32 : DType::float64;
  const Tensor rate =
      solid_.tangent_product(deformation(tape, dtype), cast(tape.read(samples_.young), dtype), cast(v, dtype));
  const Tensor product = reference_.dofs().reduce(cast(rate, DType::float64));
  return follower_ ? product - pressure_rate(FollowerPressure::Part::symmetric, v) : product;
}

Tensor Linearisation::pressure_rate(FollowerPressure::Part part, const Tensor& v) const {
  Tape& tape = v.tape();
  return reference_.dofs().reduce(trial_value(tape, trial_forces) *
                                  follower_.rate(part, tape.read(pressure_), tape.read(base_), v));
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
  const DofMap& dofs = reference_.dofs();
  const Tensor free = dofs.free(tape, DType::float64), young = tape.read(samples_.young);
  const Tensor share = trial_value(tape, trial_forces), length = trial_value(tape, trial_length);
  const Tensor base = tape.read(base_), prescribed = tape.read(samples_.prescribed);
  const Tensor u = dofs.constrain(base + length * (tape.read(step_) + length * tape.read(bend_)),
                                  trial_value(tape, trial_supports) * prescribed);
  const Tensor gradient = point_gradient(body, u), applied = applied_at(u);
  const Deformation state = solid_.deformation(u, gradient);
  const Tensor internal = solid_.internal_force(state, young), residual = dofs.reduce(applied - internal);
  const Tensor volumes = 1 + min(matrix::volume_change(gradient), {0, 1, 2, 3});

  const Tensor energy = solid_.energy(state, young),
               work = share * sample_dot(dofs.reduce(tape.read(samples_.forces)), u);
  const Tensor energy_terms =
      solid_.integral(sqrt(matrix::contraction(gradient, gradient)) + solid_.cancellation(), young) + energy +
      abs(sample_dot(free * applied, u));
  const Tensor shuffled = u * cast(tape.read(signs_), DType::float64);
  const Tensor noise = stiffness_product(body, dofs.is_plain() ? shuffled : admissible(shuffled), young);
  const Tensor is_displaced = less(0, nodal_norm(prescribed));
  tape.assign(state_, concatenate({energy, energy - work, 8 * epsilon * energy_terms, nodal_norm(residual),
                                   epsilon * nodal_norm(noise),
                                   nodal_norm(where(free, dofs.reduce(applied), is_displaced * internal)),
                                   reshape(min(volumes), {1, 1, 1}),
                                   follower_ ? share * follower_.work(tape.read(pressure_), base, u)
                                             : tape.constant(0, DType::float64, {1, 1, 1})},
                                  2));
  tape.assign(samples_.displacement, u);
  tape.assign(fields_.internal_force, internal);
  tape.assign(applied_, applied);
  tape.assign(volumes_, volumes);
}

/// The estimate is the linear error bound of the residual as it is turned back.
void Linearisation::record_acceptance(Tape& tape) {
  const Body& body = solid_.body();
  const Tensor u = tape.read(samples_.displacement), gradient = point_gradient(body, u), identity = solid_.identity(u);
  const Tensor residual = reference_.dofs().reduce(tape.read(applied_) - tape.read(fields_.internal_force));
  const Tensor rotations = matrix::rotation_of(identity + solid_.to_nodes(gradient), identity);
  // A support's axes do not turn.
  const Tensor is_loose = min(reference_.dofs().free(tape, DType::float64), {0, 2});
  tape.assign(rotations_, reshape(where(is_loose, rotations, identity), rotations_.shape()));

  const Tensor w = reference_(turned(residual, true));
  const Tensor parts = square(reference_.young(tape, DType::float64)) / tape.read(samples_.young) *
                       maximum(element_energy(body, w, w), 0);
  tape.assign(figure_, reshape(sum(parts), figure_.shape()));
  tape.assign(fields_.error_density, parts / body.volumes(tape, DType::float64));
  tape.assign(base_, u);
  tape.assign(residual_, residual);
  const Deformation state = solid_.deformation(u, gradient);
  for (std::size_t k = 0; k < deformation_.size(); ++k) {
    const Tensor& field = state.*Deformation::fields[k];
    if (!field) continue;
    deformation_[k] = engine_.variable("deformation", Role::solver, field.shape(), DType::float64);
    tape.assign(deformation_[k], field);
    if (!reference_.suits_float32_products()) continue;
    rounded_deformation_[k] = engine_.variable("deformation", Role::solver, field.shape(), DType::float32);
    tape.assign(rounded_deformation_[k], cast(field, DType::float32));
  }
  for (const Variable& change : {step_, bend_}) tape.assign(change, tape.constant(0, DType::float64, u.shape()));
}

void Linearisation::load(std::span<const double> young, std::span<const double> forces,
                         std::span<const double> prescribed, std::span<const double> pressure) {
  if (pressure_) pressure_.write(pressure);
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
  return {v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]};
}

double Linearisation::measure(Program program) {
  engine_.run(program);
  return figure_.item();
}

double Linearisation::accept() {
  const double error = std::sqrt(measure(accept_));
  is_skew_ = follower_ && measure(measure_skew_) > negligible_skew;
  return error;
}

bool Linearisation::meets_negative_curvature(Program start, double reduction) {
  engine_.run(start);
  double first_residual = 0, energy = 0;
  bool gained = true;
  const auto is_done = [&](Index, const ConjugateGradients::Progress& progress) {
    if (progress.iterations == 0) return false;
    if (progress.iterations == 1) first_residual = progress.residual;
    gained = progress.energy > energy;
    energy = progress.energy;
    return !gained || progress.residual <= reduction * first_residual || progress.iterations >= most_tangent_iterations;
  };
  iterations_ += gradients_.run(is_skew_ ? iterate_with_skew_ : iterate_, is_done)[0].iterations;
  return !gained && measure(measure_curvature_) < 0;
}

double Linearisation::find_step(double reduction) {
  const bool supports_move = latest_.supports != latest_.forces;
  const bool is_saddle = meets_negative_curvature(supports_move ? start_supports_ : start_step_, reduction);
  if (supports_move) return measure(adopt_step_);
  if (is_saddle) return measure(descend_);
  const double descent = measure(adopt_step_);
  const bool is_refined = is_skew_ && unsymmetric_->solve(std::min(reduction, unsymmetric_reduction),
                                                          most_unsymmetric_iterations, iterations_);
  return is_refined ? measure(adopt_unsymmetric_) : descent;
}

void Linearisation::find_bend(double reduction) {
  meets_negative_curvature(start_bend_, reduction);
  engine_.run(adopt_bend_);
}

std::optional<double> Linearisation::step_size(double reduction) {
  if (meets_negative_curvature(start_step_, reduction)) return {};
  return std::sqrt(measure(measure_step_));
}

bool Linearisation::is_unstable(double reduction) { return meets_negative_curvature(start_probe_, reduction); }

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
