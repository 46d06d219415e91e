#include <fempinn/voxel/stencil.hpp>

#include <numeric>
#include <utility>

#include <bit>
#include <cstdint>
#include <fempinn/linalg/lanes.hpp>
#include <fempinn/voxel/element.hpp>

namespace fempinn::detail {
namespace {

/// A tile has at most this many rows along y and along z. It repeats one row and one plane of its neighbours' voxels,
/// and the forces that it carries from plane to plane stay in the second-level cache.
constexpr Index tile_side = 36;

struct VoxelTile {
  Index first_y, end_y, first_z, end_z;
};

Index tile_count(const VoxelShape& shape, int axis) { return divide_up(shape.counts[axis], tile_side); }

Index scratch_size(const VoxelShape& shape, int components) {
  return components * (2 * (tile_side + 1) + 6) * (shape.stride() + VoxelShape::widest_pack);
}

/// Sweeps the rows of voxels of one tile. The Walsh transform and its transpose go one axis at a time, so that only
/// half of a voxel's forces are carried to the next row, and a quarter to the next plane.
template <class Work, class Real, int components>
class TileSweep {
 public:
  using Sweep = typename VoxelStencil<Real, components>::Sweep;

  FEMPINN_PORTABLE TileSweep(const Sweep& sweep, Work* scratch)
      : sweep_(sweep),
        scales_(sweep.grid, sweep.gradient),
        count_(sweep.grid.counts[0]),
        stride_(sweep.grid.stride()),
        low_(scratch),
        high_(low_ + components * stride_),
        row_carry_(high_ + components * (stride_ + lanes) + lanes),
        plane_carry_(row_carry_ + 4 * components * stride_) {}

  FEMPINN_PORTABLE double run(const VoxelTile& tile) const {
    const VoxelGrid<Real>& grid = sweep_.grid;
    double sum = 0;
    for (Index z = tile.first_z - 1; z < tile.end_z; ++z) {
      for (Index y = tile.first_y - 1; y < tile.end_y; ++y) {
        const Real* nodes[4];
        for (int k = 0; k < 4; ++k) nodes[k] = sweep_.x + components * stride_ * grid.row(y + k % 2, z + k / 2);
        const Index row = grid.row(y, z);
        Work* plane_carry = plane_carry_ + 2 * components * stride_ * (y + 1 - tile.first_y);
        Index x = 0;
        for (; x + lanes < count_; x += lanes) add_voxels<false>(nodes, row, x, plane_carry);
        add_voxels<true>(nodes, row, x, plane_carry);
        if (y >= tile.first_y && z >= tile.first_z) sum += finish(row);
      }
    }
    return sum;
  }

 private:
  static constexpr int lanes = pack_lanes<Work>;
  using Values = Pack<Work>;

  static FEMPINN_PORTABLE void butterfly(Values& first, Values& second) {
    const Values sum = second + first;
    second -= first;
    first = sum;
  }

  /// Takes the pair's share at the low end, with what was carried there, and carries on that at the high end.
  static FEMPINN_PORTABLE Values carry(const Values& even, const Values& odd, Work* carried) {
    const Values low = even - odd + load_pack<Work>(carried);
    store_pack<Work>(even + odd, carried);
    return low;
  }

  FEMPINN_PORTABLE Work* high(int component) const { return high_ + component * (stride_ + lanes) + lanes; }

  template <bool wraps>
  FEMPINN_PORTABLE void add_voxels(const Real* const* nodes, Index row, Index x, Work* plane_carry) const {
    const Values mu = load_pack<Work>(&sweep_.grid.mu[row * stride_ + x]);
    const auto bits = std::bit_cast<std::array<std::uint64_t, 4>>(mu);
    if ((bits[0] | bits[1] | bits[2] | bits[3]) == 0) return add_forces({}, x, plane_carry);
    Values u[components][8], f[components][8], lane_numbers{};
    for (int lane = 0; lane < lanes && wraps; ++lane) lane_numbers[lane] = static_cast<Work>(lane);
    FEMPINN_UNROLL
    for (int c = 0; c < components; ++c) {
      FEMPINN_UNROLL
      for (int k = 0; k < 4; ++k) {
        const Real* values = nodes[k] + c * stride_;
        u[c][2 * k] = load_pack<Work>(values + x);
        u[c][2 * k + 1] = load_pack<Work>(values + x + 1);
        if (wraps)
          u[c][2 * k + 1] = lane_numbers < static_cast<Work>(count_ - 1 - x) ? u[c][2 * k + 1]
                                                                             : Values{} + static_cast<Work>(values[0]);
        butterfly(u[c][2 * k], u[c][2 * k + 1]);
      }
      FEMPINN_UNROLL
      for (int k = 0; k < 4; ++k) butterfly(u[c][k + k / 2 * 2], u[c][k + k / 2 * 2 + 2]);
      FEMPINN_UNROLL
      for (int k = 0; k < 4; ++k) butterfly(u[c][k], u[c][k + 4]);
    }
    modal_forces(scales_, components == 1 ? mu : load_pack<Work>(&sweep_.grid.lambda[row * stride_ + x]), mu, u, f);
    add_forces(f, x, plane_carry);
  }

  FEMPINN_PORTABLE void add_forces(const Values (&f)[components][8], Index x, Work* plane_carry) const {
    FEMPINN_UNROLL
    for (int c = 0; c < components; ++c) {
      Values along_x[2];
      FEMPINN_UNROLL
      for (int k = 0; k < 2; ++k) {
        Work* carried = row_carry_ + 4 * components * x + (4 * c + 2 * k) * lanes;
        const Values even = carry(f[c][k], f[c][k + 2], carried),
                     odd = carry(f[c][k + 4], f[c][k + 6], carried + lanes);
        along_x[k] = carry(even, odd, plane_carry + 2 * components * x + (2 * c + k) * lanes);
      }
      store_pack<Work>(along_x[0] - along_x[1], low_ + c * stride_ + x);
      store_pack<Work>(along_x[0] + along_x[1], high(c) + x);
    }
  }

  FEMPINN_PORTABLE double finish(Index row) const {
    const auto factor = static_cast<Work>(sweep_.factor);
    const Real *const given = sweep_.x, *const b = sweep_.b, *const weights = sweep_.weights,
                      *const partner = sweep_.partner;
    Real* const result = sweep_.result;
    Values sum{};
    for (int c = 0; c < components; ++c) {
      Work* ends = high(c);
      ends[-1] = std::exchange(ends[count_ - 1], 0);
      const Index first = (components * row + c) * stride_;
      for (Index x = 0; x < count_; x += lanes) {
        const Values force = load_pack<Work>(low_ + c * stride_ + x) + load_pack<Work>(ends + x - 1);
        Values value = factor * (b ? load_pack<Work>(b + first + x) - force : -force);
        if (weights) value = load_pack<Work>(given + first + x) + load_pack<Work>(weights + row * stride_ + x) * value;
        store_pack<Work>(value, result + first + x);
        if (partner) sum += value * (partner == result ? value : load_pack<Work>(partner + first + x));
      }
    }
    return sum_of_pack<Work>(sum);
  }

  const Sweep& sweep_;
  VoxelScales<Work> scales_;
  Index count_, stride_;
  Work *low_, *high_;  ///< A row's forces at the low and the high end of each voxel along x.
  Work *row_carry_, *plane_carry_;
};

template <class Work, class Real, int components>
FEMPINN_FMA_CLONES double sweep_tile(const typename VoxelStencil<Real, components>::Sweep& sweep, const VoxelTile& tile,
                                     Work* scratch) {
  return TileSweep<Work, Real, components>(sweep, scratch).run(tile);
}

}  // namespace

template <class Real, int components>
VoxelStencil<Real, components>::VoxelStencil(ThreadPool& pool, const VoxelShape& finest)
    : pool_(pool),
      scratch_(pool.size(), std::vector<Real>(scratch_size(finest, components))),
      precise_scratch_(pool.size(), std::vector<double>(scratch_size(finest, components))),
      sums_(tile_count(finest, 1) * tile_count(finest, 2)) {}

template <class Real, int components>
std::size_t VoxelStencil<Real, components>::bytes(const VoxelShape& finest, int threads) {
  return (sizeof(Real) + sizeof(double)) * scratch_size(finest, components) * (threads + 1);
}

template <class Real, int components>
template <class Work>
double VoxelStencil<Real, components>::run(const Sweep& sweep) {
  const Index across = tile_count(sweep.grid, 1), up = tile_count(sweep.grid, 2);
  const Index height = sweep.grid.counts[1], depth = sweep.grid.counts[2];
  pool_.for_each(across * up, [&](Index task, int worker) {
    const Index y = task % across, z = task / across;
    const VoxelTile tile{y * height / across, (y + 1) * height / across, z * depth / up, (z + 1) * depth / up};
    if constexpr (std::is_same_v<Work, Real>) {
      sums_[task] = sweep_tile<Work, Real, components>(sweep, tile, scratch_[worker].data());
    } else {
      sums_[task] = sweep_tile<Work, Real, components>(sweep, tile, precise_scratch_[worker].data());
    }
  });
  return std::accumulate(sums_.begin(), sums_.begin() + across * up, 0.0);
}

template <class Real, int components>
double VoxelStencil<Real, components>::multiply(const VoxelGrid<Real>& grid, const Field& x, Field& result) {
  return run<Real>({.grid = grid, .x = x.data(), .result = result.data(), .factor = -1, .partner = x.data()});
}

template <class Real, int components>
void VoxelStencil<Real, components>::subtract(const VoxelGrid<Real>& grid, const Field& b, const Field& x,
                                              Field& result) {
  run<Real>({grid, x.data(), result.data(), b.data()});
}

template <class Real, int components>
double VoxelStencil<Real, components>::smooth(const VoxelGrid<Real>& grid, const Field& weights, double factor,
                                              const Field& b, const Field& x, Field& result) {
  return run<Real>({grid, x.data(), result.data(), b.data(), weights.data(), factor, b.data()});
}

template <class Real, int components>
double VoxelStencil<Real, components>::residual(const VoxelGrid<Real>& grid, const MeanGradient& gradient,
                                                const Field& x, Field& result) {
  return run<double>(
      {.grid = grid, .x = x.data(), .result = result.data(), .partner = result.data(), .gradient = gradient});
}

template class VoxelStencil<float, 1>;
template class VoxelStencil<float, 3>;
template class VoxelStencil<double, 1>;
template class VoxelStencil<double, 3>;

}  // namespace fempinn::detail
