// One component of the residual is carried through the grid's edges until it is spread evenly. Boxes of nodes are
// merged in pairs, along each axis in turn, and a flux that rises and falls linearly evens out each pair.
#include <fempinn/voxel/box_bound.hpp>

#include <algorithm>
#include <cmath>

namespace fempinn::detail {
namespace {

/// The sums of the sources in boxes of nodes, with x running fastest.
struct SourceBoxes {
  GridPosition nodes;
  GridPosition sizes{1, 1, 1};  ///< The size of a box in nodes. Boxes at the far ends may be smaller.
  Index stride;                 ///< The step in `sums` from row to row.
  std::vector<double> sums;

  Index count(int axis) const { return divide_up(nodes[axis], sizes[axis]); }

  /// What a box along one axis gives to a pair's flux and to its energy. A box with no partner has no flux.
  struct Factors {
    double own, other, energy;
  };

  Factors factors(int axis, Index box, bool is_paired) const {
    const Index first = (is_paired ? 2 : 1) * box * sizes[axis];
    const auto own = static_cast<double>(std::min(sizes[axis], nodes[axis] - first));
    if (!is_paired) return {1, 1, 1 / own};
    const auto other = static_cast<double>(std::min(sizes[axis], nodes[axis] - first - sizes[axis]));
    if (other <= 0) return {};
    return {other / (own + other), own / (own + other), (own + other) / 3 + 1 / (6 * own) + 1 / (6 * other)};
  }

  /// Returns the sum over the edges of the squared flux.
  double merge(int axis) {
    GridPosition counts{count(0), count(1), count(2)}, steps{1, stride, stride * counts[1]};
    const Index partner = steps[axis];
    steps[axis] *= 2;
    counts[axis] = divide_up<Index>(counts[axis], 2);
    const Factors usual = factors(0, 0, axis == 0), at_end = factors(0, counts[0] - 1, axis == 0);
    double energy = 0, *merged = sums.data();
    for (Index row = 0; row < counts[1] * counts[2]; ++row) {
      const Index y = row % counts[1], z = row / counts[1];
      const Factors across = factors(1, y, axis == 1), up = factors(2, z, axis == 2);
      const double* from = &sums[y * steps[1] + z * steps[2]];
      const auto merge_run = [&](Index first, Index end, const Factors& along) {
        const double own = along.own * across.own * up.own, other = along.other * across.other * up.other;
        double squares = 0;
        for (Index x = first; x < end; ++x) {
          const double here = from[x * steps[0]], there = other > 0 ? from[x * steps[0] + partner] : 0;
          squares += std::pow(own * here - other * there, 2);
          *merged++ = here + there;
        }
        energy += squares * along.energy * across.energy * up.energy;
      };
      merge_run(0, counts[0] - 1, usual);
      merge_run(counts[0] - 1, counts[0], at_end);
    }
    sizes[axis] *= 2;
    stride = counts[0];
    return energy;
  }
};

/// Bounds the sum over the edges of the squared flux, times the square of the edge's length. The first two merges go
/// plane by plane, so that the whole field is never on the host.
double flux_energy(const VoxelShape& shape, const Variable& residual, Index component) {
  const auto [width, height, depth] = shape.voxels;
  const Index stride = shape.row_packs() * pack_size;
  SourceBoxes boxes{shape.voxels, {2, 2, 1}, divide_up<Index>(width, 2)}, plane{{width, height, 1}};
  const Index plane_boxes = boxes.count(0) * boxes.count(1);
  boxes.sums.reserve(plane_boxes * depth);
  plane.sums.resize(stride * height);
  std::array<double, 3> norms{};
  for (Index z = 0; z < depth; ++z) {
    plane.sizes = {1, 1, 1};
    plane.stride = stride;
    residual.read(plane.sums, component * residual.shape()[1] + z * stride * height);
    for (int axis = 0; axis < 2; ++axis) norms[axis] += plane.merge(axis);
    boxes.sums.insert(boxes.sums.end(), plane.sums.begin(), plane.sums.begin() + plane_boxes);
  }
  for (int axis = 0; axis < 2; ++axis) norms[axis] = shape.spacing[axis] * std::sqrt(norms[axis]);

  const auto length = [&](int axis) { return static_cast<double>(boxes.sizes[axis]) * shape.spacing[axis]; };
  while (true) {
    int axis = -1;
    for (int other = 0; other < 3; ++other) {
      if (boxes.count(other) > 1 && (axis < 0 || length(other) < length(axis))) axis = other;
    }
    if (axis < 0) return norms[0] * norms[0] + norms[1] * norms[1] + norms[2] * norms[2];
    norms[axis] += shape.spacing[axis] * std::sqrt(boxes.merge(axis));
  }
}

}  // namespace

double box_bound(const VoxelShape& shape, double softest, const Variable& residual) {
  double energy = 0;
  for (Index component = 0; component < residual.shape()[0]; ++component)
    energy += flux_energy(shape, residual, component);
  return std::sqrt(9 * energy / softest);
}

std::size_t box_bound_bytes(const VoxelShape& shape) {
  const auto [width, height, depth] = shape.voxels;
  return sizeof(double) * ((width / 2 + 1) * (height / 2 + 1) * depth + (width + pack_size) * height);
}

}  // namespace fempinn::detail
