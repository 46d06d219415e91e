#include <fempinn/voxel/path_bound.hpp>

#include <bit>
#include <cmath>
#include <deque>
#include <optional>

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>
#include <Eigen/SparseCholesky>

#include <fempinn/voxel/voxel_matrix.hpp>

namespace fempinn::detail {
namespace {

using Vector3 = Eigen::Vector3d;

/// Sides are numbered 2 axis + end. The low bits of a voxel's links are its parent's side, or this for a root.
constexpr int no_side = 6, side_bits = 3, has_joints = 1 << (side_bits + 6);

/// A corner has a bit for each axis. This is one of the four on a side, in an order that the opposite side shares.
int corner_of_side(int side, int k) {
  const int axis = side / 2;
  return (side % 2) << axis | (k % 2) << (axis + 1) % 3 | (k / 2) << (axis + 2) % 3;
}

/// The least eigenvalue of a voxel's stiffness for a `mu` of one and no `lambda`, its rigid motions aside.
template <int components>
double softest_voxel_mode(const VoxelShape& shape) {
  const Eigen::MatrixXd stiffness = voxel_matrix<components>(shape, ElementKind::full, 0);
  const Eigen::VectorXd values =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(stiffness, Eigen::EigenvaluesOnly).eigenvalues();
  return std::max(values[components == 1 ? 1 : 6] - 1e-13 * values.maxCoeff(), 0.0);
}

}  // namespace

template <int components>
struct VoxelPaths<components>::State {
  static constexpr Index motions = components == 1 ? 1 : 6;
  using Forces = std::array<Vector3, 8>;  ///< At a voxel's corners. A scalar has only the first component.

  /// One end of a joint, whose force acts on the two ends with opposite signs.
  struct JointEnd {
    std::int32_t voxel, joint;
    std::int8_t corner, sign;
  };

  explicit State(const VoxelLayout& own)
      : layout(own),
        grid(own.shape()),
        links(grid.voxel_count()),
        owned(grid.voxel_count()),
        softest(softest_voxel_mode<components>(grid)) {
    std::vector<std::int32_t> pieces(grid.voxel_count(), -1);
    order.reserve(layout.solid_count());
    // Paths from the middle are the shortest.
    const Index middle = number_of({grid.voxels[0] / 2, grid.voxels[1] / 2, grid.voxels[2] / 2});
    for (Index k = 0; k < grid.voxel_count(); ++k) {
      const Index voxel = (middle + k) % grid.voxel_count();
      if (pieces[voxel] < 0 && layout.is_solid(position_of(voxel))) grow_tree(voxel, pieces);
    }
    starts.push_back(std::ssize(order));
    for (Index node = 0; node < grid.voxel_count(); ++node) share_node(position_of(node), pieces);
    std::ranges::stable_sort(ends, {}, &JointEnd::voxel);
    factorise(pieces);
  }

  GridPosition position_of(Index voxel) const {
    const auto row = static_cast<std::uint32_t>(voxel) / static_cast<std::uint32_t>(grid.voxels[0]),
               z = row / static_cast<std::uint32_t>(grid.voxels[1]);
    return {voxel - row * grid.voxels[0], row - z * grid.voxels[1], z};
  }
  Index number_of(const GridPosition& at) const { return (at[2] * grid.voxels[1] + at[1]) * grid.voxels[0] + at[0]; }

  Vector3 offset_of(int corner) const {
    return {(corner & 1) * grid.spacing[0], (corner >> 1 & 1) * grid.spacing[1], (corner >> 2) * grid.spacing[2]};
  }
  Vector3 arm_of(const GridPosition& at, const GridPosition& root, int corner) const {
    Vector3 arm = offset_of(corner);
    for (int axis = 0; axis < 3; ++axis) arm[axis] += static_cast<double>(at[axis] - root[axis]) * grid.spacing[axis];
    return arm;
  }

  /// The tree grows breadth first, so that each voxel's children follow one another in `order`.
  void grow_tree(Index root, std::vector<std::int32_t>& pieces) {
    const auto piece = static_cast<std::int32_t>(starts.size());
    starts.push_back(std::ssize(order));
    order.push_back(static_cast<std::int32_t>(root));
    pieces[root] = piece;
    links[root] = no_side;
    for (Index next = starts.back(); next < std::ssize(order); ++next) {
      const GridPosition own = position_of(order[next]);
      for (int side = 0; side < 6; ++side) {
        GridPosition at = own;
        Index& moved = at[side / 2] += side % 2 == 0 ? -1 : 1;
        if (moved < 0 || moved == grid.voxels[side / 2] || pieces[number_of(at)] >= 0 || !layout.is_solid(at)) continue;
        pieces[number_of(at)] = piece;
        links[number_of(at)] = side ^ 1;
        links[order[next]] |= 1 << (side_bits + side);
        order.push_back(static_cast<std::int32_t>(number_of(at)));
      }
    }
  }

  /// The first voxel at a node takes its residual. Each other piece there, or each image of one, gets a joint to it.
  void share_node(const GridPosition& node, const std::vector<std::int32_t>& pieces) {
    std::array<std::pair<std::int32_t, int>, 8> met;
    int count = 0;
    JointEnd first{};
    for (int corner = 0; corner < 8; ++corner) {
      GridPosition at;
      int image = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const Index unwrapped = node[axis] - (corner >> axis & 1);
        at[axis] = grid.wrapped(unwrapped, axis);
        image |= (unwrapped < 0 ? 1 : 0) << axis;
      }
      const auto voxel = static_cast<std::int32_t>(number_of(at));
      const std::pair piece_image(pieces[voxel], image);
      if (piece_image.first < 0 || std::find(met.begin(), met.begin() + count, piece_image) != met.begin() + count)
        continue;
      met[count++] = piece_image;
      const JointEnd end{voxel, static_cast<std::int32_t>(ends.size() / 2), static_cast<std::int8_t>(corner), 1};
      if (count == 1) {
        first = end;
        owned[voxel] |= 1 << corner;
        continue;
      }
      ends.insert(ends.end(), {end, {first.voxel, end.joint, first.corner, -1}});
      for (const Index own : {voxel, first.voxel}) links[own] |= has_joints;
    }
  }

  /// The normal equations for the least forces at the joints. Mechanisms make them singular, but leave them consistent.
  void factorise(const std::vector<std::int32_t>& pieces) {
    std::vector<Eigen::Triplet<double>> entries;
    for (const auto& [voxel, joint, corner, sign] : ends) {
      const Vector3 arm = arm_of(position_of(voxel), position_of(order[starts[pieces[voxel]]]), corner);
      for (int c = 0; c < components; ++c) {
        const Index row = motions * pieces[voxel], column = Index{components} * joint + c;
        const Vector3 moment = arm.cross(Vector3::Unit(c));
        entries.emplace_back(row + c, column, sign);
        for (int k = 0; k < 3 && components > 1; ++k) {
          if (k != c) entries.emplace_back(row + 3 + k, column, sign * moment[k]);
        }
      }
    }
    resultants.resize(motions * (std::ssize(starts) - 1), components * std::ssize(ends) / 2);
    resultants.setFromTriplets(entries.begin(), entries.end());
    entries = {};
    Eigen::SparseMatrix<double> normal = resultants * resultants.transpose(), shift(normal.rows(), normal.rows());
    scales = normal.diagonal().cwiseMax(1).cwiseSqrt().cwiseInverse();
    shift.setIdentity();
    normal = scales.asDiagonal() * normal * scales.asDiagonal();
    factor.compute(normal + 1e-12 * shift);
  }

  Forces own_forces(Index voxel, const GridPosition& at, std::span<const double> residual) const {
    Forces forces;
    forces.fill(Vector3::Zero());
    for (unsigned left = owned[voxel]; left != 0; left &= left - 1) {
      const int corner = std::countr_zero(left);
      const Index place = layout.packs().place(at[0] + (corner & 1), at[1] + (corner >> 1 & 1), at[2] + (corner >> 2));
      for (int c = 0; c < components; ++c) forces[corner][c] = residual[c * layout.size() + place];
    }
    return forces;
  }

  /// The forces at the joints that bring each piece into equilibrium, or nothing if no such forces exist.
  std::optional<Eigen::VectorXd> balance(std::span<const double> residual) const {
    Eigen::VectorXd loads = Eigen::VectorXd::Zero(resultants.rows()), forces = Eigen::VectorXd::Zero(resultants.cols());
    for (Index piece = 0; piece + 1 < std::ssize(starts); ++piece) {
      const GridPosition root = position_of(order[starts[piece]]);
      for (Index k = starts[piece]; k < starts[piece + 1]; ++k) {
        const GridPosition at = position_of(order[k]);
        const Forces own = own_forces(order[k], at, residual);
        for (unsigned left = owned[order[k]]; left != 0; left &= left - 1) {
          const int corner = std::countr_zero(left);
          loads.segment<components>(motions * piece) += own[corner].template head<components>();
          if (components > 1) loads.segment<3>(motions * piece + 3) += arm_of(at, root, corner).cross(own[corner]);
        }
      }
    }
    // The moduli and the mean strain are at most one, so this much is the rounding of the residual.
    const double rounding = 1e-15 * grid.voxel_volume() * std::sqrt(grid.voxel_count()) *
                            static_cast<double>(std::ranges::max(grid.voxels));
    const double allowed = 1e-6 * scales.cwiseProduct(loads).norm() + 100 * rounding;
    for (int round = 0; round < 8; ++round) {
      const Eigen::VectorXd left = scales.cwiseProduct(loads + resultants * forces);
      if (round > 0 && left.norm() <= allowed) return forces;
      forces -= resultants.transpose() * scales.cwiseProduct(factor.solve(left));
    }
    return std::nullopt;
  }

  /// The least forces at a side's corners with the same resultant and moment as some forces.
  std::array<Vector3, 4> hand_on(const Forces& forces, int side) const {
    const Vector3 centre = (offset_of(corner_of_side(side, 0)) + offset_of(corner_of_side(side, 3))) / 2;
    Vector3 total = Vector3::Zero(), spin = Vector3::Zero();
    for (int corner = 0; corner < 8; ++corner) {
      total += forces[corner];
      if (components > 1) spin += (offset_of(corner) - centre).cross(forces[corner]);
    }
    const Vector3 squares = 4 * (offset_of(corner_of_side(side, 0)) - centre).cwiseAbs2();
    spin = spin.cwiseQuotient(Vector3::Constant(squares.sum()) - squares);
    std::array<Vector3, 4> shares;
    for (int k = 0; k < 4; ++k) shares[k] = total / 4 + spin.cross(offset_of(corner_of_side(side, k)) - centre);
    return shares;
  }

  double energy(std::span<const double> residual, const Eigen::VectorXd& joint_forces,
                LeastModulus least_modulus) const {
    std::deque<std::array<Vector3, 4>> handed;
    double sum = 0;
    for (auto voxel = order.rbegin(); voxel != order.rend(); ++voxel) {
      const GridPosition at = position_of(*voxel);
      const int link = links[*voxel], parent = link % (1 << side_bits);
      Forces forces = own_forces(*voxel, at, residual);
      for (auto end = (link & has_joints) != 0 ? std::ranges::lower_bound(ends, *voxel, {}, &JointEnd::voxel)
                                               : ends.end();
           end != ends.end() && end->voxel == *voxel; ++end) {
        forces[end->corner].template head<components>() +=
            end->sign * joint_forces.segment<components>(Index{components} * end->joint);
      }
      for (int side = 5; side >= 0; --side) {
        if ((link >> (side_bits + side) & 1) == 0) continue;
        for (int k = 0; k < 4; ++k) forces[corner_of_side(side, k)] += handed.front()[k];
        handed.pop_front();
      }
      if (parent != no_side) {
        handed.push_back(hand_on(forces, parent));
        for (int k = 0; k < 4; ++k) forces[corner_of_side(parent, k)] -= handed.back()[k];
      }
      double squares = 0;
      for (const Vector3& force : forces) squares += force.squaredNorm();
      sum += squares / least_modulus(*voxel);
    }
    return sum / softest;
  }

  const VoxelLayout& layout;
  const VoxelShape& grid;
  std::vector<std::uint16_t> links;  ///< By voxel: its parent's side, a bit for each child's, and `has_joints`.
  std::vector<std::uint8_t> owned;   ///< By voxel: the corners whose residual it takes.
  double softest;
  std::vector<std::int32_t> order;  ///< The solid voxels, piece by piece, each after its parent.
  std::vector<Index> starts;        ///< Where each piece starts in `order`.
  std::vector<JointEnd> ends;
  Eigen::SparseMatrix<double> resultants;  ///< Sums the joints' forces on each piece, about its root.
  Eigen::VectorXd scales;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factor;
};

template <int components>
VoxelPaths<components>::VoxelPaths(const VoxelLayout& layout) : state_(std::make_unique<State>(layout)) {}

template <int components>
VoxelPaths<components>::~VoxelPaths() = default;

template <int components>
std::size_t VoxelPaths<components>::bytes(const VoxelLayout& layout) {
  const auto [x, y, z] = layout.shape().voxels;
  return 7 * x * y * z + 4 * layout.solid_count() +
         200 * Index{components} * (x * y + y * z + x * z + layout.solid_count() / 30);
}

template <int components>
double VoxelPaths<components>::bound(std::span<const double> residual, LeastModulus least_modulus) const {
  const std::optional<Eigen::VectorXd> forces = state_->balance(residual);
  return forces ? std::sqrt(state_->energy(residual, *forces, least_modulus)) : INFINITY;
}

template class VoxelPaths<1>;
template class VoxelPaths<3>;

}  // namespace fempinn::detail
