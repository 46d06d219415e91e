#pragma once

#include <algorithm>

#include <fempinn/autodiff/variable.hpp>
#include <fempinn/voxel/scaled_cell.hpp>

namespace fempinn::detail {

/// Brings a cell's fluctuation to the host, one plane of voxels at a time, and gives its strains and stresses.
template <int components>
class CellPlanes {
 public:
  static constexpr int size = components == 1 ? 3 : 6;
  using Tensor = std::array<double, size>;

  /// All are borrowed.
  CellPlanes(const ScaledCell& cell, const VoxelLayout& layout, const Variable& fluctuation, int load)
      : cell_(cell),
        packs_(layout.packs()),
        fluctuation_(fluctuation),
        gradient_(cell.gradient_of(load)),
        stride_(cell.shape.row_packs() * pack_size),
        plane_size_(stride_ * cell.shape.voxels[1]) {
    read_nodes(0);
  }
  static std::size_t bytes(const VoxelShape& shape) {
    return sizeof(double) * (2 * components + 1) * shape.row_packs() * pack_size * shape.voxels[1];
  }

  /// Moves on to the first plane, or to the next.
  void advance() {
    low_.swap(high_);
    read_nodes(cell_.shape.wrapped(++z_ + 1, 2));
  }

  /// The fluctuation at a voxel's lowest corner.
  double fluctuation(int component, Index x, Index y) const { return low_[component * plane_size_ + y * stride_ + x]; }

  /// Calls visit(x, label, strain, stress) with the means over each voxel of a row.
  template <class Visitor>
  void visit_row(Index y, const Visitor& visit) const {
    const VoxelShape& shape = cell_.shape;
    const Index near = y * stride_, far = shape.wrapped(y + 1, 1) * stride_;
    using Sums = std::array<std::array<double, 3>, components>;
    const auto sums_at = [&](Index x) {
      Sums sums;
      FEMPINN_UNROLL
      for (int c = 0; c < components; ++c) {
        const Index at = c * plane_size_ + x;
        const double a = low_[at + near], b = low_[at + far], d = high_[at + near], e = high_[at + far];
        sums[c] = {(a + b) + (d + e), (b - a) + (e - d), (d - a) + (e - b)};
      }
      return sums;
    };
    const std::array slopes{0.25 / shape.spacing[0], 0.25 / shape.spacing[1], 0.25 / shape.spacing[2]};
    const std::uint16_t* labels = &cell_.source.image.labels[cell_.number_of({0, y, z_})];
    Sums low = sums_at(0);
    for (Index x = 0; x < shape.voxels[0]; ++x) {
      const Sums high = sums_at(x + 1 == shape.voxels[0] ? 0 : x + 1);
      const auto gradient = [&](int c, int axis) {
        return gradient_[3 * c + axis] + slopes[axis] * (high[c][axis] + (axis == 0 ? -low[c][0] : low[c][axis]));
      };
      Tensor strain, stress;
      FEMPINN_UNROLL
      for (int k = 0; k < size; ++k)
        strain[k] = k < 3 ? gradient(k % components, k)
                          : gradient(first_axes[k], second_axes[k]) + gradient(second_axes[k], first_axes[k]);
      const double mu = cell_.mu[labels[x]],
                   pressure = mu * cell_.ratio[labels[x]] * (strain[0] + strain[1] + strain[2]);
      FEMPINN_UNROLL
      for (int k = 0; k < size; ++k)
        stress[k] = k < 3 && components > 1 ? pressure + 2 * mu * strain[k] : mu * strain[k];
      visit(x, labels[x], strain, stress);
      low = high;
    }
  }

 private:
  /// The stored packs of a plane follow one another. The others get zeros.
  void read_nodes(Index z) {
    const std::span packs(packs_.of_row(packs_.shape.row(0, z)), plane_size_ / pack_size);
    const auto is_stored = [](std::int32_t pack) { return pack >= 0; };
    const auto first = std::ranges::find_if(packs, is_stored);
    high_.assign(components * plane_size_, 0);
    stored_.resize(pack_size * std::ranges::count_if(packs, is_stored));
    for (int c = 0; c < components && !stored_.empty(); ++c) {
      fluctuation_.read(stored_, c * packs_.size + Index{*first} * pack_size);
      for (Index k = 0; k < std::ssize(packs); ++k) {
        if (is_stored(packs[k]))
          std::copy_n(&stored_[Index{packs[k] - *first} * pack_size], pack_size,
                      &high_[c * plane_size_ + k * pack_size]);
      }
    }
  }

  const ScaledCell& cell_;
  VoxelPacks packs_;
  const Variable& fluctuation_;
  std::array<double, 9> gradient_;
  Index stride_, plane_size_, z_ = -1;
  std::vector<double> low_, high_;  ///< The nodes below and above the plane, [C, rows, stride].
  std::vector<double> stored_;
};

}  // namespace fempinn::detail
