#include <fempinn/voxel/transfer.hpp>

#include <cmath>

#include <fempinn/linalg/lanes.hpp>

namespace fempinn::detail {
namespace {

template <class Real>
FEMPINN_FMA_CLONES void add_weighted_row(Real weight, const Real* row, Index size, bool is_first, Real* sum) {
  for (Index x = 0; x < size; x += pack_lanes<Real>) {
    store_pack<Real>(weight * load_pack<Real>(row + x) + (is_first ? Pack<Real>{} : load_pack<Real>(sum + x)), sum + x);
  }
}

}  // namespace

VoxelShape coarser_shape(const VoxelShape& fine) {
  double least = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    if (fine.counts[axis] > 1) least = std::min(least, fine.spacing[axis]);
  }
  VoxelShape coarse = fine;
  for (int axis = 0; axis < 3; ++axis) {
    if (fine.spacing[axis] > 1.45 * least) continue;
    coarse.counts[axis] = divide_up<Index>(fine.counts[axis], 2);
    coarse.spacing[axis] *= static_cast<double>(fine.counts[axis]) / static_cast<double>(coarse.counts[axis]);
  }
  return coarse;
}

template <class Real>
VoxelTransfer<Real>::VoxelTransfer(Kind kind, const VoxelShape& fine, const VoxelShape& coarse, int threads)
    : kind_(kind),
      from_(kind == Kind::prolongation ? coarse : fine),
      to_(kind == Kind::prolongation ? fine : coarse),
      blends_(threads, std::vector<Real>(3 * from_.stride())) {
  for (int axis = 0; axis < 3; ++axis) axes_[axis] = axis_of(kind, fine.counts[axis], coarse.counts[axis]);
}

/// Positions are whole numbers in a cell of length fine times coarse.
template <class Real>
auto VoxelTransfer<Real>::axis_of(Kind kind, Index fine, Index coarse) -> Axis {
  std::vector<std::vector<std::pair<Index, double>>> rows(kind == Kind::prolongation ? fine : coarse);
  for (Index own = 0; own < fine; ++own) {
    const Index below = own * coarse / fine, past = own * coarse % fine;
    const double upper =
        kind == Kind::sum ? static_cast<double>(std::max<Index>(past + coarse - fine, 0)) / static_cast<double>(coarse)
                          : static_cast<double>(past) / static_cast<double>(fine);
    for (const auto& [other, weight] : {std::pair(below, 1 - upper), std::pair((below + 1) % coarse, upper)}) {
      if (weight > 0)
        rows[kind == Kind::prolongation ? own : other].emplace_back(kind == Kind::prolongation ? other : own, weight);
    }
  }
  Axis axis;
  for (const auto& row : rows) axis.width = std::max(axis.width, static_cast<int>(row.size()));
  for (auto& row : rows) {
    row.resize(axis.width);
    for (const auto& [source, weight] : row) {
      axis.sources.push_back(static_cast<std::int32_t>(source));
      axis.weights.push_back(static_cast<Real>(weight));
    }
  }
  return axis;
}

template <class Real>
void VoxelTransfer<Real>::apply_to_row(Index row, int components, const Real* given, Real* result, Real* blend) const {
  const auto& [along_x, along_y, along_z] = axes_;
  const Index y = row % to_.counts[1] * along_y.width, z = row / to_.counts[1] * along_z.width,
              size = components * from_.stride();
  for (Index k = z; k < z + along_z.width; ++k) {
    for (Index j = y; j < y + along_y.width; ++j) {
      const Real weight = along_y.weights[j] * along_z.weights[k];
      if (weight > 0)
        add_weighted_row(weight, given + size * from_.row(along_y.sources[j], along_z.sources[k]), size,
                         k == z && j == y, blend);
    }
  }
  const std::int32_t* sources = along_x.sources.data();
  const Real* weights = along_x.weights.data();
  for (int c = 0; c < components; ++c) {
    const Real* values = blend + c * from_.stride();
    Real* own = result + (components * row + c) * to_.stride();
    if (kind_ == Kind::prolongation && along_x.width == 2) {
      for (Index x = 0; x < to_.counts[0]; ++x)
        own[x] += weights[2 * x] * values[sources[2 * x]] + weights[2 * x + 1] * values[sources[2 * x + 1]];
      continue;
    }
    for (Index x = 0, k = 0; x < to_.counts[0]; ++x) {
      Real sum = kind_ == Kind::prolongation ? own[x] : 0;
      for (; k < (x + 1) * along_x.width; ++k) sum += weights[k] * values[sources[k]];
      own[x] = sum;
    }
  }
}

template <class Real>
void VoxelTransfer<Real>::apply(ThreadPool& pool, int components, const VoxelField<Real>& given,
                                VoxelField<Real>& result) {
  for_each_row(pool, to_, [&](Index row, int worker) {
    apply_to_row(row, components, given.data(), result.data(), blends_[worker].data());
  });
}

template class VoxelTransfer<float>;
template class VoxelTransfer<double>;

}  // namespace fempinn::detail
