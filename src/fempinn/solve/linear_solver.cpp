#include <fempinn/solve/linear_solver.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/solve/bound/remainder_bound.hpp>
#include <fempinn/solve/reference/multigrid.hpp>

namespace fempinn::detail {
namespace {

/// A start whose bound is above this is worth less than none.
constexpr double useless_bound = 100;
/// The solve for w goes on until what it leaves over adds no more than this share to the bound.
constexpr double leftover_share = 0.02;
/// A bound that is far under its tolerance need not be so tight: it may be doubled, by up to this share of the
/// tolerance.
constexpr double spare_share = 0.1;

/// Moduli far from the reference's need more, by the root of the contrast between the two.
double most_iterations(const Measures& measures) {
  return std::min(5000 + 40 * std::sqrt(measures.largest_ratio / measures.least_ratio), 50'000.0);
}

}  // namespace

LinearSolver::LinearSolver(const ReferenceSolve& reference, Index batch)
    : reference_(&reference),
      engine_(&reference.body().engine()),
      remainder_(&reference.remainder_bound()),
      gradients_(*engine_, {batch, reference.body().node_count(), 3}),
      values_(Measures::count * batch),
      host_forces_(3 * reference.body().node_count()),
      host_young_(reference.body().element_count()),
      measures_(batch),
      searches_(batch),
      leftovers_(batch),
      accuracy_(batch) {
  const Index nodes = reference.body().node_count();
  const Index elements = reference.body().element_count();
  const auto variable = [&](const char* name, Role role, const Shape& shape) {
    return engine_->variable(name, role, shape, DType::float64);
  };
  samples_ = {variable("moduli", Role::data, {batch, elements}), variable("forces", Role::data, {batch, nodes, 3}),
              variable("prescribed displacement", Role::data, {batch, nodes, 3}),
              variable("displacement", Role::data, {batch, nodes, 3})};
  fields_ = {variable("internal force", Role::data, {batch, nodes, 3}),
             variable("reaction", Role::data, {batch, nodes, 3}),
             variable("error density", Role::data, {batch, elements}),
             linear_stress_fields(reference.body(), samples_.displacement, samples_.young)};
  measure_table_ = variable("measures", Role::solver, {batch, 1, Measures::count});
  sample_values_ = variable("a value a sample", Role::solver, {batch, 1, 1});
  signs_ = engine_->variable("random signs", Role::solver, {1, nodes, 3}, DType::float32);
  engine_->defer([signs = signs_] { write_random_signs(signs); });

  measure_ = engine_->record("residual", [&](Tape& tape) { record_measures(tape); });
  record_iterations();
  record_fields();
}

/// It also starts conjugate gradients on the residual.
void LinearSolver::record_measures(Tape& tape) {
  const Body& body = reference_->body();
  const DofMap& dofs = reference_->dofs();
  const Tensor free = dofs.free(tape, DType::float64);
  const Tensor young = tape.read(samples_.young);
  const Tensor f = dofs.reduce(tape.read(samples_.forces));
  const Tensor prescribed = (1 - free) * tape.read(samples_.prescribed);
  const Tensor u = dofs.constrain(tape.read(samples_.displacement), prescribed);
  const Tensor internal = stiffness_product(body, u, young);
  const Tensor shuffled = u * cast(tape.read(signs_), DType::float64);
  const Tensor noise = dofs.is_plain() ? shuffled : dofs.follow(free * shuffled);
  const Tensor ratio = unsqueeze(reference_->young(tape, DType::float64) / young, 2);
  const auto largest = [](const Tensor& x) { return max(x, {1, 2}, Keep::axes); };

  tape.assign(measure_table_, concatenate({sample_dot(u, internal), sample_dot(u, f),
                                           sample_dot(noise, stiffness_product(body, noise, young)), largest(abs(f)),
                                           largest(abs(prescribed)), -largest(-ratio), largest(ratio)},
                                          2));
  tape.assign(samples_.displacement, u);
  gradients_.start(f - dofs.reduce(internal));
}

void LinearSolver::record_iterations() {
  const auto record_iteration = [&](Tape& tape, const Tensor& young) {
    const auto stiffness = [&](const Tensor& x) {
      return reference_->dofs().reduce(stiffness_product(reference_->body(), x, young));
    };
    gradients_.iterate(
        stiffness, [&](const Tensor& r) { return reference_->precondition(r); }, tape.read(samples_.forces));
  };
  iterate_ =
      engine_->record("conjugate gradients", [&](Tape& tape) { record_iteration(tape, tape.read(samples_.young)); });
  iterate_reference_ = engine_->record("conjugate gradients for the bound", [&](Tape& tape) {
    record_iteration(tape, reference_->young(tape, DType::float64));
  });
  advance_ = engine_->record("correction", [&](Tape& tape) {
    tape.assign(samples_.displacement, tape.read(samples_.displacement) + gradients_.solution(tape));
  });
  restart_ = engine_->record("restart", [&](Tape& tape) {
    tape.assign(samples_.displacement, where(tape.read(sample_values_), 0, tape.read(samples_.displacement)));
  });
}

void LinearSolver::record_fields() {
  const Body& body = reference_->body();
  assess_ = engine_->record("error bound", [&](Tape& tape) {
    const Tensor w = gradients_.solution(tape);
    const Tensor parts = square(reference_->young(tape, DType::float64)) / tape.read(samples_.young) *
                         maximum(element_energy(body, w, w), 0);
    const Tensor total = reshape(sum(parts, 1), sample_values_.shape()), of_films = body.film_product(Internal(), w);
    tape.assign(sample_values_, of_films ? total + sample_dot(w, of_films) : total);
    tape.assign(fields_.error_density, parts / body.volumes(tape, DType::float64));
    const Tensor internal = stiffness_product(body, tape.read(samples_.displacement), tape.read(samples_.young));
    const Tensor balanced = stiffness_product(body, w, reference_->young(tape, DType::float64));
    tape.assign(gradients_.residual(), reference_->dofs().reduce(tape.read(samples_.forces) - internal - balanced));
  });
  recover_ = engine_->record("reactions", [&](Tape& tape) {
    const Tensor internal = stiffness_product(body, tape.read(samples_.displacement), tape.read(samples_.young));
    tape.assign(fields_.internal_force, internal);
    tape.assign(fields_.reaction,
                where(reference_->dofs().free(tape, DType::float64), 0, internal - tape.read(samples_.forces)));
  });
}

void LinearSolver::bound(double patience) {
  std::fill(accuracy_.begin(), accuracy_.end(), Accuracy{});
  std::fill(searches_.begin(), searches_.end(), Search{});
  assess(patience, 0);
}

void LinearSolver::reset() {
  std::fill(accuracy_.begin(), accuracy_.end(), Accuracy{endless});
  restart([](const Accuracy&) { return true; });
}

void LinearSolver::adopt() {
  std::ranges::fill(accuracy_, Accuracy{useless_bound});
  std::ranges::fill(searches_, Search{});
}

void LinearSolver::recover() { engine_->run(recover_); }

void LinearSolver::measure() {
  engine_->run(measure_);
  measure_table_.read(values_);
  for (Index sample = 0; sample < batch(); ++sample) {
    const double* v = &values_[Measures::count * sample];
    measures_[sample] = {v[0], v[1], v[2], v[3], v[4], v[5], v[6]};
  }
}

void LinearSolver::restart(FunctionRef<bool(const Accuracy&)> chosen) {
  for (Index sample = 0; sample < batch(); ++sample) {
    values_[sample] = chosen(accuracy_[sample]) ? 1 : 0;
    if (values_[sample] != 0) searches_[sample] = {};
  }
  sample_values_.write(std::span<const double>(values_).first(batch()));
  engine_->run(restart_);
}

double LinearSolver::leftover_bound(Index sample) {
  gradients_.residual().read(host_forces_, sample * std::ssize(host_forces_));
  samples_.young.read(host_young_, sample * std::ssize(host_young_));
  return (*remainder_)(host_forces_, host_young_);
}

/// Whether the solve for w may stop. The load paths run on the host, so they are asked only when the residual says that
/// they will agree, or when the iterations have doubled.
bool LinearSolver::is_tight(Index sample, const ConjugateGradients::Progress& solve, double tolerance) {
  const Measures& measures = measures_[sample];
  Leftover& last = leftovers_[sample];
  if (solve.iterations == 0) last = {};
  if (measures.is_rigid() || !std::isfinite(measures.energy + solve.residual)) return true;
  if (solve.iterations == 0) return false;
  const double error = std::sqrt(measures.least_ratio * solve.energy) + measures.rounding();
  const double allowed =
      std::clamp(spare_share * tolerance * std::sqrt(measures.energy), leftover_share * error, error);
  if (solve.iterations < 2 * last.iterations && last.bound * solve.residual > allowed * last.residual) return false;
  last = {leftover_bound(sample), solve.residual, solve.iterations};
  return last.bound <= allowed || !std::isfinite(last.bound);
}

void LinearSolver::assess(double patience, double tolerance) {
  measure();
  const auto solves = gradients_.run(iterate_reference_, [&](Index sample, const ConjugateGradients::Progress& solve) {
    if (solve.iterations == 1) searches_[sample].residual = solve.residual;
    return is_tight(sample, solve, tolerance) ||
           solve.iterations >= std::min(patience, most_iterations(measures_[sample]));
  });
  engine_->run(assess_);
  sample_values_.read(std::span(values_).first(batch()));
  for (Index sample = 0; sample < batch(); ++sample) {
    const Measures& measures = measures_[sample];
    Accuracy& accuracy = accuracy_[sample];
    const bool is_known = solves[sample].iterations > 0 && solves[sample].iterations == leftovers_[sample].iterations;
    accuracy.set(measures, values_[sample], is_known ? leftovers_[sample].bound : leftover_bound(sample));
    const double ratio = std::sqrt(values_[sample]) / searches_[sample].residual;
    if (std::isfinite(ratio) && ratio > 0) searches_[sample].error_per_residual = ratio;
  }
}

/// The bound costs a solve, so iterations go on until the residual says that it will be met; then it is checked.
bool LinearSolver::converge(double tolerance, double patience) {
  tolerance = std::min(tolerance, std::numeric_limits<double>::max());
  const auto is_met = [&](const Accuracy& accuracy) { return accuracy.bound <= tolerance; };
  const auto iterations_left = [&](Index sample) {
    return std::min(patience, most_iterations(measures_[sample])) - accuracy_[sample].iterations;
  };
  const auto goes_on = [&](Index sample) {
    const Accuracy& accuracy = accuracy_[sample];
    return !is_met(accuracy) && searches_[sample].setbacks < 3 &&
           (accuracy.iterations == 0 || iterations_left(sample) > 0);
  };
  const auto is_done = [&](Index sample, const ConjugateGradients::Progress& progress) {
    const Measures& start = measures_[sample];
    if (!goes_on(sample) || start.is_rigid()) return true;
    if (progress.iterations == 0) return false;
    // The energy of u + x. Far below that of u it is lost to cancellation, and the next round will know it.
    const double energy = std::max(start.energy + 2 * progress.work - progress.energy, 1e-12 * start.energy);
    // With prescribed displacements the error is taken from the norm that divides it, which a loose tolerance feels.
    const double share = std::min(start.largest_prescribed > 0 ? tolerance / (1 + tolerance) : tolerance, 1.0);
    const double aim = std::max(0.7 * share * std::sqrt(energy) - start.rounding(), start.rounding() / 10);
    return !(searches_[sample].error_per_residual * progress.residual > aim) ||
           progress.iterations >= iterations_left(sample);
  };

  const auto is_useless = [&](const Accuracy& accuracy) { return accuracy.bound > std::max(useless_bound, tolerance); };
  if (std::ranges::any_of(accuracy_, is_useless)) restart(is_useless);
  while (std::ranges::any_of(std::views::iota(Index{0}, batch()), goes_on)) {
    measure();
    const auto progress = gradients_.run(iterate_, is_done);
    for (Index sample = 0; sample < batch(); ++sample) accuracy_[sample].iterations += progress[sample].iterations;
    engine_->run(advance_);
    assess(patience, tolerance);
    for (Index sample = 0; sample < batch(); ++sample) {
      Search& search = searches_[sample];
      if (!goes_on(sample)) continue;
      search.setbacks = accuracy_[sample].error < 0.9 * search.least_error ? 0 : search.setbacks + 1;
      search.least_error = std::min(search.least_error, accuracy_[sample].error);
    }
  }

  for (Index sample = 0; sample < batch(); ++sample) accuracy_[sample].widen(measures_[sample], tolerance);
  return std::ranges::all_of(accuracy_, is_met);
}

}  // namespace fempinn::detail
