#include <fempinn/voxel/multigrid.hpp>

#include <cmath>
#include <numbers>

namespace fempinn::detail {
namespace {

/// Two Jacobi sweeps with the factors of Chebyshev's polynomial damp the modes from this share of the stiffest on. The
/// softest that a coarser grid cannot hold is near 0.14 for a solid, and 1/3 for a scalar.
template <int components>
constexpr double smoothed_share = components == 1 ? 0.25 : 0.14;

template <int components>
constexpr double sweep_factor(int sweep) {
  constexpr double low = smoothed_share<components>;
  return 2 / (1 + low + (sweep == 0 ? 1 : -1) * (1 - low) / std::numbers::sqrt2);
}

bool is_coarsest(const VoxelShape& shape) { return std::ranges::max(shape.counts) <= 2; }

}  // namespace

template <class Real, int components>
VoxelMultigrid<Real, components>::VoxelMultigrid(ThreadPool& pool, VoxelStencil<Real, components>& stencil,
                                                 const VoxelGrid<Real>& grid)
    : pool_(pool), stencil_(stencil), grid_(grid), weights_(grid.field_size(1)) {
  find_weights();
  if (is_coarsest(grid)) return;
  using Transfer = VoxelTransfer<Real>;
  const VoxelShape shape = coarser_shape(grid);
  const Index size = shape.field_size(components);
  coarser_ = std::make_unique<Coarser>(
      Coarser{{shape, Field(components == 1 ? 0 : shape.field_size(1)), Field(shape.field_size(1))},
              Transfer(Transfer::Kind::restriction, grid, shape, pool.size()),
              Transfer(Transfer::Kind::prolongation, grid, shape, pool.size()),
              Field(size),
              Field(size),
              Field(size)});
  Transfer sum(Transfer::Kind::sum, grid, shape, pool.size());
  sum.apply(pool, 1, grid.mu, coarser_->grid.mu);
  if (components > 1) sum.apply(pool, 1, grid.lambda, coarser_->grid.lambda);
  coarser_->cycle = std::make_unique<VoxelMultigrid>(pool, stencil, coarser_->grid);
}

template <class Real, int components>
std::size_t VoxelMultigrid<Real, components>::bytes(const VoxelShape& shape) {
  const std::size_t own = sizeof(Real) * shape.field_size(1);
  if (is_coarsest(shape)) return own;
  const VoxelShape coarse = coarser_shape(shape);
  return own + sizeof(Real) * coarse.field_size(3 * components + (components == 1 ? 1 : 2)) + bytes(coarse);
}

/// A voxel alone has a stiffer mode than a uniform body of it. So a node takes the mean of its voxels' own eigenvalues,
/// less that excess for the material which they all have in common.
template <class Real, int components>
void VoxelMultigrid<Real, components>::find_weights() {
  double steepest = 0, total = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double square = grid_.counts[axis] > 1 ? std::pow(grid_.spacing[axis], -2) : 0;
    steepest = std::max(steepest, square);
    total += square;
  }
  const Index stride = grid_.stride();
  for_each_row(pool_, grid_, [&](Index row, int) {
    std::array<Index, 4> firsts;
    for (int k = 0; k < 4; ++k)
      firsts[k] = stride * grid_.row(row % grid_.counts[1] - k % 2, row / grid_.counts[1] - k / 2);
    const auto around = [&](Index x) {
      double sum = 0, excess = INFINITY;
      for (const Index first : firsts) {
        const double lambda = components == 1 ? 0 : std::max<double>(grid_.lambda[first + x], 0);
        sum += lambda * total + (components == 1 ? 1 : 2) * steepest * grid_.mu[first + x];
        excess = std::min(excess, lambda * (total - steepest));
      }
      return std::pair(sum, excess);
    };
    auto before = around(grid_.counts[0] - 1);
    for (Index x = 0; x < grid_.counts[0]; ++x) {
      const auto own = around(x);
      const double eigenvalue = (before.first + own.first) / 2 - 4 * std::min(before.second, own.second);
      weights_[row * stride + x] = static_cast<Real>(eigenvalue > 0 ? 1 / eigenvalue : 0);
      before = own;
    }
  });
}

template <class Real, int components>
double VoxelMultigrid<Real, components>::apply(const Field& b, Field& x, Field& spare) {
  const Index stride = grid_.stride();
  for_each_row(pool_, grid_, [&](Index row, int) {
    for (Index first = components * row * stride; first < components * (row + 1) * stride; first += stride) {
      for (Index k = 0; k < stride; k += pack_lanes<Real>) {
        store_pack<Real>(Real(sweep_factor<components>(0)) * load_pack<Real>(&weights_[row * stride + k]) *
                             load_pack<Real>(&b[first + k]),
                         &spare[first + k]);
      }
    }
  });
  stencil_.smooth(grid_, weights_, sweep_factor<components>(1), b, spare, x);
  if (coarser_) {
    stencil_.subtract(grid_, b, x, spare);
    coarser_->restriction.apply(pool_, components, spare, coarser_->b);
    coarser_->cycle->apply(coarser_->b, coarser_->x, coarser_->spare);
    coarser_->prolongation.apply(pool_, components, coarser_->x, x);
  }
  stencil_.smooth(grid_, weights_, sweep_factor<components>(1), b, x, spare);
  return stencil_.smooth(grid_, weights_, sweep_factor<components>(0), b, spare, x);
}

template class VoxelMultigrid<float, 1>;
template class VoxelMultigrid<float, 3>;
template class VoxelMultigrid<double, 1>;
template class VoxelMultigrid<double, 3>;

}  // namespace fempinn::detail
