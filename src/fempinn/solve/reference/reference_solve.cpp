#include <fempinn/solve/reference/reference_solve.hpp>

#include <algorithm>
#include <cmath>
#include <future>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/solve/bound/load_paths.hpp>
#include <fempinn/solve/reference/difficulty.hpp>
#include <fempinn/solve/reference/multigrid.hpp>
#include <fempinn/solve/reference/regions.hpp>
#include <fempinn/solve/reference/vertex_coarsening.hpp>

namespace fempinn::detail {
namespace {

/// Nanoseconds on one core, from counts of the arithmetic. Only their ratios matter. The rates were measured with AVX2
/// on blocks of hexahedra.
struct SolverTimes {
  double product = 0, assembly = 0, cycle = 0, hierarchy = 0;

  SolverTimes(const Body& body, const Grid& grid) {
    const Mesh& mesh = body.mesh();
    for (Index element = 0; element < mesh.element_count(); ++element) {
      const Cell& cell = cell_of(mesh, element);
      const double nodes = cell.node_count();
      const auto points = static_cast<double>(cell.points(body.kind(element) == ElementKind::reduced).size());
      // The eight-node hexahedron has kernels of its own, which take about half the time.
      product += (points * (18 * nodes + 100) / 12 + 4 * nodes) / (is_hex8(mesh, element) ? 2 : 1);
      assembly += nodes * nodes * (6 * points + 30);
    }
    const auto entries = static_cast<double>(grid.graph.entries());
    cycle = 4 * product + 4 * entries;
    hierarchy = has_quadratic_elements(mesh) ? assembly + 80 * entries : 2 * assembly + 185 * entries;
  }

  static double factorisation(const FactorCost& cost) { return cost.multiply_adds / 8 + 15 * cost.values; }
  static double substitution(const FactorCost& cost) { return 0.4 * cost.values; }
};

constexpr double polynomial_error = 1e-2;
constexpr int highest_degree = 32;
/// Above this degree multigrid crawls, and a factor is worth any memory that it may have.
constexpr int crawling_degree = 9;

/// The error of a Chebyshev polynomial over [lowest, 1] is 1 / cosh(degree rate), where tanh(rate / 2)^2 = lowest.
int degree_for(double condition) {
  return static_cast<int>(std::ceil(std::acosh(1 / polynomial_error) / (2 * std::atanh(1 / std::sqrt(condition)))));
}
double lowest_for(int degree) { return std::pow(std::tanh(std::acosh(1 / polynomial_error) / (2 * degree)), 2); }

}  // namespace

struct ReferenceSolve::State {
  Body body;
  ReferenceOptions options;
  int degree = 0;
  double factorisation_cost = 0;
  Variable free, young;
  std::optional<StiffnessRows> stiffness;
  std::optional<DirectSolve> direct;
  std::optional<Multigrid> multigrid;
  std::optional<double> cost_of_a_factor;
  std::optional<LoadPaths> load_paths;

  void choose_method(ThreadPool& pool);
};

void ReferenceSolve::State::choose_method(ThreadPool& pool) {
  const Grid& grid = stiffness->grid();
  const auto nodes = static_cast<double>(grid.active_nodes());
  const bool crawls = degree > crawling_degree || options.multigrid_stalls;
  const auto fits = [&](const FactorCost& cost, double usual_bytes) {
    const double bytes = DirectSolve::bytes(cost, options.dtype);
    return bytes <= static_cast<double>(options.factor_bytes) && (crawls || bytes <= usual_bytes);
  };
  const SolverTimes times(body, grid);
  const double iteration = times.cycle + times.product;
  const double multigrid_time = times.hierarchy + options.applications * degree * iteration;

  // The factor is the surer of the two, so it wins a close race.
  const auto is_better = [&](const FactorCost& cost) {
    const double time = SolverTimes::factorisation(cost) + options.applications * SolverTimes::substitution(cost);
    const bool might_fit = DirectSolve::bytes(cost, DType::float64) <= 2 * static_cast<double>(options.factor_bytes);
    cost_of_a_factor = might_fit ? std::optional(SolverTimes::factorisation(cost) / iteration) : std::nullopt;
    return options.method == SolveMethod::direct || nodes == 0 || (options.multigrid_stalls && fits(cost, 0)) ||
           (time <= 1.5 * multigrid_time + 1e8 && fits(cost, 0x1p29 + 2000 * nodes));
  };
  if (options.method != SolveMethod::multigrid || nodes == 0) {
    if (std::optional<Dissection> dissection = dissect(grid, is_better)) {
      const FactorCost cost = cost_of(*dissection);
      factorisation_cost =
          (SolverTimes::factorisation(cost) + times.assembly) / (SolverTimes::substitution(cost) + times.product + 1);
      cost_of_a_factor.reset();
      direct.emplace(body.engine(), std::move(*dissection), options.dtype);
      return;
    }
  }

  // The coarsest level should be a small part of the whole.
  const double share = crawls ? 1 : 0.2;
  const auto is_small = [&](const FactorCost& cost) {
    return SolverTimes::factorisation(cost) <= share * multigrid_time &&
           SolverTimes::substitution(cost) <= share * iteration && fits(cost, 0x1p25 + 500 * nodes);
  };
  stiffness->set_regions(stiff_regions(body.mesh(), std::exchange(options.followed_young, {})));
  multigrid.emplace(body, grid, options.dtype, is_small, pool, options.laplacian);
  factorisation_cost = times.hierarchy / iteration;
  degree = std::min(degree, highest_degree);
}

ReferenceSolve::ReferenceSolve(const Body& body, std::span<const std::uint8_t> fixed, const ReferenceOptions& options)
    : state_(std::make_unique<State>(State{body, options})) {
  State& state = *state_;
  Engine& engine = body.engine();
  if (options.threads <= 0) state.options.threads = usable_cores();
  double poisson = 0;
  for (Index element = 0; element < body.element_count(); ++element) poisson = std::max(poisson, body.poisson(element));
  const Difficulty difficulty = difficulty_of(body.mesh(), poisson);
  if (difficulty.float32_error() * std::sqrt(options.contrast) > polynomial_error) {
    state.options.dtype = DType::float64;
  }
  state.degree = degree_for(difficulty.cycle_condition);
  state.free = engine.variable("free unknowns", Role::solver, {1, body.node_count(), 3}, DType::float32);
  state.young = engine.variable("reference moduli", Role::solver, {1, body.element_count()}, DType::float64);
  ThreadPool pool(state.options.threads);
  state.stiffness.emplace(body, free_unknowns(body.mesh(), fixed), options.laplacian, pool);
  state.choose_method(pool);

  const auto write_free = [&state] {
    const std::span<const std::uint8_t> free = state.stiffness->free();
    state.free.write(std::vector<float>(free.begin(), free.end()));
  };
  engine.defer(write_free, state.stiffness->scratch_bytes(state.options.threads) +
                               std::max(state.free.type().bytes(), state.direct ? state.direct->scratch_bytes()
                                                                                : state.multigrid->scratch_bytes()));
  release_free_heap();
}

ReferenceSolve::~ReferenceSolve() = default;

void ReferenceSolve::factorise(std::span<const double> young) {
  State& state = *state_;
  if (!state.stiffness) refuse("ReferenceSolve: a second factorisation needs ReferenceOptions::refactorises");
  if (std::ssize(young) != state.body.element_count()) {
    refuse("ReferenceSolve: {} moduli for {} elements", young.size(), state.body.element_count());
  }
  state.young.write(young);
  ThreadPool pool(state.options.threads);
  // The paths are laid by one thread, so that runs beside the factorisation.
  std::future<void> routing =
      std::async(pool.size() > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred, [&] {
        if (state.load_paths) state.load_paths->route(young);
      });
  const auto rows = [&](Index chunk, RowVisitor visit) { state.stiffness->assemble(young, chunk, visit); };
  if (state.multigrid) {
    state.multigrid->factorise(*state.stiffness, young, pool);
  } else {
    state.direct->factorise(state.stiffness->grid(), rows, pool);
  }
  routing.get();
  if (!state.options.refactorises) {
    state.stiffness.reset();
    state.multigrid ? state.multigrid->finish() : state.direct->finish();
  }
  release_free_heap();
}

const Body& ReferenceSolve::body() const { return state_->body; }
SolveMethod ReferenceSolve::method() const { return state_->direct ? SolveMethod::direct : SolveMethod::multigrid; }
double ReferenceSolve::factorisation_cost() const { return state_->factorisation_cost; }

std::optional<double> ReferenceSolve::cost_of_a_factor() const { return state_->cost_of_a_factor; }

LoadPaths& ReferenceSolve::load_paths() const {
  State& state = *state_;
  if (state.load_paths) return *state.load_paths;
  std::vector<std::uint8_t> fixed(state.stiffness->free().size());
  std::ranges::transform(state.stiffness->free(), fixed.begin(), [](std::uint8_t free) { return free == 0; });
  return state.load_paths.emplace(state.body, fixed, state.options.threads);
}

std::string ReferenceSolve::description() const {
  const char* precision = name_of(state_->options.dtype);
  if (state_->direct) return fmt::format("reference solve: a {} Cholesky factor", precision);
  return fmt::format("reference solve: {} cycles of {} multigrid on {} levels", state_->degree, precision,
                     state_->multigrid->levels());
}

Tensor ReferenceSolve::free(Tape& tape, DType dtype) const { return cast(tape.read(state_->free), dtype); }
Tensor ReferenceSolve::young(Tape& tape, DType dtype) const { return cast(tape.read(state_->young), dtype); }

Tensor ReferenceSolve::precondition(const Tensor& residual) const {
  const State& state = *state_;
  const Label label(residual.tape(), "preconditioner");
  const Tensor largest = max(abs(residual), {1, 2}, Keep::axes);
  const Tensor unit = cast(residual * where(largest, 1 / largest, 0), state.options.dtype);
  return cast(state.direct ? (*state.direct)(unit) : state.multigrid->cycle(unit), residual.dtype()) * largest;
}

Tensor ReferenceSolve::apply(const Tensor& forces) const {
  const State& state = *state_;
  const Label label(forces.tape(), "reference solve");
  const Tensor b = cast(forces, state.options.dtype);
  if (state.direct) return cast((*state.direct)(b), forces.dtype());
  const auto stiffness = [&](const Tensor& x) { return state.multigrid->product(x); };
  const auto cycle = [&](const Tensor& residual) { return state.multigrid->cycle(residual); };
  return cast(chebyshev(stiffness, cycle, b, state.degree, lowest_for(state.degree)), forces.dtype());
}

}  // namespace fempinn::detail
