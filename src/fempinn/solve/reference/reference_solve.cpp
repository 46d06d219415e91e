#include <fempinn/solve/reference/reference_solve.hpp>

#include <algorithm>
#include <cmath>
#include <future>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/autodiff/layout.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/solve/bound/remainder_bound.hpp>
#include <fempinn/solve/reference/difficulty.hpp>
#include <fempinn/solve/reference/multigrid.hpp>
#include <fempinn/solve/reference/regions.hpp>
#include <fempinn/solve/reference/vertex_coarsening.hpp>
#include <fempinn/voxel/voxel_body.hpp>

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
    if (grid.width > 1) return;
    // A scalar has a ninth of the entries, and its matrix is stored.
    product /= 2;
    assembly /= 6;
    cycle = 4 * entries;
    hierarchy = assembly + 30 * entries;
  }

  static double factorisation(const FactorCost& cost) { return cost.multiply_adds / 8 + 15 * cost.values; }
  static double substitution(const FactorCost& cost) { return 0.4 * cost.values; }
};

constexpr double polynomial_error = 1e-2;
constexpr int highest_degree = 32;
/// An iteration that cuts its residual ten thousand times can bear this error in its products.
constexpr double largest_product_error = 1e-4;
constexpr Index fewest_float32_nodes = 20'000;
/// Above this degree multigrid crawls, and a factor is worth any memory that it may have.
constexpr int crawling_degree = 9;

/// On a plain block of voxels, the condition number of their cycle is lower than that of algebraic multigrid by this
/// factor. It was measured on cantilevers with uniform and with random moduli.
constexpr double plain_block_gain = 2.5;

/// The error of a Chebyshev polynomial over [lowest, 1] is 1 / cosh(degree rate), where tanh(rate / 2)^2 = lowest.
int degree_for(double condition) {
  return static_cast<int>(std::ceil(std::acosh(1 / polynomial_error) / (2 * std::atanh(1 / std::sqrt(condition)))));
}
double lowest_for(int degree) { return std::pow(std::tanh(std::acosh(1 / polynomial_error) / (2 * degree)), 2); }

}  // namespace

struct ReferenceSolve::State {
  Body body;
  DofMap dofs;
  ReferenceOptions options;
  int degree = 0;
  double factorisation_cost = 0;
  Variable young, rounded_young;
  std::optional<StiffnessRows> stiffness;
  std::optional<BlockMatrix> matrix;  ///< Where it is stored.
  std::vector<double> blocks;         ///< Its values on the host, which are kept from one tangent matrix to the next.
  std::optional<DirectSolve> direct;
  std::optional<Multigrid> multigrid;
  std::optional<VoxelMesh> voxels;
  std::optional<VoxelBody> voxel_body;
  bool suits_float32_products = false;
  std::optional<double> cost_of_a_factor;
  std::optional<RemainderBound> remainder;

  bool is_scalar() const { return body.law().unknown == Unknown::scalar; }
  void choose_method(ThreadPool& pool);
  void store_matrix();
  void factorise(RowSource rows, bool refreshes, ThreadPool& pool);
  Tensor product(const Tensor& x) const;
  Tensor cycle(const Tensor& b) { return voxel_body ? voxel_body->precondition(b) : multigrid->cycle(b); }

  /// The factor and multigrid work on the free unknowns, and on one value a node for a scalar.
  Tensor on_grid(const Tensor& forces, LinearMap map) const {
    if (dofs.is_plain() && !is_scalar()) return map(forces);
    const Tensor reduced = dofs.reduce(forces);
    return dofs.follow(is_scalar() ? with_zero_axes(map(slice(reduced, 2, 0, 1))) : map(reduced));
  }
};

void ReferenceSolve::State::store_matrix() {
  const Grid& grid = stiffness->grid();
  matrix.emplace(body.engine(), "stiffness", SparseSize{grid.nodes(), grid.nodes(), grid.graph.entries()},
                 BlockMatrix::Block{grid.width, grid.width}, options.dtype);
}

Tensor ReferenceSolve::State::product(const Tensor& x) const {
  if (matrix) return (*matrix)(x);
  const Tensor moduli = x.tape().read(rounded_young);
  if (is_scalar()) return slice(stiffness_product(body, with_zero_axes(x), moduli), 2, 0, 1);
  const Tensor u = dofs.is_plain() ? x : dofs.follow(dofs.free(x.tape(), x.dtype()) * x);
  const Tensor forces = options.laplacian ? point_stress_force(body, point_gradient(body, u), moduli)
                                          : stiffness_product(body, u, moduli);
  return dofs.is_plain() ? forces : dofs.reduce(forces);
}

void ReferenceSolve::State::factorise(RowSource rows, bool refreshes, ThreadPool& pool) {
  const Grid& grid = stiffness->grid();
  const Index block = grid.width * grid.width;
  if (matrix) blocks.resize(block * grid.graph.entries());
  const auto stored_rows = [&](Index chunk, RowVisitor visit) {
    for (const std::int32_t node : grid.chunks[chunk]) visit(node, &blocks[block * grid.graph.starts[node]]);
  };
  if (matrix) {
    pool.for_each(grid.chunks.rows(), [&](Index chunk, int) {
      rows(chunk, [&](Index node, const double* row) {
        std::copy_n(row, block * std::ssize(grid.graph[node]), &blocks[block * grid.graph.starts[node]]);
      });
    });
    matrix->write(grid.graph, pool, std::span<const double>(blocks));
  }
  if (!refreshes) return;
  const RowSource source = matrix ? RowSource(stored_rows) : rows;
  multigrid ? multigrid->factorise(*stiffness, source, pool) : direct->factorise(grid, source, pool);
  if (!options.takes_matrices) std::vector<double>().swap(blocks);
}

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
           (time <= (crawls ? 1.5 : 1.1) * multigrid_time + (crawls ? 1e8 : 1.5e7) &&
            fits(cost, 0x1p29 + 2000 * nodes));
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
  if (is_scalar() && !matrix) store_matrix();
  if (!matrix) rounded_young = body.engine().variable("multigrid moduli", Role::solver, young.shape(), options.dtype);
  multigrid.emplace(body, *stiffness, std::bind_front(&State::product, this), options.dtype, is_small, pool);
  factorisation_cost = times.hierarchy / iteration;
  degree = std::min(degree, highest_degree);
}

ReferenceSolve::ReferenceSolve(const Body& body, std::span<const std::uint8_t> fixed, const ReferenceOptions& options)
    : ReferenceSolve(body, std::make_shared<const Elimination>(body.mesh(), fixed, body.law().unknown), options) {}

ReferenceSolve::ReferenceSolve(const Body& body, std::shared_ptr<const Elimination> elimination,
                               const ReferenceOptions& options)
    : state_(new State{body, {body.engine(), std::move(elimination)}, options}) {
  State& state = *state_;
  Engine& engine = body.engine();
  if (options.threads <= 0) state.options.threads = usable_cores();
  double poisson = 0;
  for (Index element = 0; element < body.element_count(); ++element) poisson = std::max(poisson, body.poisson(element));
  const Difficulty difficulty = difficulty_of(body.mesh(), poisson);
  // Rounding a stored matrix costs the whole condition number, and rounding a vector only its root.
  const double gain = options.takes_matrices || state.is_scalar() ? difficulty.rounding_gain : 1;
  if (gain * difficulty.float32_error() * std::sqrt(options.contrast) > polynomial_error) {
    state.options.dtype = DType::float64;
  }
  state.degree = degree_for(difficulty.cycle_condition);
  state.young = engine.variable("reference moduli", Role::solver, {1, body.element_count()}, DType::float64);
  state.suits_float32_products = body.node_count() >= fewest_float32_nodes &&
                                 difficulty.float32_error() * std::sqrt(options.contrast) < largest_product_error;
  if (options.takes_voxels)
    state.voxels = suitable_voxels(body.mesh(), body.law(), body.rule(), state.dofs.elimination());
  if (state.voxels) {
    state.voxel_body.emplace(body, state.dofs.elimination(), *state.voxels, state.options.dtype);
    state.rounded_young = engine.variable("multigrid moduli", Role::solver, state.young.shape(), state.options.dtype);
    state.factorisation_cost = 1;
    // Of an odd degree, the polynomial stays positive where the cycle overshoots.
    if (is_plain_block(*state.voxels, options.contrast))
      state.degree = degree_for(difficulty.cycle_condition / plain_block_gain) | 1;
    return;
  }
  ThreadPool pool(state.options.threads);
  state.stiffness.emplace(body, state.dofs.elimination(), options.laplacian, pool);
  if (options.takes_matrices) state.store_matrix();
  state.choose_method(pool);
  const Grid& grid = state.stiffness->grid();
  const std::size_t stored =
      state.matrix ? sizeof(double) * grid.width * grid.width * grid.graph.entries() + state.matrix->write_bytes() : 0;
  engine.defer([] {}, state.stiffness->scratch_bytes(state.options.threads) + stored +
                          (state.direct ? state.direct->scratch_bytes() : state.multigrid->scratch_bytes()));
  release_free_heap();
}

ReferenceSolve::~ReferenceSolve() = default;

void ReferenceSolve::factorise(std::span<const double> young) {
  State& state = *state_;
  if (!state.stiffness && !state.voxels)
    refuse("ReferenceSolve: a second factorisation needs ReferenceOptions::refactorises");
  if (std::ssize(young) != state.body.element_count()) {
    refuse("ReferenceSolve: {} moduli for {} elements", young.size(), state.body.element_count());
  }
  state.young.write(young);
  if (state.rounded_young) state.rounded_young.write(young);
  ThreadPool pool(state.options.threads);
  // The paths are laid by one thread, so that runs beside the factorisation.
  std::future<void> routing =
      std::async(pool.size() > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred, [&] {
        if (state.remainder) state.remainder->route(young);
      });
  const auto rows = [&](Index chunk, RowVisitor visit) { state.stiffness->assemble(young, chunk, visit); };
  state.voxels ? state.voxel_body->set_moduli(young) : state.factorise(rows, true, pool);
  routing.get();
  if (state.remainder && !state.options.refactorises) state.remainder->finish();
  if (state.voxels) return;
  if (!state.options.refactorises) {
    state.stiffness.reset();
    state.multigrid ? state.multigrid->finish() : state.direct->finish();
  }
  release_free_heap();
}

void ReferenceSolve::set_matrix(FunctionRef<void(const StiffnessRows&, Index, RowVisitor)> assemble, bool refreshes) {
  ThreadPool pool(state_->options.threads);
  state_->factorise([&](Index chunk, RowVisitor visit) { assemble(*state_->stiffness, chunk, visit); }, refreshes,
                    pool);
}

Tensor ReferenceSolve::matrix_product(const Tensor& x) const {
  const Tensor own = cast(x, state_->options.dtype);
  return cast(state_->is_scalar() ? with_zero_axes(state_->product(slice(own, 2, 0, 1))) : state_->product(own),
              x.dtype());
}

const DofMap& ReferenceSolve::dofs() const { return state_->dofs; }

const Body& ReferenceSolve::body() const { return state_->body; }
SolveMethod ReferenceSolve::method() const { return state_->direct ? SolveMethod::direct : SolveMethod::multigrid; }
bool ReferenceSolve::is_on_voxels() const { return state_->voxels.has_value(); }
bool ReferenceSolve::suits_float32_products() const { return state_->suits_float32_products; }
double ReferenceSolve::factorisation_cost() const { return state_->factorisation_cost; }

std::optional<double> ReferenceSolve::cost_of_a_factor() const { return state_->cost_of_a_factor; }

RemainderBound& ReferenceSolve::remainder_bound() const {
  State& state = *state_;
  return state.remainder ? *state.remainder
                         : state.remainder.emplace(state.body, state.dofs.elimination(), state.options.threads);
}

std::string ReferenceSolve::description() const {
  const char* precision = name_of(state_->options.dtype);
  if (state_->direct) return fmt::format("reference solve: a {} Cholesky factor", precision);
  if (state_->voxels) return fmt::format("reference solve: {} multigrid on voxels", precision);
  return fmt::format("reference solve: {} cycles of {} multigrid on {} levels", state_->degree, precision,
                     state_->multigrid->levels());
}

Tensor ReferenceSolve::young(Tape& tape, DType dtype) const { return cast(tape.read(state_->young), dtype); }

Tensor ReferenceSolve::precondition(const Tensor& residual) const {
  State& state = *state_;
  const Label label(residual.tape(), "preconditioner");
  const Tensor largest = max(abs(residual), {1, 2}, Keep::axes);
  return state.on_grid(residual, [&](const Tensor& b) {
    const Tensor unit = cast(b * where(largest, 1 / largest, 0), state.options.dtype);
    return cast(state.direct ? (*state.direct)(unit) : state.cycle(unit), b.dtype()) * largest;
  });
}

Tensor ReferenceSolve::apply(const Tensor& forces) const {
  State& state = *state_;
  const Label label(forces.tape(), "reference solve");
  return state.on_grid(forces, [&](const Tensor& reduced) {
    const Tensor b = cast(reduced, state.options.dtype);
    if (state.direct) return cast((*state.direct)(b), forces.dtype());
    if (state.voxels && state.voxels->distortion == 0)
      return cast(state.voxel_body->polynomial(b, state.degree, lowest_for(state.degree)), forces.dtype());
    const auto stiffness = [&](const Tensor& x) { return state.product(x); };
    const auto cycle = [&](const Tensor& residual) { return state.cycle(residual); };
    return cast(chebyshev(stiffness, cycle, b, state.degree, lowest_for(state.degree)), forces.dtype());
  });
}

}  // namespace fempinn::detail
