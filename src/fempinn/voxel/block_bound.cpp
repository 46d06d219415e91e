// The work is on a grid of unit spacing, whose origin is the block's centre. There a displacement is u_c h_c and a
// force is f_c / h_c, for the spacing h. A stringer's force then works on the extension of its edge, which is h_c^2
// times its strain, and a panel's flow works on h_c h_d times the shear strain at its middle.
//
// Axis c has the two others d = c + 1 and e = c + 2, modulo three. A matrix of its lines has a row for each position
// along d, and a column for each along e.
#include <fempinn/voxel/block_bound.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <fempinn/voxel/voxel_matrix.hpp>

namespace fempinn::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Motion = Eigen::Matrix<double, 6, 1>;

/// Rounding leaves some force at the far ends of the lines. Up to this part of the whole, the margin covers it.
constexpr double largest_imbalance = 1e-10, rounding_margin = 1.01;

constexpr int next_axis(int axis) { return (axis + 1) % 3; }
constexpr int last_axis(int axis) { return (axis + 2) % 3; }

/// The most by which the squared strains of a voxel's twelve edges and six faces exceed u . K u, for a `mu` of one.
double stringer_flexibility(const VoxelShape& shape, ElementKind kind, double ratio) {
  MatrixXd strains = MatrixXd::Zero(18, 24);
  for (int c = 0; c < 3; ++c) {
    const int d = next_axis(c), e = last_axis(c);
    for (int corner = 0; corner < 8; ++corner) {
      const auto end = [&](int axis) { return corner >> axis & 1; };
      const auto slope = [&](int axis) { return (2 * end(axis) - 1) / shape.spacing[axis]; };
      strains(6 * c + 2 * end(d) + end(e), 8 * c + corner) = slope(c);
      strains(6 * c + 4 + end(e), 8 * c + corner) = slope(d) / 2;
      strains(6 * c + 4 + end(e), 8 * d + corner) = slope(c) / 2;
    }
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXd> modes(voxel_matrix<3>(shape, kind, ratio));
  const MatrixXd scaled = strains * modes.eigenvectors().rightCols(18) *
                          modes.eigenvalues().tail(18).cwiseSqrt().cwiseInverse().asDiagonal();
  return Eigen::SelfAdjointEigenSolver<MatrixXd>(scaled.transpose() * scaled).eigenvalues().maxCoeff();
}

/// Calls visit(position, place) for each position before `ends`, in the order of their places.
template <class Visitor>
void for_positions(const GridPosition& ends, const GridPosition& strides, const Visitor& visit) {
  for (Index z = 0; z < ends[2]; ++z) {
    for (Index y = 0; y < ends[1]; ++y) {
      for (Index x = 0; x < ends[0]; ++x) visit(GridPosition{x, y, z}, z * strides[2] + y * strides[1] + x);
    }
  }
}

/// Calls visit(c) for each axis, as a constant.
template <class Visitor>
void for_axes(const Visitor& visit) {
  visit(std::integral_constant<int, 0>());
  visit(std::integral_constant<int, 1>());
  visit(std::integral_constant<int, 2>());
}

}  // namespace

/// Functions along one axis. Those of its voxels have a zero at the last node.
struct AxisProfiles {
  explicit AxisProfiles(Index voxels)
      : position(VectorXd::LinSpaced(voxels + 1, -0.5, 0.5) * voxels),
        uniform(VectorXd::Constant(voxels + 1, 1 / static_cast<double>(voxels + 1))),
        linear(position / position.squaredNorm()),
        parabola(VectorXd::Zero(voxels + 1)) {
    std::partial_sum(linear.begin(), linear.end() - 1, parabola.begin());
    parabola = -parabola;
  }

  VectorXd position;
  VectorXd uniform, linear;  ///< The first has a sum of one, and the second a first moment of one.
  /// By voxel: how a beam's section shares its shear. Its sum is one, and its differences are minus `linear`.
  VectorXd parabola;
};

/// The stringers along one axis.
struct StringerLines {
  StringerLines(Index rows, Index columns)
      : loads(MatrixXd::Zero(rows, columns)), axial(loads), flows_d(loads), flows_e(loads) {}

  MatrixXd loads;  ///< The sum of each line's forces.
  MatrixXd axial;  ///< The force in each line, as far as it has been followed.
  /// What each line passes on to the next along d, and along e. The panels between them share it by the parabola.
  MatrixXd flows_d, flows_e;
};

class BlockBound::Statics {
 public:
  Statics(const VoxelLayout& layout, double flexibility, Supports supports)
      : shape_(layout.shape()),
        nodes_{shape_.nodes(0), shape_.nodes(1), shape_.nodes(2)},
        strides_{1, layout.packs().place(0, 1, 0), layout.packs().place(0, 0, 1)},
        flexibility_(flexibility),
        supports_(std::move(supports)),
        padded_mu_(strides_[0] + strides_[1] + strides_[2] + layout.size()),
        forces_(layout.size()) {
    for (int c = 0; c < 3; ++c) {
      axes_.emplace_back(shape_.voxels[c]);
      lines_.emplace_back(nodes_[next_axis(c)], nodes_[last_axis(c)]);
      totals_.emplace_back(nodes_[c]);
    }
    Eigen::Matrix<double, 6, 6> inertia = Eigen::Matrix<double, 6, 6>::Zero();
    for (int c = 0; c < 3; ++c) {
      for (const Index place : supports_[c]) inertia += motions_at(c, place) * motions_at(c, place).transpose();
    }
    inertia_.compute(inertia);
  }

  std::span<float> mu() { return std::span(padded_mu_).last(forces_.size()); }

  double bound(const Variable& residual) {
    reactions_.setZero();
    for_axes([&](auto c) { sum_lines<c>(read_forces(residual, c)); });
    add_reactions();
    find_totals();
    for (int c = 0; c < 3; ++c) find_flows(c);
    double energy = 0, squared_load = 0, imbalance = 0;
    for_axes([&](auto c) {
      energy += stringer_energy<c>(read_forces(residual, c)) + panel_energy<c>();
      squared_load += VectorXd::Map(forces_.data(), std::ssize(forces_)).squaredNorm() / std::pow(shape_.spacing[c], 2);
      imbalance += lines_[c].axial.squaredNorm();
    });
    const bool is_balanced = imbalance <= largest_imbalance * largest_imbalance * squared_load;
    return is_balanced ? rounding_margin * std::sqrt(flexibility_ * energy) : INFINITY;
  }

 private:
  GridPosition position_of(Index place) const {
    return {place % strides_[1], place % strides_[2] / strides_[1], place / strides_[2]};
  }

  /// Component c of the three translations and the three rotations at a node.
  Motion motions_at(int c, Index along_d, Index along_e) const {
    Motion motions = Motion::Unit(c);
    motions[3 + next_axis(c)] = axes_[last_axis(c)].position[along_e];
    motions[3 + last_axis(c)] = -axes_[next_axis(c)].position[along_d];
    return motions;
  }
  Motion motions_at(int c, Index place) const {
    const GridPosition at = position_of(place);
    return motions_at(c, at[next_axis(c)], at[last_axis(c)]);
  }

  /// Reads one component, with the reactions as far as they are known.
  const double* read_forces(const Variable& residual, int c) {
    residual.read(forces_, c * std::ssize(forces_));
    for (const Index place : supports_[c]) forces_[place] = shape_.spacing[c] * motions_at(c, place).dot(reactions_);
    return forces_.data();
  }

  template <int c>
  void sum_lines(const double* forces) {
    MatrixXd& loads = lines_[c].loads.setZero();
    for_positions(nodes_, strides_, [&](const GridPosition& at, Index place) {
      loads(at[next_axis(c)], at[last_axis(c)]) += forces[place];
    });
    loads /= shape_.spacing[c];
  }

  /// The least reactions that balance the load are proportional to a rigid motion.
  void add_reactions() {
    Motion resultant = Motion::Zero();
    for (int c = 0; c < 3; ++c) {
      const MatrixXd& loads = lines_[c].loads;
      for (Index k = 0; k < loads.size(); ++k)
        resultant += loads(k) * motions_at(c, k % loads.rows(), k / loads.rows());
    }
    reactions_ = -inertia_.solve(resultant);
    for (int c = 0; c < 3; ++c) {
      for (const Index place : supports_[c]) {
        const GridPosition at = position_of(place);
        lines_[c].loads(at[next_axis(c)], at[last_axis(c)]) += motions_at(c, place).dot(reactions_);
      }
    }
  }

  /// A plane of panels has one total flow, which serves the lines of both its axes. Totals that are linear along the
  /// normal take up the moments of the lines' loads about their mean position, and the mixed moments.
  void find_totals() {
    std::array<double, 3> moments{}, twists{};
    for (int c = 0; c < 3; ++c) {
      for (Index k = 0; k < nodes_[last_axis(c)]; ++k) {
        const double moment = axes_[next_axis(c)].position.dot(lines_[c].loads.col(k));
        moments[c] += moment;
        twists[c] += moment * axes_[last_axis(c)].position[k];
      }
    }
    for (int c = 0; c < 3; ++c) {
      const int d = next_axis(c), e = last_axis(c);
      totals_[e] = -moments[c] * axes_[e].uniform - (twists[c] + twists[d] - twists[e]) / 2 * axes_[e].linear;
    }
  }

  /// What the totals leave of the loads goes along d, but for its part that is linear in d, which goes along e. So
  /// these flows have no total. The lines of each axis then take half of each total.
  void find_flows(int c) {
    const AxisProfiles &d = axes_[next_axis(c)], &e = axes_[last_axis(c)];
    const VectorXd &total_d = totals_[last_axis(c)], &total_e = totals_[next_axis(c)];
    auto& [loads, axial, flows_d, flows_e] = lines_[c];
    double sum = 0, moment = 0;
    for (Index k = 0; k < loads.cols(); ++k) {
      auto rest = axial.col(k);
      rest = loads.col(k) + d.linear * total_d[k] + total_e * e.linear[k];
      const double own_sum = rest.sum(), own_moment = d.position.dot(rest);
      rest -= d.uniform * own_sum + d.linear * own_moment;
      std::partial_sum(rest.begin(), rest.end(), flows_d.col(k).begin());
      flows_d.col(k) += d.parabola * total_d[k] / 2;
      sum += own_sum;
      moment += own_moment;
      flows_e.col(k) = d.uniform * sum + d.linear * moment + total_e * e.parabola[k] / 2;
    }
    flows_d.bottomRows(1).setZero();
    flows_e.rightCols(1).setZero();
    // Each line's load gives way to what its panels really take, so that any difference shows at its far end.
    loads = flows_d + flows_e;
    loads.bottomRows(loads.rows() - 1) -= flows_d.topRows(loads.rows() - 1);
    loads.rightCols(loads.cols() - 1) -= flows_e.leftCols(loads.cols() - 1);
  }

  /// A stringer is as stiff as its four voxels together.
  template <int c>
  double stringer_energy(const double* forces) {
    constexpr int d = next_axis(c), e = last_axis(c);
    const double scale = 1 / shape_.spacing[c];
    MatrixXd& axial = lines_[c].axial.setZero();
    double energy = 0;
    for_positions(nodes_, strides_, [&](const GridPosition& at, Index place) {
      const double shear = lines_[c].loads(at[d], at[e]) * axes_[c].parabola[at[c]] -
                           lines_[d].flows_e(at[e], at[c]) * axes_[d].linear[at[d]] -
                           lines_[e].flows_d(at[c], at[d]) * axes_[e].linear[at[e]];
      const double middle = axial(at[d], at[e]) + (scale * forces[place] - shear / 2);
      axial(at[d], at[e]) = middle - shear / 2;
      const float* own = &mu()[place];
      const float stiffness = own[0] + own[-strides_[d]] + own[-strides_[e]] + own[-strides_[d] - strides_[e]];
      if (at[c] < shape_.voxels[c]) energy += middle * middle / stiffness;
    });
    return energy * std::pow(shape_.spacing[c], 4);
  }

  /// These panels lie along c and d, each between two voxels.
  template <int c>
  double panel_energy() {
    constexpr int d = next_axis(c), e = last_axis(c);
    GridPosition ends = shape_.voxels;
    ++ends[e];
    double energy = 0;
    for_positions(ends, strides_, [&](const GridPosition& at, Index place) {
      const double flow = lines_[c].flows_d(at[d], at[e]) * axes_[c].parabola[at[c]] +
                          lines_[d].flows_e(at[e], at[c]) * axes_[d].parabola[at[d]];
      const float* own = &mu()[place];
      energy += flow * flow / (own[0] + own[-strides_[e]]);
    });
    return energy * std::pow(shape_.spacing[c] * shape_.spacing[d], 2);
  }

  VoxelShape shape_;
  GridPosition nodes_, strides_;
  double flexibility_;
  Supports supports_;
  std::vector<float> padded_mu_;  ///< It starts with zeros for the voxels before the first.
  std::vector<double> forces_;    ///< One component at a time.
  std::vector<AxisProfiles> axes_;
  std::vector<StringerLines> lines_;
  std::vector<VectorXd> totals_;  ///< By normal, and by position along it.
  Eigen::LDLT<Eigen::Matrix<double, 6, 6>> inertia_;
  Motion reactions_;
};

bool BlockBound::suits(const VoxelLayout& layout) {
  return !layout.shape().is_periodic && layout.solid_count() == layout.shape().voxel_count();
}

BlockBound::BlockBound(const VoxelLayout& layout, ElementKind kind, double least_ratio, Supports supports)
    : statics_(std::make_unique<Statics>(layout, stringer_flexibility(layout.shape(), kind, least_ratio),
                                         std::move(supports))) {}

BlockBound::~BlockBound() = default;

double BlockBound::operator()(const Variable& residual, const Variable& mu) {
  mu.read(statics_->mu());
  return statics_->bound(residual);
}

}  // namespace fempinn::detail
