#include <fempinn/solve/reference/multigrid.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/linalg/prolongator.hpp>
#include <fempinn/solve/reference/vertex_coarsening.hpp>

namespace fempinn::detail {
namespace {

struct Smoothing {
  int degree;
  double lowest;
};

/// Coarse levels cost little, so they are smoothed more.
constexpr Smoothing mesh_smoothing{2, 0.12};
constexpr Smoothing coarse_smoothing{4, 0.05};

/// Lanczos steps approach the largest eigenvalue from below.
constexpr double eigenvalue_margin = 1.08;
/// A grid this small is never coarsened again.
constexpr Index few_coarse_nodes = 40;

Pattern diagonal_pattern(Index rows) {
  Pattern pattern{std::vector<std::int32_t>(rows + 1), std::vector<std::int32_t>(rows)};
  std::iota(pattern.starts.begin(), pattern.starts.end(), 0);
  std::iota(pattern.columns.begin(), pattern.columns.end(), 0);
  return pattern;
}

}  // namespace

void write_random_signs(const Variable& variable) {
  Random random(1);
  std::array<float, 4096> signs{};
  const Index count = variable.shape().size();
  for (Index offset = 0; offset < count; offset += std::ssize(signs)) {
    for (float& sign : signs) sign = random.bits() % 2 == 0 ? 1 : -1;
    variable.write(std::span<const float>(signs).first(std::min(std::ssize(signs), count - offset)), offset);
  }
}

Multigrid::Multigrid(const Body& body, const StiffnessRows& stiffness, Product product, DType dtype,
                     FunctionRef<bool(const FactorCost&)> affordable, ThreadPool& pool)
    : body_(body),
      product_(std::move(product)),
      is_quadratic_(has_quadratic_elements(body.mesh())),
      tridiagonal_(body.engine().variable("Lanczos matrix", Role::solver, {lanczos_steps, 2}, dtype)) {
  const Grid& grid = stiffness.grid();
  for (Index finer_nodes = grid.active_nodes(); !coarsest_;) {
    add_level(levels_.empty() ? grid : *levels_.back().coarse, stiffness.elimination(), dtype, pool);
    const Grid& coarse = *levels_.back().coarse;
    // Coarsening stalls once most bodies are down to one node, and then the factor is small.
    const bool is_last = coarse.nodes() <= few_coarse_nodes || 3 * coarse.nodes() > 2 * finer_nodes;
    if (auto dissection = dissect(coarse, [&](const FactorCost& cost) { return is_last || affordable(cost); })) {
      coarsest_.emplace(body.engine(), std::move(*dissection), dtype);
      scratch_bytes_ =
          std::max(scratch_bytes_, coarsest_->scratch_bytes() + coarse.width * coarse.width * sizeof(double) *
                                                                    (coarse.graph.entries() + coarse.nodes()));
    }
    finer_nodes = coarse.nodes();
  }
}

void Multigrid::add_level(const Grid& grid, const Elimination& elimination, DType dtype, ThreadPool& pool) {
  Engine& engine = body_.engine();
  const Index nodes = grid.nodes();
  const int width = grid.width;
  const Index stored = levels_.empty() ? 0 : grid.graph.entries();
  const bool to_vertices = levels_.empty() && is_quadratic_;
  const int coarse_width = to_vertices ? width : modes_of(width);
  Level level{to_vertices ? aggregate_vertices(body_.mesh(), elimination, grid) : aggregate(grid, pool)};
  level.coarse = coarse_grid(grid, level.aggregation, coarse_width, pool);
  const Index aggregates = level.aggregation.count;
  const Index entries = level.aggregation.prolongator.entries();
  if (stored > 0) level.matrix = {engine, "coarse stiffness", {nodes, nodes, stored}, {width, width}, dtype};
  level.smoother = {engine, "smoother", {nodes, nodes, nodes}, {width, width}, dtype};
  level.prolongator = {engine, "prolongator", {nodes, aggregates, entries}, {width, coarse_width}, dtype};
  level.restriction = {engine, "restriction", {aggregates, nodes, entries}, {coarse_width, width}, dtype};
  level.start = engine.variable("Lanczos start", Role::solver, {1, nodes, width}, dtype);
  const std::size_t staging = std::max(
      {level.prolongator.write_bytes(), level.smoother.write_bytes(), stored > 0 ? level.matrix.write_bytes() : 0});
  const std::size_t numbers = to_vertices ? VertexCoarsening::bytes(grid, level.aggregation, *level.coarse)
                                          : Prolongator::bytes(grid, level.aggregation, *level.coarse, pool.size());
  scratch_bytes_ = std::max(scratch_bytes_, numbers + sizeof(double) * width * width * stored + staging);
  levels_.push_back(std::move(level));

  Level& added = levels_.back();
  added.lanczos = engine.record("smoother's eigenvalue", [&](Tape& tape) {
    const auto matrix = [&](const Tensor& x) { return product(levels_.size() - 1, x); };
    tape.assign(tridiagonal_, lanczos(matrix, added.smoother, tape.read(added.start)));
  });
}

void Multigrid::factorise(const StiffnessRows& stiffness, RowSource matrix, ThreadPool& pool) const {
  const Grid* grid = &stiffness.grid();
  std::vector<double> modes;
  if (!is_quadratic_) modes = rigid_body_modes(*grid, stiffness.free());
  std::vector<double> blocks;
  const auto rows = [&](Index chunk, RowVisitor visit) {
    if (grid == &stiffness.grid()) return matrix(chunk, visit);
    for (const std::int32_t node : grid->chunks[chunk]) {
      visit(node, &blocks[Index{grid->graph.starts[node]} * grid->width * grid->width]);
    }
  };
  for (const Level& level : levels_) {
    release_free_heap();
    if (is_quadratic_ && grid == &stiffness.grid()) {
      VertexCoarsening numbers(*grid, stiffness.free(), level.aggregation, *level.coarse, rows, pool);
      write_smoother(level, numbers.inverse_diagonal, pool);
      write_transfers(level, numbers.prolongator, pool);
      grid = &*level.coarse;
      blocks = std::move(numbers.coarse_matrix);
      modes = rigid_body_modes(*grid, numbers.coarse_free);
      continue;
    }
    if (!blocks.empty()) level.matrix.write(grid->graph, pool, std::span<const double>(blocks));
    Prolongator prolongator(*grid, level.aggregation, std::exchange(modes, {}), rows, pool);
    const double largest = write_smoother(level, prolongator.inverse_diagonal(), pool);
    prolongator.smooth(4 / (3 * largest), pool);
    release_free_heap();
    write_transfers(level, prolongator.blocks(), pool);
    release_free_heap();
    blocks = prolongator.coarse_matrix(*level.coarse, rows, pool);
    modes = prolongator.coarse_modes();
    grid = &*level.coarse;
  }
  release_free_heap();
  // Coarse modes that depend on each other lose a pivot, which does no harm.
  coarsest_->factorise(*grid, rows, pool);
}

void Multigrid::write_transfers(const Level& level, std::span<const float> prolongator, ThreadPool& pool) {
  level.prolongator.write(level.aggregation.prolongator, pool, prolongator);
  level.restriction.write_transposed(level.aggregation.prolongator, pool, prolongator);
}

/// Returns the largest eigenvalue of inv(D) A.
double Multigrid::write_smoother(const Level& level, std::span<const double> inverse_diagonal, ThreadPool& pool) const {
  const Index nodes = level.start.shape()[1];
  const Index block = std::ssize(inverse_diagonal) / nodes;
  const auto write = [&](double scale) {
    level.smoother.write(diagonal_pattern(nodes), pool, [&](Index node, double* values) {
      for (Index k = 0; k < block; ++k) values[k] = scale * inverse_diagonal[node * block + k];
    });
  };
  write(1);
  write_random_signs(level.start);
  body_.engine().run(level.lanczos);
  const double largest = largest_eigenvalue(tridiagonal_.values());
  write(1 / (eigenvalue_margin * largest));
  return largest;
}

void Multigrid::finish() {
  for (Level& level : levels_) {
    level.aggregation = {};
    level.coarse.reset();
  }
  coarsest_->finish();
}

Tensor Multigrid::product(std::size_t level, const Tensor& x) const {
  return level > 0 ? levels_[level].matrix(x) : product_(x);
}

/// The smoother and the prolongator are zero at supports, so no product needs a mask.
Tensor Multigrid::cycle(std::size_t level, const Tensor& residual) const {
  if (level == levels_.size()) return (*coarsest_)(residual);
  const Level& here = levels_[level];
  const Smoothing smoothing = level == 0 ? mesh_smoothing : coarse_smoothing;
  const auto matrix = [&](const Tensor& x) { return product(level, x); };
  const auto smooth = [&](const Tensor& b) {
    return chebyshev(matrix, here.smoother, b, smoothing.degree, smoothing.lowest);
  };
  Tensor x = smooth(residual);
  x = here.prolongator(cycle(level + 1, here.restriction(residual - matrix(x))), x);
  return x + smooth(residual - matrix(x));
}

}  // namespace fempinn::detail
