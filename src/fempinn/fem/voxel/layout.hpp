#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/voxel/shape.hpp>

namespace fempinn::detail {

/// Which of a grid's voxels are solid, and so which packs of nodes are stored. It takes about a byte a voxel.
class VoxelLayout {
 public:
  /// Collects the solid voxels, starting with none.
  class Builder {
   public:
    explicit Builder(const VoxelShape& shape) : shape_(shape), solid_(shape.rows() * shape.row_packs()) {}
    void add(Index x, Index y, Index z) {
      solid_[shape_.row(y, z) * shape_.row_packs() + x / pack_size] |= 1 << x % pack_size;
    }

   private:
    friend VoxelLayout;
    VoxelShape shape_;
    std::vector<std::uint8_t> solid_;
  };

  explicit VoxelLayout(Builder voxels);
  /// A layout in which every voxel is solid.
  explicit VoxelLayout(const VoxelShape& shape);

  const VoxelShape& shape() const { return shape_; }
  Index size() const { return size_; }  ///< The number of values in one component of a field.
  std::span<const std::int32_t> table() const { return table_; }
  VoxelPacks packs() const { return {shape_, table_.data(), size_}; }
  Index solid_count() const { return solid_count_; }
  bool is_solid(const GridPosition& at) const {
    return (solid_[shape_.row(at[1], at[2]) * shape_.row_packs() + at[0] / pack_size] >> at[0] % pack_size & 1) != 0;
  }

  /// Calls visit(position, place) for each solid voxel of some rows, in the order of their places.
  template <class Visitor>
  void for_solid_voxels(Index first_row, Index end_row, const Visitor& visit) const {
    for (Index row = first_row, row_packs = shape_.row_packs(); row < end_row; ++row) {
      GridPosition at{0, row % shape_.nodes(1), row / shape_.nodes(1)};
      for (Index pack = row * row_packs; pack < (row + 1) * row_packs; ++pack) {
        for (int lane = 0; solid_[pack] >> lane != 0; ++lane) {
          at[0] = (pack - row * row_packs) * pack_size + lane;
          if (solid_[pack] >> lane & 1) visit(at, Index{table_[pack]} * pack_size + lane);
        }
      }
    }
  }
  template <class Visitor>
  void for_solid_voxels(const Visitor& visit) const {
    for_solid_voxels(0, shape_.rows(), visit);
  }

  /// It halves the axes whose spacing is near the least, since only those are smoothed well, and rounds up. A voxel is
  /// solid if it holds any part of a solid one.
  VoxelLayout coarser() const;

 private:
  VoxelShape shape_;
  std::vector<std::uint8_t> solid_;  ///< A bit for each voxel, by packs.
  std::vector<std::int32_t> table_;
  Index size_ = 0, solid_count_ = 0;
};

}  // namespace fempinn::detail
