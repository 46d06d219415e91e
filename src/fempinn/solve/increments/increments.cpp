#include <fempinn/solve/increments/increments.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/solve/samples/host_fields.hpp>

namespace fempinn::detail {
namespace {

constexpr double least_increment = 1.0 / 4096;
/// An increment is halved once so many iterations in a row have not halved its least residual.
constexpr int idle_iterations = 10;
/// An increment that took no more than this many is doubled.
constexpr int easy_iterations = 8;
/// Where rounding keeps the residual from falling, a step that does this share of the work is the last.
constexpr double negligible_work = 1e-18;
/// Conjugate gradients cut their residual by at most the first factor, and by no less than the second.
constexpr double tightest_solve = 1e-4, loosest_solve = 0.03;

double inner_product_of(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double length_of(std::span<const double> vector) { return std::sqrt(inner_product_of(vector, vector)); }

void add_scaled(double factor, std::span<const double> vector, std::span<double> sum) {
  for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += factor * vector[k];
}

void blend(std::span<const double> from, std::span<const double> to, double share, std::vector<double>& values) {
  values.resize(to.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = std::lerp(from.empty() ? 0 : from[k], to[k], share);
}

}  // namespace

Increments::Increments(const ScaledCase& problem, ReferenceSolve& reference)
    : problem_(problem.source()),
      elimination_(*problem.elimination()),
      continuum_(problem_.mesh, reference.body().rule(), body_law_of(problem_), problem_.laws,
                 problem_.settings.threads),
      tangent_(reference, problem.units()) {}

void Increments::keep_free(std::span<double> forces) const {
  elimination_.reduce(forces);
  for (std::size_t dof = 0; dof < forces.size(); ++dof) forces[dof] *= elimination_.free()[dof];
}

double Increments::work_of_residual(std::span<const double> vector) const {
  return inner_product_of(vector, residual_);
}

/// Sets the internal forces and the residual, and returns its norm.
double Increments::evaluate() {
  continuum_.evaluate(unknowns_, internal_);
  residual_ = applied_;
  add_scaled(-1, internal_, residual_);
  keep_free(residual_);
  return length_of(residual_);
}

void Increments::begin(Index sample) {
  LoadHistory& history = *history_;
  const std::size_t dofs = problem_.mesh.nodes.size();
  const std::vector<double> zeros(dofs);
  read_sample(problem_.young, sample, {}, young_);
  read_sample(problem_.forces, sample, zeros, target_forces_);
  read_sample(problem_.prescribed, sample, zeros, motion_);
  read_sample(problem_.temperature, sample, problem_.initial_temperature, target_temperature_);
  internal_ = step_ = zeros;
  if (history.unknowns.empty()) {
    history.elements = continuum_.virgin_history();
    history.unknowns = history.internal_force = zeros;
    history.temperature = problem_.initial_temperature;
    const bool is_scalar = problem_.unknown == Unknown::scalar;
    for (std::size_t node = 0; is_scalar && node < history.temperature.size(); ++node)
      history.unknowns[3 * node] = history.temperature[node];
    continuum_.start({young_, history.temperature, problem_.initial_temperature}, history.elements);
    if (is_scalar) continuum_.evaluate(history.unknowns, history.internal_force);
  } else if (history.unknowns.size() != dofs ||
             history.elements.state.size() != continuum_.virgin_history().state.size()) {
    refuse("{}: the steps leave out different elements, so the material's state cannot be carried on", problem_.name);
  }
  start_forces_ = history.internal_force;
  start_temperature_ = history.temperature;
  for (std::size_t dof = 0; dof < dofs; ++dof) {
    if (elimination_.free()[dof] != 0) motion_[dof] = history.unknowns[dof];
  }
  elimination_.follow(motion_, 1);
  add_scaled(-1, history.unknowns, motion_);
}

/// Where the loads go on as they went, the last increment's change is a far better guess than an elastic one.
bool Increments::extrapolate() {
  const LoadHistory& history = *history_;
  if (history.cause.empty() || temperature_ != history.temperature) return false;
  const double ratio = inner_product_of(cause_, history.cause) / inner_product_of(history.cause, history.cause);
  if (!(ratio > 0 && ratio < 2.5)) return false;
  // Forces and motions have different units, so each kind is judged alone.
  std::array<double, 2> misses{}, sizes{history.force_scale * history.force_scale * 1e-4, 0};
  for (std::size_t dof = 0; dof < cause_.size(); ++dof) {
    const int kind = elimination_.free()[dof] != 0 ? 0 : 1;
    misses[kind] += std::pow(cause_[dof] - ratio * history.cause[dof], 2);
    sizes[kind] += cause_[dof] * cause_[dof];
  }
  if (misses[0] > 1e-4 * sizes[0] || misses[1] > 1e-4 * sizes[1]) return false;
  for (std::size_t dof = 0; dof < step_.size(); ++dof)
    step_[dof] = elimination_.free()[dof] * ratio * history.change[dof];
  elimination_.follow(step_, 0);
  return true;
}

/// Supports that simply jumped would yield the elements beside them, so the body follows them along the tangent. That
/// is taken before the temperature changes, for the same reason.
void Increments::predict() {
  const std::vector<double> motion = step_;
  continuum_.start({young_, history_->temperature, problem_.initial_temperature}, history_->elements);
  evaluate();
  tangent_.update(continuum_);
  std::ranges::fill(step_, 0);
  continuum_.add_tangent_product(motion, step_);
  keep_free(step_);
  continuum_.start({young_, temperature_, problem_.initial_temperature}, history_->elements);
  if (temperature_ != history_->temperature) evaluate();
  force_scale_ = std::max(force_scale_, length_of(internal_));
  add_scaled(-1, step_, residual_);
  tangent_.solve(residual_, tightest_solve, step_);
  ++outcome_.iterations;
}

/// The residual's work on the step falls along it, and is zero where the energy is least. A whole step is taken unless
/// it goes far past that.
bool Increments::search_line(double descent) {
  double length = 0;
  for (double next = 1; next > 1e-6;) {
    add_scaled(next - length, step_, unknowns_);
    length = next;
    history_->elements.modes = modes_before_;
    evaluate();
    const double left = work_of_residual(step_);
    if (left >= -0.5 * descent) return true;
    next *= std::isfinite(left) ? std::clamp(descent / (descent - left), 0.1, 0.8) : 0.25;
  }
  return false;
}

bool Increments::iterate() {
  double size = evaluate(), least = INFINITY, before = size;
  for (int idle = 0; std::isfinite(size) && idle < idle_iterations; ++idle) {
    const double scale = std::max({force_scale_, length_of(internal_), length_of(applied_)});
    outcome_.residual = size == 0 ? 0 : size / scale;
    if (outcome_.residual <= tolerance_) return true;
    if (size < least / 2) {
      least = size;
      idle = 0;
    }
    // A step is solved as closely as the last one has shown Newton's method to converge, and no closer than is needed.
    const double reduction =
        std::max({0.2 * std::pow(size / before, 2), 0.3 * tolerance_ / outcome_.residual, tightest_solve});
    tangent_.update(continuum_);
    const double descent = tangent_.solve(residual_, std::min(reduction, loosest_solve), step_);
    ++outcome_.iterations;
    const double work = std::max(history_->work_scale, std::abs(inner_product_of(unknowns_, internal_)));
    if (idle > 0 && outcome_.residual < 1e-4 && descent <= negligible_work * work) return true;
    modes_before_ = history_->elements.modes;
    if (!(descent > 0) || !search_line(descent)) return false;
    before = std::exchange(size, length_of(residual_));
  }
  return false;
}

/// The stiffness is the Schur complement of the consistent tangent.
void Increments::measure_probes() {
  std::vector<std::vector<double>> motions, forces;
  for (LoadHistory::Probe& probe : history_->probes) {
    std::vector<double>& motion = motions.emplace_back(probe.motion);
    motion.resize(unknowns_.size());
    elimination_.follow(motion, 0);
    continuum_.add_tangent_product(motion, forces.emplace_back(motion.size()));
    probe.work = inner_product_of(motion, internal_);
  }
  tangent_.update(continuum_);
  for (std::size_t j = 0; j < motions.size(); ++j) {
    std::vector<double> unbalanced = forces[j];
    keep_free(unbalanced);
    tangent_.solve(unbalanced, 1e-8, step_);
    std::vector<double>& stiffness = history_->probes[j].stiffness = {};
    for (std::size_t i = 0; i < motions.size(); ++i)
      stiffness.push_back(inner_product_of(motions[i], forces[j]) - inner_product_of(forces[i], step_));
  }
}

bool Increments::take_increment(double from, double to) {
  LoadHistory& history = *history_;
  const std::vector<double> modes = history.elements.modes;
  unknowns_ = history.unknowns;
  force_scale_ = history.force_scale;
  blend(start_forces_, target_forces_, to, applied_);
  blend(start_temperature_, target_temperature_, to, temperature_);
  blend({}, motion_, to - from, step_);
  cause_ = applied_;
  add_scaled(-1, history.internal_force, cause_);
  keep_free(cause_);
  add_scaled(1, step_, cause_);

  continuum_.start({young_, temperature_, problem_.initial_temperature}, history.elements);
  if (!extrapolate()) predict();
  add_scaled(1, step_, unknowns_);
  add_scaled(to - from, motion_, unknowns_);
  if (!iterate()) {
    history.elements.modes = modes;
    history.cause.clear();
    return false;
  }

  history.change = unknowns_;
  add_scaled(-1, history.unknowns, history.change);
  history.cause = cause_;
  history.unknowns = unknowns_;
  history.internal_force = internal_;
  history.temperature = temperature_;
  history.force_scale = std::max(force_scale_, length_of(internal_));
  if (to == 1 && !history.probes.empty()) measure_probes();
  continuum_.commit(to == 1 ? &fields_ : nullptr);
  return true;
}

Increments::Outcome Increments::solve(Index sample, Index number, double tolerance, LoadHistory& history) {
  history_ = &history;
  tolerance_ = tolerance;
  outcome_ = {};
  tangent_.forget();
  begin(sample);
  const auto check_laws = [&](std::span<const double> temperature, Index stride) {
    if (const auto fault = continuum_.fault_at(temperature, stride))
      fail(Failure::computation, "sample {} has no solution: {}", number, *fault);
  };
  if (problem_.unknown != Unknown::scalar) check_laws(target_temperature_, 1);
  const double longest = 1.0 / problem_.increments;
  for (double share = 0, length = longest; share < 1;) {
    const double next = share + length > 1 - 1e-9 ? 1 : share + length;
    const int before = outcome_.iterations;
    if (take_increment(share, next)) {
      share = next;
      ++outcome_.increments;
      history.work_scale = std::max(history.work_scale, std::abs(inner_product_of(unknowns_, internal_)));
      if (outcome_.iterations - before <= easy_iterations) length = std::min(2 * length, longest);
    } else if (length = (next - share) / 2; length < least_increment * longest) {
      const bool is_lost = !std::isfinite(length_of(internal_));
      fail(Failure::computation,
           "sample {} did not converge beyond {:.2f}% of the step's load, after {} Newton iterations: {}", number,
           100 * share, outcome_.iterations,
           is_lost               ? "a law gives NaN there"
           : has_state(problem_) ? "the body is likely to collapse there"
                                 : "a law is likely to lose its stiffness or conductivity there");
    }
  }

  // Where a conductivity changes its sign, the equations have further solutions, which mean nothing.
  if (problem_.unknown == Unknown::scalar) check_laws(unknowns_, 3);

  // The estimate is the size of one more step, beside twice the strain energy.
  if (!tangent_.has_matrix()) tangent_.update(continuum_);
  const double error = tangent_.solve(residual_, 0.3, step_);
  const double energy = 2 * std::accumulate(fields_.element_energy.begin(), fields_.element_energy.end(), 0.0);
  const double norm = problem_.unknown == Unknown::scalar ? energy : std::max(energy, history.work_scale);
  outcome_.error_estimate = error > 0 && outcome_.residual > 1e-14 ? std::sqrt(error / std::max(norm, error)) : 0;
  outcome_.linear_iterations = tangent_.take_iterations();
  return outcome_;
}

}  // namespace fempinn::detail
