#include <fempinn/fem/voxel/layout.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace fempinn::detail {
namespace {

VoxelShape coarser_shape(const VoxelShape& fine) {
  double least = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    if (fine.voxels[axis] > 1) least = std::min(least, fine.spacing[axis]);
  }
  VoxelShape coarse = fine;
  for (int axis = 0; axis < 3; ++axis) {
    if (fine.spacing[axis] > 1.45 * least) continue;
    coarse.voxels[axis] = divide_up<Index>(fine.voxels[axis], 2);
    coarse.spacing[axis] *= static_cast<double>(fine.voxels[axis]) / static_cast<double>(coarse.voxels[axis]);
  }
  return coarse;
}

VoxelLayout::Builder all_solid(const VoxelShape& shape) {
  VoxelLayout::Builder voxels(shape);
  for (Index row = 0; row < shape.voxels[1] * shape.voxels[2]; ++row) {
    for (Index x = 0; x < shape.voxels[0]; ++x) voxels.add(x, row % shape.voxels[1], row / shape.voxels[1]);
  }
  return voxels;
}

}  // namespace

VoxelLayout::VoxelLayout(const VoxelShape& shape) : VoxelLayout(all_solid(shape)) {}

VoxelLayout::VoxelLayout(Builder voxels)
    : shape_(voxels.shape_), solid_(std::move(voxels.solid_)), table_(solid_.size(), VoxelPacks::absent) {
  const Index row_packs = shape_.row_packs();
  std::vector<std::int32_t> positions;
  for (Index row = 0; row < shape_.rows(); ++row) {
    const Index y = row % shape_.nodes(1), z = row / shape_.nodes(1);
    const auto around = [&](Index pack) {
      unsigned bits = 0;
      for (int k = 0; k < 4; ++k) bits |= solid_[shape_.row(y - k % 2, z - k / 2) * row_packs + pack];
      return bits;
    };
    bool follows_solid = around(row_packs - 1) >> (shape_.nodes(0) - 1) % pack_size != 0;
    for (Index pack = 0; pack < row_packs; ++pack) {
      const unsigned bits = around(pack);
      if (bits != 0 || follows_solid) {
        table_[row * row_packs + pack] = static_cast<std::int32_t>(positions.size());
        positions.push_back(static_cast<std::int32_t>(row * row_packs + pack));
      }
      follows_solid = bits >> (pack_size - 1) != 0;
      solid_count_ += std::popcount(solid_[row * row_packs + pack]);
    }
  }
  positions.push_back(VoxelPacks::absent);
  size_ = pack_size * std::ssize(positions);
  table_.insert(table_.end(), positions.begin(), positions.end());
}

VoxelLayout VoxelLayout::coarser() const {
  const VoxelShape coarse = coarser_shape(shape_);
  if (solid_count_ == shape_.voxel_count()) return VoxelLayout(coarse);
  // By axis and fine voxel: the first and the last coarse one that it overlaps.
  std::array<std::vector<std::pair<Index, Index>>, 3> spans;
  for (int axis = 0; axis < 3; ++axis) {
    const Index from = shape_.voxels[axis], to = coarse.voxels[axis];
    for (Index at = 0; at < from; ++at) spans[axis].emplace_back(at * to / from, ((at + 1) * to - 1) / from);
  }
  Builder voxels(coarse);
  for_solid_voxels([&](const GridPosition& at, Index) {
    for (Index z = spans[2][at[2]].first; z <= spans[2][at[2]].second; ++z) {
      for (Index y = spans[1][at[1]].first; y <= spans[1][at[1]].second; ++y) {
        for (Index x = spans[0][at[0]].first; x <= spans[0][at[0]].second; ++x) voxels.add(x, y, z);
      }
    }
  });
  return VoxelLayout(std::move(voxels));
}

}  // namespace fempinn::detail
