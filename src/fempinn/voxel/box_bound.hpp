// A bound on the error of a cell with no voids, in one pass over its residual. docs/images.md has the proof.
#pragma once

#include <cmath>

#include <fempinn/voxel/grid.hpp>

namespace fempinn::detail {

/// Carries one component of some nodal sources through the grid's edges until they are spread evenly. Boxes of nodes
/// are merged in pairs, along each axis in turn, and a flux that rises and falls linearly evens out each pair.
template <class Real>
class BoxFluxes {
 public:
  /// `sources` has the component's first row, and ends up with the sums of the boxes.
  BoxFluxes(const VoxelShape& shape, Real* sources, int components)
      : shape_(shape),
        sources_(sources),
        steps_{1, components * shape.stride(), components * shape.stride() * shape.counts[1]} {}

  /// Bounds the sum over the edges of the squared flux, times the square of the edge's length.
  double energy() {
    std::array<double, 3> norms{};
    while (true) {
      int axis = -1;
      for (int other = 0; other < 3; ++other) {
        if (sizes_[other] < shape_.counts[other] && (axis < 0 || length(other) < length(axis))) axis = other;
      }
      if (axis < 0) return norms[0] * norms[0] + norms[1] * norms[1] + norms[2] * norms[2];
      norms[axis] += shape_.spacing[axis] * std::sqrt(merge(axis));
      sizes_[axis] *= 2;
    }
  }

 private:
  double length(int axis) const { return static_cast<double>(sizes_[axis]) * shape_.spacing[axis]; }

  /// What the boxes that start at a position along an axis contribute to a pair's flux and to its energy.
  struct Factors {
    double own, other, energy;
  };

  Factors factors(int axis, Index at, bool is_paired) const {
    const auto own = static_cast<double>(std::min(sizes_[axis], shape_.counts[axis] - at));
    if (!is_paired) return {1, 1, 1 / own};
    const auto other = static_cast<double>(std::min(sizes_[axis], shape_.counts[axis] - at - sizes_[axis]));
    return {other / (own + other), own / (own + other), (own + other) / 3 + 1 / (6 * own) + 1 / (6 * other)};
  }

  double merge(int axis) {
    std::array<Index, 3> ends = shape_.counts, strides = sizes_;
    ends[axis] -= sizes_[axis];
    strides[axis] *= 2;
    const Index partner = sizes_[axis] * steps_[axis], last = (ends[0] - 1) / strides[0] * strides[0];
    const Factors usual = factors(0, 0, axis == 0), at_end = factors(0, last, axis == 0);
    double energy = 0;
    for (Index z = 0; z < ends[2]; z += strides[2]) {
      for (Index y = 0; y < ends[1]; y += strides[1]) {
        const Factors up = factors(2, z, axis == 2), across = factors(1, y, axis == 1);
        Real* row = sources_ + y * steps_[1] + z * steps_[2];
        const auto merge_run = [&](Index first, Index end, const Factors& along) {
          const double own = along.own * across.own * up.own, other = along.other * across.other * up.other;
          double squares = 0;
          for (Index x = first; x < end; x += strides[0]) {
            const double flux = own * row[x] - other * row[x + partner];
            squares += flux * flux;
            row[x] += row[x + partner];
          }
          energy += squares * along.energy * across.energy * up.energy;
        };
        merge_run(0, last, usual);
        merge_run(last, last + 1, at_end);
      }
    }
    return energy;
  }

  const VoxelShape& shape_;
  Real* sources_;
  std::array<Index, 3> steps_;
  std::array<Index, 3> sizes_{1, 1, 1};  ///< Of the boxes, but for those at the grid's far ends.
};

/// Bounds the root of r . inv(K) r on a grid none of whose `mu` is below `softest`. It spoils the residual.
template <class Real>
double box_bound(ThreadPool& pool, const VoxelShape& shape, int components, double softest,
                 VoxelField<Real>& residual) {
  std::array<double, 3> energies{};
  pool.for_each(components, [&](Index c, int) {
    energies[c] = BoxFluxes<Real>(shape, &residual[c * shape.stride()], components).energy();
  });
  return std::sqrt(9 * (energies[0] + energies[1] + energies[2]) / softest);
}

}  // namespace fempinn::detail
