#include <fempinn/voxel/cycle.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/linalg/chebyshev.hpp>

namespace fempinn::detail {
namespace {

/// The Jacobi sweeps each way. Coarse grids cost little, and miss thin features as often as the finest does, so they
/// get more. These took the least time on cubes of two phases, on cast iron and on an electrode, where W-cycles took
/// more.
constexpr int fine_sweeps = 2, coarse_sweeps = 4, coarsest_sweeps = 12;
/// Leaves room for the few modes that are a little stiffer than a bold smoother expects.
constexpr double stiffest_mode = 1.03;

/// The sweeps have the factors of Chebyshev's polynomial, large and small in turn so that nothing grows far. Two of
/// them damp the modes down to the softest that a coarser grid cannot hold, and more of them reach further.
double sweep_factor(Index components, int sweeps, int sweep) {
  const double low = (components == 1 ? 1 : 0.56) / (sweeps * sweeps);
  const int root = sweep % 2 == 0 ? sweep / 2 : sweeps - 1 - sweep / 2;
  return 2 / (stiffest_mode + low + (stiffest_mode - low) * std::cos(std::numbers::pi * (root + 0.5) / sweeps));
}

/// A grid that is coarser than a beam or a plate is thick cannot bend as that does. So coarsening ends at one voxel
/// across, with Chebyshev's iteration down to the first bending mode, whose eigenvalue falls as the slenderness to the
/// fourth power. This is its degree, or 0 for a grid that may be coarsened further. The factor was fitted to
/// cantilevers of 3 to 8 times their thickness, and the limits keep the iteration's time to a part of the finest
/// grid's.
int bending_degree(const VoxelShape& coarse, const VoxelShape& finest) {
  constexpr double factor = 4, fine_voxels_a_step = 100, most_steps = 400;
  const auto [thinnest, longest] = std::ranges::minmax(coarse.voxels);
  const double slenderness = slenderness_of(finest);
  if (thinnest > 1 || slenderness <= 2) return 0;
  const double affordable = std::min(static_cast<double>(finest.voxel_count()) / fine_voxels_a_step, most_steps);
  return static_cast<int>(std::min(factor * slenderness * static_cast<double>(longest), affordable)) | 1;
}

Tensor quotient_or_zero(const Operand& top, const Tensor& bottom) { return where(less(0, bottom), top / bottom, 0); }

/// A voxel alone has a stiffer mode than a uniform body of it. So a node takes the mean of its voxels' own eigenvalues,
/// less that excess as far as the eight are alike: not at all once one of them is void.
Tensor smoother_weights(const VoxelStiffness& stiffness, Index components, const Operand& boldness) {
  const VoxelShape& shape = stiffness.grid->shape();
  double steepest = 0, total = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double square = shape.nodes(axis) > 1 ? std::pow(shape.spacing[axis], -2) : 0;
    steepest = std::max(steepest, square);
    total += square;
  }
  const auto at_nodes = [&](const Tensor& x) {
    return transfer(Transfer::to_nodes, *stiffness.grid, *stiffness.grid, x);
  };
  if (components == 1) return quotient_or_zero(1, steepest / 2 * at_nodes(stiffness.mu));
  const Tensor lambda = stiffness.mu * maximum(stiffness.ratio, 0), sum = at_nodes(lambda);
  const Tensor likeness = clamp(quotient_or_zero(square(sum), at_nodes(square(lambda))) - 7, 0, 1);
  return quotient_or_zero(
      1, steepest * at_nodes(stiffness.mu) + (total - (total - steepest) * likeness * boldness) / 2 * sum);
}

}  // namespace

double slenderness_of(const VoxelShape& shape) {
  std::array<double, 3> lengths{};
  for (int axis = 0; axis < 3; ++axis) lengths[axis] = shape.spacing[axis] * static_cast<double>(shape.voxels[axis]);
  return std::ranges::max(lengths) / std::ranges::min(lengths);
}

VoxelCycle::VoxelCycle(const VoxelGrid& grid, const VoxelCycleOptions& options) : options_(options) {
  Engine& engine = grid.engine();
  const auto variable = [&](const char* name, const Shape& shape) {
    return engine.variable(name, Role::solver, shape, options.dtype);
  };
  for (VoxelGrid next = grid;; next = {engine, next.layout().coarser()}) {
    levels_.push_back({next, variable("voxels' moduli", {1, next.size()}),
                       variable("voxels' ratios of moduli", {1, options.has_ratios ? next.size() : 1}),
                       variable("smoother", {options.has_supports ? options.components : 1, next.size()})});
    if (std::ranges::max(next.shape().voxels) <= 2) break;
    if (options.has_supports && options.components == 3) bending_degree_ = bending_degree(next.shape(), grid.shape());
    if (bending_degree_ > 0) break;
  }
  if (options.has_supports) held_ = variable("supports", field_shape());
  boldness_ = variable("smoother's boldness", {});
  set_up_ = engine.record("multigrid's set-up", [&](Tape& tape) { record_set_up(tape); });
}

/// A coarse degree of freedom is held if it would move a fine one that is. So no transfer needs a mask.
void VoxelCycle::record_set_up(Tape& tape) const {
  Tensor held = held_ ? tape.read(held_) : Tensor();
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    const Level& here = levels_[level];
    if (level > 0) {
      const VoxelStiffness fine = stiffness(tape, level - 1);
      const auto merged = [&](const Tensor& x) { return transfer(Transfer::merge, *fine.grid, here.grid, x); };
      const Tensor mu = merged(fine.mu);
      tape.assign(here.mu, mu);
      tape.assign(here.ratio, options_.has_ratios ? quotient_or_zero(merged(fine.mu * fine.ratio), mu) : fine.ratio);
      if (held) held = less(0, transfer(Transfer::restrict, *fine.grid, here.grid, held));
    }
    const Tensor weights = smoother_weights(stiffness(tape, level), options_.components,
                                            level + 1 < levels_.size() ? Operand(tape.read(boldness_)) : Operand(0));
    tape.assign(here.weights, held ? weights * (1 - held) : weights);
  }
}

void VoxelCycle::set_up(bool is_bold) const {
  boldness_.write(std::array{is_bold ? 1.0 : 0.0});
  grid().engine().run(set_up_);
}

/// Whatever the fine elements are, a coarse field is interpolated as in plain ones.
VoxelStiffness VoxelCycle::stiffness(Tape& tape, std::size_t level) const {
  const Level& here = levels_[level];
  return {&here.grid, tape.read(here.mu), tape.read(here.ratio), level == 0 ? options_.kind : ElementKind::full};
}

Tensor VoxelCycle::cycle(std::size_t level, const Tensor& b) const {
  const bool is_coarsest = level + 1 == levels_.size();
  const int sweeps = is_coarsest ? coarsest_sweeps : level == 0 ? fine_sweeps : coarse_sweeps;
  const VoxelStiffness k = stiffness(b.tape(), level);
  const Tensor weights = b.tape().read(levels_[level].weights);
  const auto factor = [&](int sweep) { return sweep_factor(options_.components, sweeps, sweep); };

  if (is_coarsest && bending_degree_ > 0) {
    return chebyshev(
        k, [&](const Tensor& r) { return (1 / stiffest_mode) * weights * r; }, b, bending_degree_,
        1.0 / (bending_degree_ * bending_degree_));
  }
  Tensor x = factor(0) * weights * b;
  for (int sweep = 1; sweep < sweeps; ++sweep) x = k.relax(b, x, weights, factor(sweep));
  if (is_coarsest) return x;
  const VoxelGrid& coarse = levels_[level + 1].grid;
  const Tensor correction = cycle(level + 1, transfer(Transfer::restrict, *k.grid, coarse, k.residual(b, x)));
  x = transfer(Transfer::prolong, coarse, *k.grid, correction, x);
  for (int sweep = sweeps - 1; sweep >= 0; --sweep) x = k.relax(b, x, weights, factor(sweep));
  return x;
}

}  // namespace fempinn::detail
