// The stencil of voxels as a march. The lanes of a warp lie along x, each holds a few rows of nodes in its registers,
// and together they move up through the planes of z. So a voxel's forces are computed about 1.5 times, and not once for
// each of its eight nodes, and the transforms along each axis are shared with the neighbours.
#pragma once

#include <algorithm>

#include <fempinn/cuda/pack.hpp>
#include <fempinn/fem/voxel/calls.hpp>

namespace fempinn::detail::cuda {

/// Without `has_terms` the form has no b, weights or x.
template <class Work, class Real, int components, bool has_terms>
class StencilMarch {
  /// As many rows of nodes as the registers hold.
  static constexpr int rows = components == 1 ? 4 : sizeof(Work) == sizeof(float) ? 3 : 1;

 public:
  /// The values of a plane, in the rows of this lane and one more on each side.
  struct Plane {
    Real x[rows + 2][components];
  };
  struct Forces {
    Work at[rows][components];
  };
  struct Moduli {
    Real mu[rows + 1], ratio[rows + 1];
  };

  /// Each stage is a plane ahead of the next, so that no step waits for memory: the table, the values, the forces.
  struct Lane {
    int read_x, write_x, y, read_z, write_z, end_z;
    int rows_in_table[rows + 2];  ///< Within a plane.
    int packs[rows + 2], write_packs[rows];
    Plane arriving;
    Moduli arriving_moduli, moduli;
    Work below[rows + 2][components][2];  ///< The modes along x of the plane before.
    Work carried[rows][components][2];    ///< The same modes of the forces from the voxels below.
    Real b[rows][components], weights[rows][components], x[rows][components];
    Plane own;
    Forces left;
  };

  /// A lane computes `depth` planes.
  StencilMarch(const StencilOperands<Real>& operands, int depth)
      : operands_(operands), scales_(operands.packs.shape), depth_(depth) {
    const VoxelShape& shape = operands.packs.shape;
    for (int axis = 0; axis < 3; ++axis) nodes_[axis] = static_cast<int>(shape.nodes(axis));
    for (int c = 0; c < components; ++c) {
      const Index first = c * operands.packs.size;
      x_[c] = operands.x + first;
      b_[c] = operands.b ? operands.b + first : nullptr;
      weights_[c] = operands.weights ? operands.weights + c * operands.weights_step : nullptr;
      result_[c] = operands.result + first;
    }
    last_pack_ = static_cast<std::uint32_t>(operands.packs.size / pack_size - 1);
    ratio_mask_ = operands.ratio_step == 0 ? 0 : ~0U;
    factor_ = static_cast<Work>(operands.factor);
    row_packs_ = static_cast<int>(shape.row_packs());
    plane_packs_ = row_packs_ * nodes_[1];
    row_slots_ = Divisor(row_slots(shape));
    bands_ = Divisor(divide_up(nodes_[1], rows));
    slots_ = plane_slots(shape) * divide_up(nodes_[2], depth);
  }

  static Index plane_slots(const VoxelShape& shape) {
    return row_slots(shape) * divide_up<Index>(shape.nodes(1), rows);
  }
  FEMPINN_PORTABLE Index slots() const { return slots_; }
  FEMPINN_PORTABLE int steps() const { return depth_ + 2; }

  FEMPINN_PORTABLE void start(Lane& lane, Index slot, bool writes) const {
    if (writes && slot < pack_size) {
      for (int c = 0; c < components; ++c) operands_.finish(c, operands_.packs.size - 1 - slot, Work{});
    }
    const int x = static_cast<int>(row_slots_.split(slot)) - 1;
    lane.y = rows * static_cast<int>(bands_.split(slot));
    const int z = depth_ * static_cast<int>(slot);
    lane.read_x = (x + nodes_[0]) % nodes_[0];
    lane.write_x = x;
    lane.read_z = (z == 0 ? nodes_[2] : z) - 1;
    lane.write_z = z - 2;
    lane.end_z = writes && x >= 0 && x < row_packs_ * pack_size ? nodes_[2] : 0;
    FEMPINN_UNROLL
    for (int row = 0, y = (lane.y == 0 ? nodes_[1] : lane.y) - 1; row < rows + 2; ++row) {
      lane.rows_in_table[row] = y * row_packs_ + lane.read_x / pack_size;
      y = y + 1 == nodes_[1] ? 0 : y + 1;
    }
    FEMPINN_UNROLL
    for (int k = 0; k < rows * components; ++k) lane.weights[k / components][k % components] = 1;
    look_up(lane);
    request(lane);
  }

  FEMPINN_PORTABLE Plane read(Lane& lane, int step) const {
    if (has_terms && step >= 2) request_terms(lane);
    return lane.own = lane.arriving;
  }

  /// Returns the forces that this lane's voxels put on the next lane's nodes.
  FEMPINN_PORTABLE Forces compute(Lane& lane, int step, const Plane& next) const {
    const Moduli moduli = lane.moduli;
    lane.moduli = lane.arriving_moduli;
    if (step <= depth_) request(lane);

    Work modes[rows + 2][components][4];
    FEMPINN_UNROLL
    for (int k = 0; k < (rows + 2) * components; ++k) {
      const int row = k / components, c = k % components;
      Work here[2] = {lane.own.x[row][c], next.x[row][c]};
      butterfly(here[0], here[1]);
      FEMPINN_UNROLL
      for (int m = 0; m < 2; ++m) {
        modes[row][c][m] = here[m] + lane.below[row][c][m];
        modes[row][c][m + 2] = here[m] - lane.below[row][c][m];
        lane.below[row][c][m] = here[m];
      }
    }
    Forces right{};
    if (step == 0) return right;

    const VoxelScales<Work> scales = sizeof(Work) == sizeof(double) ? scales_.about(operands_.gradient) : scales_;
    Work from_behind[components][4] = {};
    FEMPINN_UNROLL
    for (int row = 0; row <= rows; ++row) {
      // The modes along x and z are 0, 1, 4 and 5 of a voxel's eight.
      Work u[components][8], f[components][8];
      FEMPINN_UNROLL
      for (int k = 0; k < 4 * components; ++k) {
        const int c = k / 4, m = k % 4, mode = m + (m & 2);
        u[c][mode] = modes[row + 1][c][m] + modes[row][c][m];
        u[c][mode + 2] = modes[row + 1][c][m] - modes[row][c][m];
      }
      modal_forces(scales, VoxelModuli<Work>::template of<Work>(operands_.kind, moduli.mu[row], moduli.ratio[row]), u,
                   f);
      FEMPINN_UNROLL
      for (int c = 0; c < components; ++c) {
        Work sums[4];
        FEMPINN_UNROLL
        for (int m = 0; m < 4; ++m) {
          const int mode = m + (m & 2);
          sums[m] = from_behind[c][m] + (m == 0 ? -f[c][2] : f[c][mode] - f[c][mode + 2]);
          from_behind[c][m] = m == 0 ? f[c][2] : f[c][mode] + f[c][mode + 2];
        }
        if (row == 0) continue;
        Work(&carried)[2] = lane.carried[row - 1][c];
        const Work mean = carried[0] + (sums[0] - sums[2]), slope = carried[1] + (sums[1] - sums[3]);
        carried[0] = sums[0] + sums[2];
        carried[1] = sums[1] + sums[3];
        lane.left.at[row - 1][c] = mean - slope;
        right.at[row - 1][c] = mean + slope;
      }
    }
    return right;
  }

  FEMPINN_PORTABLE void write(Lane& lane, int step, const Forces& previous) const {
    FEMPINN_UNROLL
    for (int row = 0; row < rows; ++row) {
      if (step < 2 || lane.write_packs[row] < 0) continue;
      FEMPINN_UNROLL
      for (int c = 0; c < components; ++c) {
        const Work force = lane.write_x < nodes_[0] ? lane.left.at[row][c] + previous.at[row][c] : 0;
        result_[c][place(lane.write_packs[row], lane.write_x)] = static_cast<Real>(
            has_terms ? lane.x[row][c] + factor_ * (lane.b[row][c] - force) * lane.weights[row][c] : -factor_ * force);
      }
    }
    ++lane.write_z;
    const int first = lane.write_z * plane_packs_ + lane.y * row_packs_ + lane.write_x / pack_size;
    const bool writes = step >= 1 && lane.write_z < lane.end_z;
    FEMPINN_UNROLL
    for (int row = 0; row < rows; ++row) {
      lane.write_packs[row] =
          writes && lane.y + row < nodes_[1] ? operands_.packs.table[first + row * row_packs_] : VoxelPacks::absent;
    }
  }

 private:
  /// A row starts with the last node and goes on to the first, round which a periodic grid wraps.
  static Index row_slots(const VoxelShape& shape) {
    return 1 + std::max(shape.nodes(0) + 1, shape.row_packs() * pack_size);
  }
  /// A pack that is not stored is read from the last, which is void.
  FEMPINN_PORTABLE std::uint32_t place(int pack, int x) const {
    return std::min(static_cast<std::uint32_t>(pack), last_pack_) * pack_size +
           static_cast<std::uint32_t>(x) % pack_size;
  }

  FEMPINN_PORTABLE void look_up(Lane& lane) const {
    FEMPINN_UNROLL
    for (int row = 0; row < rows + 2; ++row)
      lane.packs[row] = operands_.packs.table[lane.read_z * plane_packs_ + lane.rows_in_table[row]];
    lane.read_z = lane.read_z + 1 == nodes_[2] ? 0 : lane.read_z + 1;
  }

  FEMPINN_PORTABLE void request(Lane& lane) const {
    FEMPINN_UNROLL
    for (int row = 0; row < rows + 2; ++row) {
      const std::uint32_t at = place(lane.packs[row], lane.read_x);
      FEMPINN_UNROLL
      for (int c = 0; c < components; ++c) lane.arriving.x[row][c] = x_[c][at];
      if (row > rows) continue;
      lane.arriving_moduli.mu[row] = operands_.mu[at];
      lane.arriving_moduli.ratio[row] = components == 1 ? 0 : operands_.ratio[at & ratio_mask_];
    }
    look_up(lane);
  }

  FEMPINN_PORTABLE void request_terms(Lane& lane) const {
    if (b_[0]) request_term(lane, b_, lane.b);
    if (weights_[0]) request_term(lane, weights_, lane.weights);
    if (operands_.has_x) request_term(lane, x_, lane.x);
  }

  FEMPINN_PORTABLE void request_term(const Lane& lane, const Real* const (&field)[components],
                                     Real (&values)[rows][components]) const {
    FEMPINN_UNROLL
    for (int k = 0; k < rows * components; ++k) {
      const int row = k / components, c = k % components;
      values[row][c] = field[c][place(lane.write_packs[row], lane.write_x)];
    }
  }

  StencilOperands<Real> operands_;
  const Real *x_[components], *b_[components], *weights_[components];
  Real* result_[components];
  Work factor_;
  VoxelScales<Work> scales_;
  int depth_, nodes_[3], row_packs_, plane_packs_;
  std::uint32_t last_pack_, ratio_mask_;
  Divisor row_slots_, bands_;
  Index slots_;
};

}  // namespace fempinn::detail::cuda
