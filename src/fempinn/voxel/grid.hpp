// A periodic grid of voxels has as many nodes as voxels, and no coordinates, connectivity or matrix.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include <fempinn/core/portable.hpp>
#include <fempinn/core/thread_pool.hpp>

namespace fempinn::detail {

/// Values by rows along x, each of which is filled up with zeros to the grid's stride. A field of several components
/// has their rows one after another.
template <class Real>
using VoxelField = std::vector<Real>;

struct VoxelShape {
  static constexpr Index widest_pack = 8;

  std::array<Index, 3> counts;
  std::array<double, 3> spacing;

  Index stride() const { return round_up(counts[0], widest_pack); }
  Index rows() const { return counts[1] * counts[2]; }
  Index voxels() const { return counts[0] * rows(); }
  double voxel_volume() const { return spacing[0] * spacing[1] * spacing[2]; }
  /// The row at a position that may be one step outside the grid.
  Index row(Index y, Index z) const { return wrapped(z, 2) * counts[1] + wrapped(y, 1); }
  Index wrapped(Index at, int axis) const {
    return at < 0 ? at + counts[axis] : at >= counts[axis] ? at - counts[axis] : at;
  }
  /// A sweep may read one pack past the last row.
  Index field_size(int components) const { return components * stride() * rows() + widest_pack; }
};

/// Lame's constants of each voxel, times its volume. A conductivity takes the place of `mu`, with no `lambda`.
template <class Real>
struct VoxelGrid : VoxelShape {
  VoxelField<Real> lambda, mu;
};

/// The mean gradient of the unknown: row i is that of its component i.
using MeanGradient = std::array<std::array<double, 3>, 3>;

template <class Real, int lanes>
struct PackOf {
  using Type __attribute__((vector_size(lanes * sizeof(Real)))) = Real;
};

template <class Real>
inline constexpr int pack_lanes = 32 / sizeof(Real);
template <class Real>
using Pack = typename PackOf<Real, pack_lanes<Real>>::Type;

/// These two convert between the precision of a field and that of the arithmetic.
template <class Work, class Real>
FEMPINN_PORTABLE Pack<Work> load_pack(const Real* values) {
  typename PackOf<Real, pack_lanes<Work>>::Type pack;
  std::memcpy(&pack, values, sizeof pack);
  return __builtin_convertvector(pack, Pack<Work>);
}

template <class Work, class Real>
FEMPINN_PORTABLE void store_pack(const Pack<Work>& pack, Real* values) {
  const auto stored = __builtin_convertvector(pack, typename PackOf<Real, pack_lanes<Work>>::Type);
  std::memcpy(values, &stored, sizeof stored);
}

template <class Work>
FEMPINN_PORTABLE double sum_of_pack(const Pack<Work>& pack) {
  double sum = 0;
  for (int lane = 0; lane < pack_lanes<Work>; ++lane) sum += pack[lane];
  return sum;
}

/// The sum of term(row, worker) over a grid's rows, in an order that does not depend on the threads.
template <class Term>
double sum_over_rows(ThreadPool& pool, const VoxelShape& shape, const Term& term) {
  constexpr Index most_tasks = 256, least_voxels = 4096;
  const Index grain = std::max(divide_up(shape.rows(), most_tasks), divide_up(least_voxels, shape.stride()));
  std::array<double, most_tasks> sums{};
  pool.for_each(divide_up(shape.rows(), grain), [&](Index task, int worker) {
    double sum = 0;
    for (Index row = task * grain; row < std::min(shape.rows(), (task + 1) * grain); ++row) sum += term(row, worker);
    sums[task] = sum;
  });
  double total = 0;
  for (const double sum : sums) total += sum;
  return total;
}

template <class Visitor>
void for_each_row(ThreadPool& pool, const VoxelShape& shape, const Visitor& visit) {
  sum_over_rows(pool, shape, [&](Index row, int worker) {
    visit(row, worker);
    return 0.0;
  });
}

}  // namespace fempinn::detail
