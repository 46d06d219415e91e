#include <fempinn/voxel/solver.hpp>

#include <utility>

#include <fempinn/voxel/box_bound.hpp>

namespace fempinn::detail {
namespace {

constexpr int most_voxel_iterations = 20'000;
/// A solve has stalled once so many iterations in a row have not lowered the residual, or so many bounds in a row have
/// not fallen by a third.
constexpr int most_idle_iterations = 500, most_idle_bounds = 4;

}  // namespace

template <class Real, int components>
VoxelSolver<Real, components>::SingleCycle::SingleCycle(ThreadPool& pool, const VoxelGrid<Real>& precise)
    : grid{precise, {precise.lambda.begin(), precise.lambda.end()}, {precise.mu.begin(), precise.mu.end()}},
      stencil(pool, grid),
      multigrid(pool, stencil, grid),
      residual(grid.field_size(components)),
      correction(residual),
      spare(residual) {}

template <class Real, int components>
VoxelSolver<Real, components>::VoxelSolver(ThreadPool& pool, const VoxelGrid<Real>& grid, double softest,
                                           bool has_voids, bool has_single_cycle)
    : pool_(pool), grid_(grid), softest_(softest), stencil_(pool, grid) {
  if constexpr (std::is_same_v<Real, double>) {
    if (has_voids) paths_.emplace(grid);
    if (has_single_cycle) single_.emplace(pool, grid);
  }
  if (!single_) multigrid_.emplace(pool, stencil_, grid);
  if (!single_) correction_.resize(grid.field_size(components));
  for (Field* field : {&residual_, &direction_, &spare_}) field->resize(grid.field_size(components));
}

template <class Real, int components>
std::size_t VoxelSolver<Real, components>::bytes(const VoxelShape& shape, bool has_voids, bool has_single_cycle,
                                                 int threads) {
  const std::size_t cycle =
      has_single_cycle && std::is_same_v<Real, double>
          ? sizeof(float) * shape.field_size(3 * components + 2) +
                VoxelStencil<float, components>::bytes(shape, threads) + VoxelMultigrid<float, components>::bytes(shape)
          : sizeof(Real) * shape.field_size(components) + VoxelMultigrid<Real, components>::bytes(shape);
  return 3 * sizeof(Real) * shape.field_size(components) + VoxelStencil<Real, components>::bytes(shape, threads) +
         cycle + (has_voids ? VoxelPaths<components>::bytes(shape) : 0);
}

template <class Real, int components>
auto VoxelSolver<Real, components>::residual(const Load& load) -> const Field& {
  stencil_.residual(grid_, load.gradient, load.fluctuation, residual_);
  return residual_;
}

template <class Real, int components>
double VoxelSolver<Real, components>::inner_product(const Field& a, const Field& b) const {
  const Index size = components * grid_.stride();
  return sum_over_rows(pool_, grid_, [&](Index row, int) {
    Pack<double> sum{};
    for (Index k = row * size; k < (row + 1) * size; k += pack_lanes<double>)
      sum += load_pack<double>(&a[k]) * load_pack<double>(&b[k]);
    return sum_of_pack<double>(sum);
  });
}

/// The factor allows for the rounding of the residual as it is stored and summed.
template <class Real, int components>
double VoxelSolver<Real, components>::certify(Load& load) {
  const double norm = std::sqrt(stencil_.residual(grid_, load.gradient, load.fluctuation, residual_));
  if constexpr (std::is_same_v<Real, double>) {
    if (paths_) load.bound = 1.01 * paths_->bound(residual_);
  }
  if (paths_) return norm;
  std::ranges::copy(residual_, spare_.begin());
  load.bound = 1.01 * box_bound(pool_, grid_, components, softest_, spare_);
  return norm;
}

template <class Real, int components>
double VoxelSolver<Real, components>::turn(double before) {
  const Index size = components * grid_.stride();
  const auto add_correction = [&](double work, const auto& correction) {
    const auto kept = static_cast<Real>(before > 0 ? work / before : 0);
    for_each_row(pool_, grid_, [&](Index row, int) {
      for (Index k = row * size; k < (row + 1) * size; k += pack_lanes<Real>) {
        store_pack<Real>(load_pack<Real>(&correction[k]) + kept * load_pack<Real>(&direction_[k]), &direction_[k]);
      }
    });
    return work;
  };
  if (!single_) return add_correction(multigrid_->apply(residual_, correction_, spare_), correction_);
  for_each_row(pool_, grid_, [&](Index row, int) {
    for (Index k = row * size; k < (row + 1) * size; k += pack_lanes<Real>)
      store_pack<Real>(load_pack<Real>(&residual_[k]), &single_->residual[k]);
  });
  return add_correction(single_->multigrid.apply(single_->residual, single_->correction, single_->spare),
                        single_->correction);
}

template <class Real, int components>
double VoxelSolver<Real, components>::iterate(Load& load, double& work) {
  const Index size = components * grid_.stride();
  work = turn(work);
  const double curvature = stencil_.multiply(grid_, direction_, spare_);
  if (!(work > 0 && curvature > 0)) return NAN;
  const auto length = static_cast<Real>(work / curvature);
  load.energy -= length * work;
  ++load.iterations;
  return std::sqrt(sum_over_rows(pool_, grid_, [&](Index row, int) {
    Pack<Real> squares{};
    for (Index k = row * size; k < (row + 1) * size; k += pack_lanes<Real>) {
      store_pack<Real>(load_pack<Real>(&load.fluctuation[k]) + length * load_pack<Real>(&direction_[k]),
                       &load.fluctuation[k]);
      const Pack<Real> left = load_pack<Real>(&residual_[k]) - length * load_pack<Real>(&spare_[k]);
      store_pack<Real>(left, &residual_[k]);
      squares += left * left;
    }
    return sum_of_pack<Real>(squares);
  }));
}

/// A bound costs as much as an iteration or more, so it is tried only once the residual's norm foretells success. The
/// first ratios of the two are low ones for real images.
template <class Real, int components>
void VoxelSolver<Real, components>::improve(Load& load, double share, double floor, FunctionRef<void()> at_iteration) {
  const auto target = [&] { return std::sqrt(share * (std::max(load.energy, 0.0) + floor)); };
  if (load.bound <= target()) return;
  double norm = std::sqrt(stencil_.residual(grid_, load.gradient, load.fluctuation, residual_));
  double ratio = (paths_ ? 3 * static_cast<double>(std::ranges::max(grid_.counts)) : 4) / std::sqrt(softest_);
  double work = 0, least_norm = norm, least_bound = INFINITY;
  for (int idle_iterations = 0, idle_bounds = 0;; ++idle_iterations) {
    const bool has_stalled =
        std::isnan(norm) || idle_iterations == most_idle_iterations || load.iterations >= most_voxel_iterations;
    if (has_stalled || ratio * norm <= target()) {
      norm = certify(load);
      idle_bounds = load.bound < least_bound / 1.5 ? 0 : idle_bounds + 1;
      least_bound = std::min(least_bound, load.bound);
      if (has_stalled || load.bound <= target() || idle_bounds == most_idle_bounds) return;
      ratio = std::isfinite(load.bound) ? std::max(load.bound, 2 * target()) / norm : 10 * ratio;
    }
    at_iteration();
    norm = iterate(load, work);
    if (norm < least_norm) idle_iterations = 0;
    least_norm = std::min(least_norm, norm);
  }
}

template class VoxelSolver<float, 1>;
template class VoxelSolver<float, 3>;
template class VoxelSolver<double, 1>;
template class VoxelSolver<double, 3>;

}  // namespace fempinn::detail
