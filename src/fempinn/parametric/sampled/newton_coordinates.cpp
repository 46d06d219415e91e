#include <algorithm>
#include <cmath>
#include <variant>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/parametric/sampled/coordinate_network.hpp>
#include <fempinn/parametric/sampled/coordinate_solver.hpp>
#include <fempinn/parametric/sampled/projected_stiffness.hpp>
#include <fempinn/parametric/sampled/reduced_loads.hpp>
#include <fempinn/parametric/sampled/secant_inverse.hpp>

namespace fempinn::detail {
namespace {

// These were tuned on a soft beam with ten parameters and 200 modes, for the fewest sums over the elements.
constexpr int most_reduced_iterations = 60;
/// The iterations end when what they leave is this share of the tolerance, or when rounding stops them.
constexpr double unsolved_share = 0.15, rounding_step = 1e-4;
/// The tangent is made anew after a step that is larger than this share of the answer.
constexpr double large_step = 0.3;
/// The fitted tangent is least sure of its softest directions, so it is stiffened by this share of its usual diagonal.
constexpr double fitted_shift = 0.02;
/// An exact tangent costs a sum for each mode. A small basis always takes it, and a middling one after some iterations.
constexpr Index small_basis = 24, middling_basis = 80, patient_iterations = 6;
/// The points that share each pass over the modes: they fill the widest vectors.
constexpr Index newton_slots = 16;

/// The fitted tangents of some points, which share one pass over the terms.
struct FittedTangents {
  FittedTangents(Engine& engine, const Variable& terms, Index count)
      : coefficients(engine.variable("coefficients", Role::solver, {count, terms.shape()[0]}, terms.dtype())),
        packed(engine.variable("tangents", Role::solver, {count, terms.shape()[1]}, terms.dtype())),
        program(engine.record(
            "tangents", [&](Tape& tape) { tape.assign(packed, matmul(tape.read(coefficients), tape.read(terms))); })) {}

  Variable coefficients, packed;
  Program program;
};

/// Each slot of the engine's batch works on one point at its own pace, and then takes the next.
class NewtonCoordinates final : public CoordinateSolver {
 public:
  NewtonCoordinates(const Domain& domain, const SampledBasis& basis, Index batch, Index slots, DType dtype)
      : basis_(basis),
        engine_(cpu_backend({.threads = 1})),
        scope_(domain.problem.centre()),
        loads_(domain, basis),
        part_(engine_, domain, basis.elements, 1, dtype, basis.weights),
        coordinates_(engine_.variable("coordinates", Role::solver, {slots, basis.size()}, dtype)),
        guesses_(engine_.variable("guesses", Role::solver, {batch, basis.size()}, dtype)),
        nodal_(engine_.variable("displacements, or forces", Role::solver,
                                {slots, std::ssize(part_.submesh().nodes()), 3}, dtype)),
        own_nodal_(engine_.variable("those of one point", Role::solver, {1, nodal_.shape()[1], 3}, dtype)),
        figures_(engine_.variable("work and least volume", Role::solver, {1, 2}, dtype)),
        terms_(engine_.variable("terms of the tangent", Role::weights,
                                {basis.stiffness_terms.cols(), packed_size(basis.size())}, DType::float32)),
        first_tangents_(engine_, terms_, slots),
        later_tangent_(engine_, terms_, 1),
        solutions_(batch, {DenseVector(basis.size()), DenseVector(basis.size() + std::ssize(domain.reaction_dofs))}),
        searches_(slots, {DenseVector(basis.free()), DenseVector(basis.free()), SecantInverse(basis.free())}),
        residual_(basis.free()),
        coefficient_values_(basis.stiffness_terms.cols()),
        exact_values_(packed_size(basis.size())),
        packed_(packed_size(basis.size())) {
    engine_.defer([&] { terms_.write(span_of(basis.stiffness_terms)); });
    if (dtype == DType::float64) nodal_values_ = std::vector<double>();
    std::visit([&](auto& values) { values.resize(own_nodal_.shape().size()); }, nodal_values_);
    part_.set_modes(basis.modes);
    if (basis.network.size() > 0) network_.emplace(engine_, domain.problem, basis, batch, dtype);
    if (basis.size() <= middling_basis) exact_.emplace(engine_, domain, basis, dtype);
    record_programs();
    engine_.bind();
  }

  Index batch() const override { return std::ssize(solutions_); }

  std::span<const ReducedSolution> solve(PointRows points, double tolerance) override {
    for (Index row = 0; network_ && row < points.size(); ++row) network_->load(row, points[row]);
    if (network_) engine_.run(guess_);
    for (Index next = 0;;) {
      for (Index slot = 0; slot < slots(); ++slot) {
        for (; !searches_[slot].solution && next < points.size(); ++next) {
          if (next % slots() == 0) prepare(points, next);
          if (std::isnan(solutions_[next].unsolved)) start(searches_[slot], next, points[next]);
        }
      }
      if (std::ranges::none_of(searches_, &Search::solution)) return std::span(solutions_).first(points.size());
      evaluate();
      for (Index slot = 0; slot < slots(); ++slot) {
        Search& search = searches_[slot];
        if (!search.solution) continue;
        if (advance(slot, tolerance) || ++search.iteration == most_reduced_iterations) search.solution = nullptr;
      }
    }
  }

 private:
  struct Search {
    DenseVector step, residual;  ///< The latest step, and the residual before it.
    SecantInverse inverse;
    ReducedSolution* solution = nullptr;  ///< It is null while the slot is free.
    std::span<const double> point;
    int iteration = 0;
    double work = 0, least_volume = 0;  ///< At the present coordinates.
    double last_size = 0;               ///< The energy norm of that step, or 0 if it was no whole one.
    bool has_residual = false, needs_tangent = false;
  };

  void record_programs() {
    expand_ = engine_.record("displacements",
                             [&](Tape& tape) { tape.assign(nodal_, part_.expand(tape.read(coordinates_))); });
    sum_forces_ = engine_.record("forces", [&](Tape& tape) {
      const Part::Forces forces = part_.forces(tape.read(own_nodal_));
      tape.assign(own_nodal_, forces.net);
      tape.assign(figures_, concatenate({forces.work, forces.least_volume}, 1));
    });
    project_ = engine_.record("reduced forces",
                              [&](Tape& tape) { tape.assign(coordinates_, part_.project(tape.read(nodal_))); });
    if (network_) guess_ = engine_.record("guess", [&](Tape& tape) { tape.assign(guesses_, (*network_)(tape)); });
  }

  Index slots() const { return std::ssize(searches_); }
  bool is_exact(const Search& search) const {
    return exact_ && (basis_.size() <= small_basis || search.iteration >= patient_iterations);
  }

  /// It reads the moduli that the part was last given.
  void write_coefficients(const ReducedSolution& solution, const FittedTangents& tangents, Index place) {
    basis_.tangent_coefficients(part_.young(), solution.coordinates, coefficient_values_);
    tangents.coefficients.write(span_of(coefficient_values_), place * coefficient_values_.size());
  }

  /// Gives as many points as there are slots their loads, guesses and first tangents. Those that need iterations are
  /// marked by NaN; the others have no meaning, or nothing acts there.
  void prepare(PointRows points, Index first) {
    for (Index row = first; row < std::min(first + slots(), points.size()); ++row) {
      ReducedSolution& solution = solutions_[row];
      scope_.set_point(points[row]);
      const bool has_meaning = loads_.evaluate(scope_, solution.coordinates, solution.forces) && part_.load(0, scope_);
      const bool is_at_rest = solution.coordinates.isZero(0) && solution.forces.isZero(0) &&
                              std::ranges::all_of(part_.submesh().pressures(), [](double value) { return value == 0; });
      solution.tail = 0;
      solution.unsolved = !has_meaning ? INFINITY : is_at_rest ? 0 : NAN;
      if (network_ && !is_at_rest)
        guesses_.read(span_of(solution.coordinates.tail(basis_.free())), row * basis_.size() + basis_.lifts());
      write_coefficients(solution, first_tangents_, row - first);
    }
    engine_.run(first_tangents_.program);
  }

  void start(Search& search, Index row, std::span<const double> point) {
    search.solution = &solutions_[row];
    search.solution->unsolved = INFINITY;
    search.point = point;
    search.iteration = 0;
    search.last_size = 0;
    search.has_residual = false;
    search.step = search.solution->coordinates.tail(basis_.free());
    first_tangents_.packed.read(span_of(packed_), row % slots() * packed_.size());
    search.needs_tangent = is_exact(search) || !search.inverse.reset(packed_, fitted_shift);
  }

  /// Leaves the reduced forces in the place of the coordinates. The elements take one point at a time, which keeps
  /// their fields in the cache, and spends nothing on a free slot.
  void evaluate() {
    for (Index slot = 0; slot < slots(); ++slot) {
      const ReducedSolution* solution = searches_[slot].solution;
      coordinates_.write(span_of((solution ? solution : solutions_.data())->coordinates), slot * basis_.size());
    }
    engine_.run(expand_);
    for (Index slot = 0; slot < slots(); ++slot) {
      if (searches_[slot].solution) sum_forces(slot);
    }
    engine_.run(project_);
  }

  void sum_forces(Index slot) {
    Search& search = searches_[slot];
    scope_.set_point(search.point);
    part_.load(0, scope_);
    std::visit(
        [&](auto& values) {
          nodal_.read(values, slot * std::ssize(values));
          own_nodal_.write(values);
          engine_.run(sum_forces_);
          own_nodal_.read(values);
          nodal_.write(values, slot * std::ssize(values));
        },
        nodal_values_);
    figures_.read(std::span(&search.work, 1), 0);
    figures_.read(std::span(&search.least_volume, 1), 1);
  }

  bool renew_tangent(Search& search) {
    scope_.set_point(search.point);
    if (is_exact(search)) {
      pack(exact_->compute(scope_, search.solution->coordinates), exact_values_);
      packed_ = exact_values_.cast<float>();
      return search.inverse.reset(packed_, 0);
    }
    part_.load(0, scope_);
    write_coefficients(*search.solution, later_tangent_, 0);
    engine_.run(later_tangent_.program);
    later_tangent_.packed.read(span_of(packed_));
    return search.inverse.reset(packed_, fitted_shift);
  }

  void shorten_step(Search& search, double share) const {
    search.solution->coordinates.tail(basis_.free()) -= (1 - share) * search.step;
    search.step *= share;
    search.last_size = 0;
  }

  /// Takes a step from the forces that `evaluate` has found, or takes back some of the last. Returns whether it is
  /// done.
  bool advance(Index slot, double tolerance) {
    Search& search = searches_[slot];
    ReducedSolution& solution = *search.solution;
    coordinates_.read(span_of(residual_), slot * basis_.size() + basis_.lifts());
    residual_ = solution.forces.segment(basis_.lifts(), basis_.free()) - residual_;
    if (!residual_.allFinite() || !(search.least_volume > Solid::least_volume)) {
      shorten_step(search, 0.5);
      return false;
    }
    if (search.has_residual) {
      const double before = search.residual.dot(search.step), after = residual_.dot(search.step);
      // A whole step of Newton's overshoots where a slender body turns, and the next one mends that.
      if (after < -(is_exact(search) ? 1000 : 3) * before) {
        shorten_step(search, std::clamp(before / (before - after), 0.2, 0.5));
        return false;
      }
    }
    if (search.needs_tangent || is_exact(search)) {
      if (!renew_tangent(search)) return true;
    } else if (search.has_residual) {
      search.residual -= residual_;
      search.inverse.update(search.step, search.residual);
    }
    search.step = search.residual = residual_;
    search.inverse.solve(search.step);
    search.has_residual = true;

    const double size = std::sqrt(std::max(search.step.dot(residual_), 0.0)),
                 norm = std::sqrt(std::max(search.work, size * size));
    const double share = size > 0 ? size / norm : 0, ratio = search.last_size > 0 ? size / search.last_size : 0.5;
    // The steps that would follow are taken to shrink as this one has, but by no more than half.
    const double rate = std::clamp(ratio, 0.5, 0.9), left = share * rate / (1 - rate);
    const bool keeps_guess = std::isinf(tolerance) && network_ && search.iteration == 0;
    auto unknowns = solution.coordinates.tail(basis_.free());
    if (!keeps_guess) unknowns += search.step;
    search.needs_tangent = share > large_step;
    search.last_size = size;
    const double goal = (search.inverse.is_doubtful() ? 0.25 : 1) * unsolved_share * std::min(tolerance, 0.05);
    const bool is_at_rounding = share < rounding_step * (ratio > 0.9 ? 1 : 0.05);
    if (!keeps_guess && !is_at_rounding && left > goal) return false;
    solution.unsolved = keeps_guess ? share : left;
    solution.tail = norm > 0 ? search.inverse.factor().tail_norm(unknowns, basis_.tail()) / norm : 0;
    return true;
  }

  const SampledBasis& basis_;
  Engine engine_;
  PointScope scope_;
  ReducedLoads loads_;
  Part part_;
  std::optional<CoordinateNetwork> network_;
  std::optional<ProjectedStiffness> exact_;
  Variable coordinates_, guesses_, nodal_, own_nodal_, figures_, terms_;
  FittedTangents first_tangents_, later_tangent_;
  Program guess_{}, expand_{}, sum_forces_{}, project_{};
  std::vector<ReducedSolution> solutions_;
  std::vector<Search> searches_;
  std::variant<std::vector<float>, std::vector<double>> nodal_values_;
  DenseVector residual_, coefficient_values_, exact_values_;
  Eigen::VectorXf packed_;
};

}  // namespace

std::unique_ptr<CoordinateSolver> newton_coordinates(const Domain& domain, const SampledBasis& basis, Index batch) {
  return std::make_unique<NewtonCoordinates>(domain, basis, batch, std::min(batch, newton_slots),
                                             domain.problem.base.settings.precision);
}

}  // namespace fempinn::detail
