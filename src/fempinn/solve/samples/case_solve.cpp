#include <fempinn/solve/samples/case_solve.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/solve/increments/tangent_solve.hpp>
#include <fempinn/solve/reference/regions.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/samples/mesh_samples.hpp>
#include <fempinn/solve/samples/voxel_samples.hpp>

namespace fempinn::detail {

/// The most, over the samples, of the largest modulus over the smallest.
struct Contrasts {
  double absolute = 1;
  double relative = 1;  ///< With each modulus over the element's mean: the condition number under a shared factor.
};

namespace {

/// Multigrid that suits its moduli takes 10 to 50 iterations. After this many it is taken to have stalled.
constexpr double least_patience = 100;
/// On the stencil, so many iterations take as long as a whole solve of such a body by algebraic multigrid.
constexpr double voxel_patience = 800;
/// Newton's method cannot change its preconditioner, so it has that of voxels only where that is sure to do well.
constexpr double largest_newton_contrast = 100;

Contrasts contrasts_of(const SampleField& field, std::span<const double> mean) {
  const auto spread = [](const std::vector<double>& values) {
    const auto [least, largest] = std::ranges::minmax(values);
    return largest / least;
  };
  Contrasts contrasts;
  std::vector<double> young(mean.size());
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, young);
    contrasts.absolute = std::max(contrasts.absolute, spread(young));
    for (std::size_t k = 0; k < young.size(); ++k) young[k] /= mean[k];
    contrasts.relative = std::max(contrasts.relative, spread(young));
  }
  return contrasts;
}

/// The contrast that a kept solve is set up for. It leaves room for later moduli, and the last covers them all.
double contrast_with_room(double contrast, bool is_newton) {
  if (is_newton && 3 * contrast <= largest_newton_contrast) return largest_newton_contrast;
  return 3 * contrast <= VoxelSamples::largest_float32_contrast ? VoxelSamples::largest_float32_contrast : 1e30;
}

}  // namespace

/// Whose moduli the preconditioner has.
enum class Moduli {
  mean,      ///< One factorisation serves all samples, and a batch shares each pass over it.
  own,       ///< Each sample's, in one structure.
  followed,  ///< Each sample's, in a multigrid that is coarsened anew along their jumps.
  tangent,   ///< The solver gives it matrices of its own.
};

struct Strategy {
  ReferenceOptions options;
  Moduli moduli = Moduli::mean;
  Index batch = 1;
  bool is_last = false;  ///< Whether there is no stronger one to try.
};

/// A preconditioner and a solver, on an engine of their own.
struct SolverStack {
  SolverStack(const ScaledCase& problem, const std::shared_ptr<Backend>& backend, const ReferenceOptions& options)
      : engine(backend, {.workspace_cap = problem.source().settings.workspace.value_or(unlimited)}),
        reference(body_of(problem), problem.elimination(), options) {}

  /// The user's mesh has been validated, but one that was derived from it has not.
  Body body_of(const ScaledCase& problem) {
    const Case& source = problem.source();
    return source.nodes_added > 0 || source.settings.touching == Touching::join
               ? problem.body(engine, element_rule(source))
               : Body(Internal(), engine, problem.mesh(), element_rule(source), problem.law());
  }

  bool is_direct() const { return reference.method() == SolveMethod::direct; }

  Engine engine;
  ReferenceSolve reference;
  std::unique_ptr<MeshSamples> solver;
};

class CaseSolve {
 public:
  CaseSolve(const Case& problem, const Goal& goal, const std::shared_ptr<Backend>& backend, const MemoryBudget& budget)
      : problem_(problem),
        goal_(goal),
        backend_(backend),
        budget_(budget),
        scaled_(problem),
        mean_(scaled_.mean_young(problem.samples())),
        contrasts_(contrasts_of(problem.young, mean_)),
        varies_(problem.young.varies()) {}

  SolveReport run(SampleRange samples, ResultSink& results, const Observer& observer) && {
    start_on_voxels();
    if (!voxels_) start_on_mesh(samples.size(), true);
    for (Index first = samples.first; first < samples.end;) {
      const Index count = std::min(solver().batch(), samples.end - first);
      if (!attempt(first, count, observer) && !strategy_.is_last) {
        is_on_voxels() ? leave_voxels(samples.end - first) : switch_to(stronger_strategy(), first);
        continue;
      }
      if (voxels_ && first + count == samples.end) voxels_->end_with_this_sample();
      solver().write(results);
      merge(report_, solver().take_report());
      first += count;
      if (observer.sample_done) observer.sample_done(first - samples.first, samples.size());
      if (strategy_.moduli == Moduli::followed && first < samples.end) switch_to(strategy_, first);
    }
    return std::move(report_);
  }

  /// Prepares for `solve_again`.
  void keep() {
    varies_ = true;
    contrasts_ = {contrast_with_room(contrasts_.absolute, problem_.material.has_value()), 1e4};
    start_on_voxels();
    if (!voxels_) start_on_mesh(1, true);
    preconditioned_.reserve(problem_.mesh.element_count());
    guess_.reserve(problem_.mesh.nodes.size());
  }

  double largest_contrast() const { return contrasts_.absolute; }

  SolveReport solve_again(std::optional<double> tolerance, std::span<const double> guess, ResultSink& results,
                          const Observer& observer) {
    const bool may_stay = !guess.empty() && !is_incremental(problem_);
    goal_ = may_stay && tolerance >= 1 ? Goal{*tolerance} : Goal::of_solve(tolerance);
    if (voxels_ && goal_.tolerance >= 1) {  // The bound on voxels is too loose to judge a guess by.
      voxels_.reset();
      start_on_mesh(1, true);
    }
    while (!attempt_again(guess, observer) && !strategy_.is_last) {
      is_on_voxels() ? leave_voxels(1) : switch_to(stronger_strategy(), 0);
      preconditioned_.clear();
    }
    strategy_.moduli = strategy_.moduli == Moduli::followed ? Moduli::own : strategy_.moduli;
    solver().write(results);
    return solver().take_report();
  }

 private:
  SampleSolver& solver() { return voxels_ ? static_cast<SampleSolver&>(*voxels_) : *stack_->solver; }
  bool is_on_voxels() const { return voxels_ || stack_->reference.is_on_voxels(); }

  void start_on_voxels() {
    voxels_ = VoxelSamples::make(scaled_, backend_, contrasts_.absolute, varies_);
    if (!voxels_) return;
    std::vector<double>().swap(mean_);
    const MemoryPlan plan = voxels_->plan();
    if (!budget_.fits(plan)) budget_.reject(problem_.name, plan);
    report_.arena_bytes = bound_arena_bytes_ = std::max(bound_arena_bytes_, plan.arena_bytes);
  }

  void start_on_mesh(Index samples, bool takes_voxels) {
    if (mean_.empty()) mean_ = scaled_.mean_young(problem_.samples());
    choose_first_strategy(samples, takes_voxels);
    fit_and_bind();
  }

  /// Stays with the voxels, to the end, if nothing else fits.
  void leave_voxels(Index samples) {
    voxels_.reset();
    try {
      start_on_mesh(samples, false);
    } catch (const Error& error) {
      if (error.failure() != Failure::memory) throw;
      stack_.reset();
      strategy_ = {};
      start_on_voxels();
      if (!voxels_) start_on_mesh(samples, true);
      strategy_.is_last = true;
    }
  }

  double digits() const { return std::max(1.0, -std::log10(std::max(goal_.tolerance, goal_.error))); }
  /// Roughly the applications of a preconditioner that one sample takes, if that has its moduli.
  double applications() const { return problem_.material ? 50 : 2 + digits() / 2; }
  /// The factor on the iterations under the mean moduli.
  double slowdown() const { return std::sqrt(contrasts_.relative); }

  /// What a preconditioner of other moduli costs, where their ratios to the sample's have this spread.
  double extra_iterations(double spread) const {
    return (stack_->is_direct() ? 1.2 : 2.5) * digits() * (std::sqrt(spread) - 1);
  }

  void choose_first_strategy(Index samples, bool takes_voxels) {
    if (is_incremental(problem_)) return choose_for_tangents();
    const bool may_share = !varies_ || !problem_.material;
    strategy_ = {};
    strategy_.options = {
        .factor_bytes = budget_.limit() / 2,
        .applications = applications() * (may_share ? slowdown() * static_cast<double>(samples) : 1),
        .contrast = contrasts_.absolute,
        .refactorises = varies_,
        .threads = problem_.settings.threads,
        .followed_young = varies_ ? std::span<const double>() : mean_,
        .takes_voxels = takes_voxels && (!problem_.material || contrasts_.absolute <= largest_newton_contrast)};
    stack_.emplace(scaled_, backend_, strategy_.options);
    if (stack_->reference.is_on_voxels()) {
      if (varies_) strategy_.moduli = Moduli::own;
      return;
    }
    if (!varies_ || (may_share && extra_iterations(contrasts_.relative) <= stack_->reference.factorisation_cost())) {
      const bool in_batches =
          problem_.mesh.node_count() < 100'000 && !problem_.known_displacement && !has_thermal_strain(problem_);
      strategy_.batch = std::min<Index>(samples, in_batches ? 4 : 1);
      return;
    }
    strategy_.moduli = Moduli::own;
    strategy_.options.applications = applications();
    if (may_share && stack_->is_direct()) stack_.emplace(scaled_, backend_, strategy_.options);
  }

  void choose_for_tangents() {
    strategy_ = {TangentSolve::reference_options(problem_, mean_, contrasts_.absolute, budget_.limit() / 2),
                 Moduli::tangent, 1, true};
    stack_.emplace(scaled_, backend_, strategy_.options);
  }

  /// First a preconditioner that is made for each sample, and then any factor that fits, in float64.
  Strategy stronger_strategy() const {
    Strategy next{strategy_.options, varies_ ? Moduli::followed : Moduli::mean};
    if (varies_) next.options.applications = applications();
    next.is_last = next.moduli == strategy_.moduli || stack_->is_direct();
    if (!next.is_last) return next;
    next.options.multigrid_stalls = true;
    next.options.dtype = DType::float64;
    next.options.factor_bytes = budget_.limit();
    return next;
  }

  /// Keeps the present strategy, to the end, if the next does not fit.
  void switch_to(const Strategy& next, Index sample) {
    const Strategy present = std::exchange(strategy_, next);
    if (next.moduli == Moduli::followed) {
      scaled_.read(sample, followed_);
      strategy_.options.followed_young = followed_.young;
    }
    try {
      stack_.emplace(scaled_, backend_, strategy_.options);
      fit_and_bind();
    } catch (const Error& error) {
      if (error.failure() != Failure::memory) throw;
      strategy_ = {present.options, std::min(present.moduli, Moduli::own), 1, true};
      if (varies_) strategy_.options.followed_young = {};
      stack_.emplace(scaled_, backend_, strategy_.options);
      fit_and_bind();
    }
    if (stack_->is_direct()) strategy_.moduli = std::min(strategy_.moduli, Moduli::own);
  }

  MemoryPlan plan() {
    stack_->solver = make_sample_solver(scaled_, stack_->reference, strategy_.batch);
    MemoryPlan plan = stack_->engine.fit();
    // The buffers of results come after a first factorisation, but are there during later ones.
    const std::size_t buffers = SampleSolver::host_bytes(problem_);
    plan.setup_bytes = strategy_.options.refactorises || has_thermal_strain(problem_)
                           ? plan.setup_bytes + buffers
                           : std::max(plan.setup_bytes, buffers);
    report_.arena_bytes = std::max(bound_arena_bytes_, plan.arena_bytes);
    return plan;
  }

  void fit_and_bind() {
    const auto replan = [&] {
      stack_.emplace(scaled_, backend_, strategy_.options);
      return plan();
    };
    budget_.fit_factor(problem_.name, plan(), [&](std::size_t factor_bytes) {
      strategy_.batch = 1;
      strategy_.options.factor_bytes = factor_bytes;
      MemoryPlan smaller = replan();
      if (factor_bytes > 0 || budget_.fits(smaller) || strategy_.options.followed_young.empty()) return smaller;
      strategy_.options.followed_young = {};
      return replan();
    });
    stack_->engine.bind();
    stack_->solver->vacate_stresses();
    bound_arena_bytes_ = report_.arena_bytes;
    if (strategy_.moduli == Moduli::mean) stack_->reference.factorise(mean_);
  }

  /// The iterations after which a stronger strategy is likely to be faster.
  double patience() const {
    if (strategy_.is_last) return LinearSolver::endless;
    if (is_on_voxels()) return voxels_ ? voxel_patience : voxel_patience / 3;
    if (stack_->is_direct()) return LinearSolver::endless;
    const double usual = least_patience * (strategy_.moduli == Moduli::mean ? slowdown() : 1);
    const bool may_follow = varies_ && strategy_.moduli != Moduli::followed;
    if (may_follow && contrasts_.absolute >= least_region_jump) return usual;
    return std::max(usual, stack_->reference.cost_of_a_factor().value_or(LinearSolver::endless));
  }

  bool attempt(Index first, Index count, const Observer& observer) {
    SampleSolver& solver = this->solver();
    solver.load(first, count);
    if (strategy_.moduli == Moduli::own || strategy_.moduli == Moduli::followed)
      stack_->reference.factorise(solver.latest().young);
    if (start_from_known_displacement(first)) return true;
    solver.reset();
    return solver.refine(goal_, patience(), observer);
  }

  /// It refreshes the preconditioner once the iterations that a stale one has cost would have paid for that.
  void refresh_if_it_pays(std::span<const double> young) {
    if (!preconditioned_.empty()) {
      double least = INFINITY, largest = 0;
      for (std::size_t k = 0; k < young.size(); ++k) {
        least = std::min(least, young[k] / preconditioned_[k]);
        largest = std::max(largest, young[k] / preconditioned_[k]);
      }
      if (least == 1 && largest == 1) return;
      wasted_iterations_ += extra_iterations(largest / least);
      if (!problem_.material && wasted_iterations_ <= stack_->reference.factorisation_cost()) return;
    }
    preconditioned_.clear();
    stack_->reference.factorise(young);
    preconditioned_.assign(young.begin(), young.end());
    wasted_iterations_ = 0;
  }

  bool attempt_again(std::span<const double> guess, const Observer& observer) {
    SampleSolver& solver = this->solver();
    solver.load(0, 1);
    if (!voxels_ && strategy_.moduli != Moduli::tangent) refresh_if_it_pays(solver.latest().young);
    if (guess.empty() || is_incremental(problem_)) {
      solver.reset();
      return solver.refine(goal_, patience() + wasted_iterations_, observer);
    }
    guess_.assign(guess.begin(), guess.end());
    for (double& value : guess_) value /= solver.latest().units.displacement;
    solver.guess(guess_);
    goal_.tolerance < 1 ? solver.adopt() : solver.assess(LinearSolver::endless);
    return solver.refine(goal_, patience() + wasted_iterations_, observer);
  }

  bool start_from_known_displacement(Index sample) {
    if (!problem_.known_displacement || is_incremental(problem_)) return false;
    std::vector<double> displacement(problem_.known_displacement.size());
    problem_.known_displacement.read(problem_.numbers[sample], displacement);
    if (std::isnan(displacement[0])) return false;
    SampleSolver& solver = *stack_->solver;
    for (double& value : displacement) value /= solver.latest().units.displacement;
    solver.guess(displacement);
    solver.assess(LinearSolver::endless);
    return true;
  }

  const Case& problem_;
  Goal goal_;
  const std::shared_ptr<Backend>& backend_;
  const MemoryBudget& budget_;
  ScaledCase scaled_;
  std::vector<double> mean_;
  Contrasts contrasts_;
  bool varies_;  ///< Whether the moduli change from sample to sample.
  ScaledSample followed_;
  Strategy strategy_;
  std::unique_ptr<VoxelSamples> voxels_;  ///< It has one of these two.
  std::optional<SolverStack> stack_;
  std::size_t bound_arena_bytes_ = 0;  ///< The largest so far.
  SolveReport report_;
  // Of a kept solve.
  std::vector<double> preconditioned_, guess_;
  double wasted_iterations_ = 0;
};

KeptSolve::KeptSolve(const Case& problem, const std::shared_ptr<Backend>& backend)
    : budget_(*backend, problem),
      solve_(std::make_unique<CaseSolve>(problem, Goal::of_solve(problem.settings.tolerance), backend, budget_)) {
  solve_->keep();
}

KeptSolve::~KeptSolve() = default;

double KeptSolve::largest_contrast() const { return solve_->largest_contrast(); }

SolveReport KeptSolve::solve(std::optional<double> tolerance, std::span<const double> guess, ResultSink& results,
                             const Observer& observer) {
  return solve_->solve_again(tolerance, guess, results, observer);
}

SolveReport solve_samples(const Case& problem, SampleRange samples, const Goal& goal,
                          const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, ResultSink& results,
                          const Observer& observer) {
  const Stopwatch stopwatch;
  SolveReport report = CaseSolve(problem, goal, backend, budget).run(samples, results, observer);
  report.device = backend->name();
  report.seconds = stopwatch.seconds();
  return report;
}

SolveReport solve_solid(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                        const Observer& observer) {
  const MemoryBudget budget(*backend, problem, results);
  backend->stop_requested = observer.stop_requested;
  warn_of_locking(problem, observer);
  Goal goal = Goal::of_solve(problem.settings.tolerance);
  if (problem.material && problem.tolerance_is_of_error) std::swap(goal.tolerance, goal.error);
  return solve_samples(problem, {0, problem.samples()}, goal, backend, budget, results, observer);
}

}  // namespace fempinn::detail
