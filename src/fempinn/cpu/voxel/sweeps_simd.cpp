// A vector holds a pack of nodes in float32, or half of one in float64. Two packs that follow each other along x do so
// in memory too. Wherever a read runs on into a pack that does not, the voxel is void.
#include <fempinn/cpu/voxel/sweeps.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/voxel/sweeps_simd.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

template <class Real, int count>
struct VectorOf {
  using Type __attribute__((vector_size(count * sizeof(Real)))) = Real;
};
template <class Work>
constexpr int lanes_of = 32 / sizeof(Work);
template <class Work>
using Values = typename VectorOf<Work, lanes_of<Work>>::Type;

/// These two convert between the precision of a field and that of the arithmetic.
template <class Work, class Real>
HWY_INLINE Values<Work> load(const Real* from) {
  typename VectorOf<Real, lanes_of<Work>>::Type stored;
  std::memcpy(&stored, from, sizeof stored);
  return __builtin_convertvector(stored, Values<Work>);
}

template <class Work, class Real>
HWY_INLINE void store(const Values<Work>& values, Real* to) {
  const auto stored = __builtin_convertvector(values, typename VectorOf<Real, lanes_of<Work>>::Type);
  std::memcpy(to, &stored, sizeof stored);
}

template <class Work>
HWY_INLINE Values<Work> in_all_lanes(Work value) {
  return value - Values<Work>{};
}

/// The four rows of nodes around a row of voxels.
class NodeRows {
 public:
  HWY_INLINE NodeRows(const VoxelPacks& packs, Index y, Index z) : size_(packs.size), last_(packs.shape.nodes(0) - 1) {
    FEMPINN_UNROLL
    for (int k = 0; k < 4; ++k) rows_[k] = packs.of_row(packs.shape.row(y + k % 2, z + k / 2));
  }

  HWY_INLINE Index first_of(int row, Index pack) const { return Index{rows_[row][pack]} * pack_size; }
  HWY_INLINE bool has_all(Index pack) const {
    return (rows_[0][pack] | rows_[1][pack] | rows_[2][pack] | rows_[3][pack]) >= 0;
  }

  /// Reads the voxels from one lane of a pack on. The last voxel of a row that `wraps` ends at the row's first node.
  template <bool wraps, class Work, class Real, int components>
  HWY_INLINE void read_modes(const Real* field, Index pack, int lane, Values<Work> (&u)[components][8]) const {
    Values<Work> lane_numbers{};
    for (int k = 0; k < lanes_of<Work> && wraps; ++k) lane_numbers[k] = static_cast<Work>(k);
    FEMPINN_UNROLL
    for (int c = 0; c < components; ++c) {
      FEMPINN_UNROLL
      for (int k = 0; k < 4; ++k) {
        const Real* values = field + c * size_ + first_of(k, pack) + lane;
        u[c][2 * k] = load<Work>(values);
        u[c][2 * k + 1] = load<Work>(values + 1);
        if (!wraps) continue;
        const Work first = field[c * size_ + std::max<Index>(first_of(k, 0), 0)];
        u[c][2 * k + 1] =
            lane_numbers < static_cast<Work>(last_ % pack_size - lane) ? u[c][2 * k + 1] : in_all_lanes(first);
      }
      to_walsh(u[c]);
    }
  }

 private:
  const std::int32_t* rows_[4];
  Index size_, last_;
};

template <class Work, class Real>
HWY_INLINE Values<Work> ratios_at(const Real* ratio, Index step, Index place) {
  return step == 0 ? in_all_lanes<Work>(*ratio) : load<Work>(ratio + place);
}

/// Sweeps the rows of voxels of one tile. The transpose of the Walsh transform goes one axis at a time, so that only
/// half of a voxel's forces are carried to the next row, and a quarter to the next plane. Nothing is carried to a pack
/// that is not stored.
template <class Work, class Real, int components>
class TileSweep {
 public:
  HWY_INLINE explicit TileSweep(const StencilTile<Real>& tile)
      : tile_(tile),
        own_(tile.operands),
        scales_(own_.packs.shape, own_.gradient),
        stride_((own_.packs.shape.row_packs() + 2) * pack_size),
        low_(static_cast<Work*>(tile.scratch)),
        high_(low_ + components * stride_ + pack_size),
        row_carry_(low_ + 2 * components * stride_),
        plane_carry_(row_carry_ + 4 * components * stride_) {}

  HWY_INLINE void run() const {
    const VoxelShape& shape = own_.packs.shape;
    const Index row_packs = shape.row_packs(), plain_packs = row_packs - (shape.is_periodic ? 1 : 0);
    std::fill_n(plane_carry_, 2 * components * stride_ * (tile_.end_y - tile_.first_y + 1), Work{});
    for (Index z = tile_.first_z - 1; z < tile_.end_z; ++z) {
      std::fill_n(row_carry_, 4 * components * stride_, Work{});
      for (Index y = tile_.first_y - 1; y < tile_.end_y; ++y) {
        const NodeRows rows(own_.packs, y, z);
        Work* plane_carry = plane_carry_ + 2 * components * stride_ * (y + 1 - tile_.first_y);
        Index first = 0, count = 0;
        for (Index pack = 0; pack < row_packs; ++pack) {
          if (rows.first_of(0, pack) < 0) continue;
          first = rows.first_of(0, pack) - count;
          for (int lane = 0; lane < pack_size; lane += lanes, count += lanes) {
            pack < plain_packs ? add_voxels<false>(rows, pack, lane, count, plane_carry)
                               : add_voxels<true>(rows, pack, lane, count, plane_carry);
          }
        }
        if (y < tile_.first_y || z < tile_.first_z || count == 0) continue;
        const bool wraps = shape.is_periodic && rows.first_of(0, row_packs - 1) >= 0;
        finish(first, count, wraps ? count - pack_size + (shape.nodes(0) - 1) % pack_size : -1);
      }
    }
  }

 private:
  static constexpr int lanes = lanes_of<Work>;
  using Vector = Values<Work>;

  /// Takes the pair's share at the low end, with what was carried there, and carries on that at the high end.
  static HWY_INLINE Vector carry(const Vector& even, const Vector& odd, Work* carried) {
    const Vector low = even - odd + load<Work>(carried);
    store<Work>(even + odd, carried);
    return low;
  }

  template <bool wraps>
  HWY_INLINE void add_voxels(const NodeRows& rows, Index pack, int lane, Index done, Work* plane_carry) const {
    const Index place = rows.first_of(0, pack) + lane, x = pack * pack_size + lane;
    const Vector mu = load<Work>(own_.mu + place);
    const auto bits = std::bit_cast<std::array<std::uint64_t, 4>>(mu);
    if ((bits[0] | bits[1] | bits[2] | bits[3]) == 0 || !rows.has_all(pack))
      return add_forces({}, x, done, plane_carry);
    Vector u[components][8], f[components][8];
    rows.read_modes<wraps, Work>(own_.x, pack, lane, u);
    const Vector ratio = ratios_at<Work>(own_.ratio, own_.ratio_step, place);
    modal_forces(scales_, VoxelModuli<Vector>::template of<Work>(own_.kind, mu, ratio), u, f);
    add_forces(f, x, done, plane_carry);
  }

  HWY_INLINE void add_forces(const Vector (&f)[components][8], Index x, Index done, Work* plane_carry) const {
    FEMPINN_UNROLL
    for (int c = 0; c < components; ++c) {
      Vector along_x[2];
      FEMPINN_UNROLL
      for (int k = 0; k < 2; ++k) {
        Work* carried = row_carry_ + 4 * components * x + (4 * c + 2 * k) * lanes;
        const Vector even = carry(f[c][k], f[c][k + 2], carried),
                     odd = carry(f[c][k + 4], f[c][k + 6], carried + lanes);
        along_x[k] = carry(even, odd, plane_carry + 2 * components * x + (2 * c + k) * lanes);
      }
      store<Work>(along_x[0] - along_x[1], low_ + c * stride_ + done);
      store<Work>(along_x[0] + along_x[1], high_ + c * stride_ + done);
    }
  }

  /// Writes the `count` stored places of a row. `last` is the one among them whose voxel wraps round, or -1.
  HWY_INLINE void finish(Index first, Index count, Index last) const {
    const auto factor = static_cast<Work>(own_.factor);
    for (int c = 0; c < components; ++c) {
      const Index start = c * own_.packs.size + first;
      const Work* low = low_ + c * stride_;
      Work* high = high_ + c * stride_;
      high[-1] = last < 0 ? Work{} : std::exchange(high[last], Work{});
      for (Index k = 0; k < count; k += lanes) {
        const Vector force = load<Work>(low + k) + load<Work>(high + k - 1);
        Vector value = factor * (own_.b ? load<Work>(own_.b + start + k) - force : -force);
        if (own_.weights) value *= load<Work>(own_.weights + c * own_.weights_step + first + k);
        store<Work>(own_.has_x ? load<Work>(own_.x + start + k) + value : value, own_.result + start + k);
      }
    }
  }

  const StencilTile<Real>& tile_;
  const StencilOperands<Real> own_;
  VoxelScales<Work> scales_;
  Index stride_;
  Work *low_, *high_;  ///< A row's forces at the low and the high end of each stored voxel along x.
  Work *row_carry_, *plane_carry_;
};

template <class Work, class Real, int components>
HWY_NOINLINE void sweep_tile(const StencilTile<Real>& tile) {
  TileSweep<Work, Real, components>(tile).run();
}

template <class Work, class Real>
void sweep_tile(const StencilTile<Real>& tile) {
  tile.components == 1 ? sweep_tile<Work, Real, 1>(tile) : sweep_tile<Work, Real, 3>(tile);
}

template <class Real, int components>
void sweep_work(const WorkRows<Real>& job) {
  const WorkOperands<Real>& own = job.operands;
  const VoxelShape& shape = own.packs.shape;
  const VoxelScales<Real> scales(shape);
  for (Index row = job.first; row < job.end; ++row) {
    const NodeRows rows(own.packs, row % shape.nodes(1), row / shape.nodes(1));
    for (Index x = 0; x < shape.row_packs() * pack_size; x += lanes_of<Real>) {
      const Index pack = x / pack_size, place = rows.first_of(0, pack) + x % pack_size;
      if (place < 0) continue;
      Values<Real> u[components][8], v[components][8], work{};
      const auto read = [&](const Real* field, Values<Real>(&modes)[components][8]) HWY_ATTR {
        const auto lane = static_cast<int>(x % pack_size);
        shape.is_periodic&& pack + 1 == shape.row_packs() ? rows.read_modes<true, Real>(field, pack, lane, modes)
                                                          : rows.read_modes<false, Real>(field, pack, lane, modes);
      };
      if (rows.has_all(pack)) {
        read(own.u, u);
        read(own.v, v);
        const Values<Real> ratio = ratios_at<Real>(own.ratio, own.ratio_step, place);
        work = modal_work(scales, VoxelModuli<Values<Real>>::template of<Real>(own.kind, in_all_lanes<Real>(1), ratio),
                          u, v);
      }
      store<Real>(work, own.result + place);
    }
  }
}

/// Sums the rows of the source along y and z, and then goes along x.
template <class Real>
class TransferSweep {
 public:
  HWY_INLINE explicit TransferSweep(const TransferRows<Real>& job)
      : job_(job),
        own_(job.operands),
        width_(own_.axis(0).width()),
        stride_((own_.from.shape.row_packs() + 2) * pack_size),
        is_doubling_(own_.kind == Transfer::prolong && own_.to.shape.voxels[0] == 2 * own_.from.shape.voxels[0]) {}

  HWY_INLINE void run() const {
    const Index row_packs = own_.to.shape.row_packs(), height = own_.to.shape.nodes(1);
    for (Index row = job_.first; row < job_.end; ++row) {
      const std::int32_t* packs = own_.to.of_row(row);
      if (std::all_of(packs, packs + row_packs, [](std::int32_t pack) { return pack < 0; })) continue;
      blend_rows(row % height, row / height);
      for (Index x = 0; x < row_packs * pack_size; x += lanes) {
        if (packs[x / pack_size] < 0) continue;
        const bool is_regular = is_doubling_ && x + lanes < own_.to.shape.nodes(0);
        for (int c = 0; c < own_.components; ++c) {
          const Index place = c * own_.to.size + Index{packs[x / pack_size]} * pack_size + x % pack_size;
          const Real* blend = job_.scratch + c * stride_;
          const Values<Real> sum = is_regular ? doubled(blend + x / 2) : weighted(blend, x);
          store<Real>(own_.addend ? load<Real>(own_.addend + place) + sum : sum, own_.result + place);
        }
      }
    }
  }

 private:
  static constexpr int lanes = lanes_of<Real>;

  HWY_INLINE void blend_rows(Index y, Index z) const {
    const auto& [along, across, up] = job_.axes;
    const std::int32_t* rows[16];
    Real weights[16];
    int count = 0;
    for (Index k = z * width_; k < (z + 1) * width_; ++k) {
      for (Index j = y * width_; j < (y + 1) * width_; ++j) {
        weights[count] = up.weights[k] * across.weights[j];
        if (weights[count] != 0)
          rows[count++] = own_.from.of_row(up.sources[k] * own_.from.shape.nodes(1) + across.sources[j]);
      }
    }
    for (int c = 0; c < own_.components; ++c) {
      const Real* field = own_.x + c * own_.from.size;
      for (Index x = 0; x < stride_ - 2 * pack_size; x += lanes) {
        Values<Real> sum{};
        for (int k = 0; k < count; ++k) {
          const Index pack = rows[k][x / pack_size];
          if (pack >= 0) sum += weights[k] * load<Real>(field + pack * pack_size + x % pack_size);
        }
        store<Real>(sum, job_.scratch + c * stride_ + x);
      }
    }
  }

  HWY_INLINE Values<Real> weighted(const Real* blend, Index x) const {
    const Index first = x / pack_size * width_ * pack_size + x % pack_size;
    Values<Real> sum{};
    for (Index entry = first; entry < first + width_ * pack_size; entry += pack_size) {
      const std::int32_t* at = &job_.axes[0].sources[entry];
      Values<Real> sources;
      FEMPINN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) sources[lane] = blend[at[lane]];
      sum += load<Real>(&job_.axes[0].weights[entry]) * sources;
    }
    return sum;
  }

  static HWY_INLINE Values<Real> doubled(const Real* coarse) {
    Values<Real> below, above;
    FEMPINN_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      below[lane] = coarse[lane / 2];
      above[lane] = coarse[(lane + 1) / 2];
    }
    return Real(0.5) * (below + above);
  }

  const TransferRows<Real>& job_;
  const TransferOperands<Real> own_;
  Index width_, stride_;
  bool is_doubling_;
};

}  // namespace

void stencil32(const StencilTile<float>& tile) {
  tile.operands.gradient ? sweep_tile<double>(tile) : sweep_tile<float>(tile);
}
void stencil64(const StencilTile<double>& tile) { sweep_tile<double>(tile); }
void work32(const WorkRows<float>& rows) {
  rows.components == 1 ? sweep_work<float, 1>(rows) : sweep_work<float, 3>(rows);
}
void work64(const WorkRows<double>& rows) {
  rows.components == 1 ? sweep_work<double, 1>(rows) : sweep_work<double, 3>(rows);
}
void transfer32(const TransferRows<float>& rows) { TransferSweep<float>(rows).run(); }
void transfer64(const TransferRows<double>& rows) { TransferSweep<double>(rows).run(); }

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(stencil32);
HWY_EXPORT(stencil64);
HWY_EXPORT(work32);
HWY_EXPORT(work64);
HWY_EXPORT(transfer32);
HWY_EXPORT(transfer64);

void sweep(const StencilTile<float>& tile) { HWY_DYNAMIC_DISPATCH(stencil32)(tile); }
void sweep(const StencilTile<double>& tile) { HWY_DYNAMIC_DISPATCH(stencil64)(tile); }
void sweep(const WorkRows<float>& rows) { HWY_DYNAMIC_DISPATCH(work32)(rows); }
void sweep(const WorkRows<double>& rows) { HWY_DYNAMIC_DISPATCH(work64)(rows); }
void sweep(const TransferRows<float>& rows) { HWY_DYNAMIC_DISPATCH(transfer32)(rows); }
void sweep(const TransferRows<double>& rows) { HWY_DYNAMIC_DISPATCH(transfer64)(rows); }

}  // namespace fempinn::detail::cpu
#endif
