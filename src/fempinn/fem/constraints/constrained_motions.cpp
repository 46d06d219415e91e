#include <fempinn/fem/constraints/constrained_motions.hpp>

#include <Eigen/SparseCholesky>
#include <numeric>

#include <fempinn/core/disjoint_sets.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/fem/film.hpp>
#include <fempinn/fem/supports/supports.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

using SparseColumns = Eigen::SparseMatrix<double>;
using Triplets = std::vector<Eigen::Triplet<double, Index>>;

/// Constraints stop a motion whose squared violation of them is over this share of its value with no cancellation.
constexpr double least_restraint = 1e-10;

SparseColumns sparse_of(Index rows, Index columns, const Triplets& entries) {
  SparseColumns matrix(rows, columns);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

/// Each motion is 1 at its own pin and 0 at the others.
struct PinnedMotions {
  std::vector<Index> pins;
  Triplets values;  ///< By degree of freedom and motion.
};

PinnedMotions scalar_levels(const Mesh& mesh, const Elimination& elimination, std::span<const double> film) {
  DisjointSets joined(mesh.node_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (const std::int32_t node : mesh.nodes_of(element)) joined.join(node, mesh.nodes_of(element)[0]);
  }
  const std::vector<std::int32_t> parts = std::move(joined).labels();
  const std::vector<bool> is_used = used_nodes(mesh);
  constexpr Index unseen = -1, grounded = -2;
  std::vector<Index> motion_of(parts.size(), unseen);
  for (const Face face : filmed_faces(film)) motion_of[parts[face_nodes(mesh, face)[0]]] = grounded;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    if (elimination.is_held(3 * node) || !is_used[node]) motion_of[parts[node]] = grounded;
  }
  PinnedMotions motions;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    Index& motion = motion_of[parts[node]];
    if (motion == grounded) continue;
    if (motion == unseen) {
      motion = std::ssize(motions.pins);
      motions.pins.push_back(3 * node);
    }
    motions.values.emplace_back(3 * node, motion, 1);
  }
  return motions;
}

/// By virtual work, what a load does on a motion is what the motion's pin takes of that load.
PinnedMotions rigid_motions(const Mesh& mesh, const Elimination& elimination) {
  std::vector<std::uint8_t> held(mesh.nodes.size());
  for (Index dof = 0; dof < std::ssize(held); ++dof) held[dof] = elimination.is_held(dof) ? 1 : 0;
  const FreeMotions free(mesh, held);
  const RigidPieces& pieces = free.pieces();
  PinnedMotions motions{{free.pins().begin(), free.pins().end()}};
  std::vector<Index> springs;
  std::vector<bool> is_loose(pieces.count());
  for (const RigidPieces::Freedom& freedom : pieces.freedoms()) {
    for (Index k = 0; k < std::ssize(freedom.motions); ++k) springs.push_back(freedom.first_pin + k);
    is_loose[pieces.body_of(pieces.piece_of(freedom.element))] = true;
  }

  std::vector<std::vector<std::pair<Index, RigidPieces::Motion>>> of_piece(pieces.count());
  std::vector<RigidPieces::Motion> loads, own;
  std::vector<double> forces(pieces.springs().size());
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    if (!is_loose[pieces.body_of(piece)]) continue;
    own.assign(springs.size(), {});
    for (int k = 0; k < 6; ++k) {
      loads.assign(pieces.count(), {});
      loads[piece][k] = 1;
      pieces.balance(loads, forces);
      for (std::size_t motion = 0; motion < springs.size(); ++motion) own[motion][k] = -forces[springs[motion]];
    }
    for (Index motion = 0; motion < std::ssize(own); ++motion) {
      const auto moves = [](double part) { return std::abs(part) > 1e-11; };
      if (std::ranges::any_of(own[motion], moves)) of_piece[piece].emplace_back(motion, own[motion]);
    }
  }

  std::vector<bool> is_done(mesh.node_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Index piece = pieces.piece_of(element);
    for (const Index node : mesh.nodes_of(element)) {
      for (int axis = 0; axis < 3 && !is_done[node] && !of_piece[piece].empty(); ++axis) {
        const RigidPieces::Motion movement = pieces.origin_of_piece(piece).movement(position(mesh, node), axis);
        for (const auto& [motion, parts] : of_piece[piece]) {
          const double value = std::inner_product(parts.begin(), parts.end(), movement.begin(), 0.0);
          if (std::abs(value) > 1e-13) motions.values.emplace_back(3 * node + axis, motion, value);
        }
      }
      is_done[node] = true;
    }
  }
  return motions;
}

/// A row for each dependent degree of freedom, which is zero for a displacement that satisfies the constraints.
SparseColumns constraint_rows(const Elimination& elimination) {
  Triplets entries;
  Index row = 0;
  for (const Elimination::Dependent& dependent : elimination.dependents()) {
    entries.emplace_back(row, dependent.dof, 1);
    for (const auto& [dof, coefficient] : dependent.terms) entries.emplace_back(row, dof, -coefficient);
    ++row;
  }
  return sparse_of(row, std::ssize(elimination.free()), entries);
}

/// Gauss-Jordan elimination of a Gram matrix on its largest diagonal entries, while they count. Afterwards the block of
/// the pivots is minus their inverse, and another column holds the combination of the pivots that equals it.
std::vector<bool> sweep_largest(Eigen::MatrixXd& gram) {
  std::vector<bool> is_pivot(gram.rows());
  for (;;) {
    Index pivot = -1;
    for (Index k = 0; k < gram.rows(); ++k) {
      if (!is_pivot[k] && gram(k, k) > (pivot < 0 ? least_restraint : gram(pivot, pivot))) pivot = k;
    }
    if (pivot < 0) return is_pivot;
    is_pivot[pivot] = true;
    const double reciprocal = 1 / gram(pivot, pivot);
    const Eigen::VectorXd column = gram.col(pivot);
    for (Index k = 0; k < gram.cols(); ++k) {
      if (column[k] != 0) gram.col(k) -= reciprocal * column[k] * column;
    }
    gram.col(pivot) = reciprocal * column;
    gram.row(pivot) = reciprocal * column.transpose();
    gram(pivot, pivot) = -reciprocal;
  }
}

}  // namespace

struct ConstrainedMotions::State {
  const Mesh& mesh;
  bool is_scalar;
  std::vector<Index> all_pins, pins;
  SparseColumns restrained;           ///< The motions that the constraints feel, scaled.
  SparseColumns reactions;            ///< C^T C times each of them, where C is `constraint_rows`.
  Eigen::MatrixXd minus_inverse;      ///< Minus the inverse of their Gram matrix under C.
  SparseColumns left, weighted_left;  ///< The motions that are left, and the same times the nodes' volumes.
  Eigen::SimplicialLDLT<SparseColumns> mass;
  mutable Eigen::VectorXd work, amounts;

  [[noreturn]] void refuse_motion(Index motion, const std::string& name, const char* consequence) const {
    const std::string node = mesh.node_name(pins[motion] / 3);
    if (is_scalar) {
      refuse("{}: no support and no film fixes the temperature of the part that holds node {}{}", name, node,
             consequence);
    }
    refuse("{}: the supports and constraints leave node {}, at {}, free to move along {}, with no strain{}", name, node,
           vector_text(std::to_array(position(mesh, pins[motion] / 3).values)), "xyz"[pins[motion] % 3], consequence);
  }
};

ConstrainedMotions::ConstrainedMotions(const Mesh& mesh, const Elimination& elimination, const BodyLaw& law)
    : state_(new State{mesh, law.unknown == Unknown::scalar}) {
  State& state = *state_;
  PinnedMotions found = state.is_scalar ? scalar_levels(mesh, elimination, law.film) : rigid_motions(mesh, elimination);
  const std::vector<bool> is_used = used_nodes(mesh);
  const Index dofs = std::ssize(mesh.nodes);
  for (Index dof = 0; dof < dofs; ++dof) {
    if (is_used[dof / 3] || elimination.is_held(dof)) continue;
    found.values.emplace_back(dof, std::ssize(found.pins), 1);
    found.pins.push_back(dof);
  }
  state.all_pins = found.pins;
  const Index count = std::ssize(found.pins);
  if (count == 0) return;

  const SparseColumns motions = sparse_of(dofs, count, found.values), rows = constraint_rows(elimination);
  const SparseColumns sizes = SparseColumns(rows.cwiseAbs()) * SparseColumns(motions.cwiseAbs());
  Triplets scaling, combinations;
  const auto leave = [&](Index motion) {
    combinations.emplace_back(motion, std::ssize(state.pins), 1);
    state.pins.push_back(found.pins[motion]);
  };
  for (Index motion = 0; motion < count; ++motion) {
    const double size = sizes.rows() > 0 ? sizes.col(motion).norm() : 0;
    if (size > 0) {
      scaling.emplace_back(motion, std::ssize(scaling), 1 / size);
    } else {
      leave(motion);
    }
  }
  if (std::ssize(scaling) > limits::constrained_motions) {
    refuse("the constraints have to stop {} rigid motions, and the limit is {}", scaling.size(),
           limits::constrained_motions);
  }
  state.restrained = motions * sparse_of(count, std::ssize(scaling), scaling);
  const SparseColumns violations = rows * state.restrained, violations_by_row = violations.transpose();
  state.reactions = SparseColumns(rows.transpose()) * violations;
  state.minus_inverse = SparseColumns(violations_by_row * violations);
  const std::vector<bool> is_stopped = sweep_largest(state.minus_inverse);
  for (Index own = 0; own < std::ssize(scaling); ++own) {
    if (is_stopped[own]) continue;
    for (Index other = 0; other < std::ssize(scaling); ++other) {
      const double share = is_stopped[other] ? state.minus_inverse(other, own) : 0;
      if (std::abs(share) < 1e-12) continue;
      combinations.emplace_back(scaling[other].row(), std::ssize(state.pins),
                                -share * scaling[other].value() / scaling[own].value());
    }
    leave(scaling[own].row());
  }
  if (state.pins.empty()) return;

  state.left = motions * sparse_of(count, std::ssize(state.pins), combinations);
  const std::vector<double> volumes = nodal_volumes(mesh);
  const double least = 1e-12 * std::ranges::max(volumes);  // A reference point may move by itself.
  Triplets weights;
  for (Index dof = 0; dof < dofs; ++dof) weights.emplace_back(dof, dof, std::max(volumes[dof / 3], least));
  state.weighted_left = sparse_of(dofs, dofs, weights) * state.left;
  state.mass.compute(SparseColumns(state.left.transpose()) * state.weighted_left);
}

ConstrainedMotions::~ConstrainedMotions() = default;

std::span<const Index> ConstrainedMotions::pins_without_constraints() const { return state_->all_pins; }
std::span<const Index> ConstrainedMotions::pins() const { return state_->pins; }

void ConstrainedMotions::require_translations(const std::string& name) const {
  const State& state = *state_;
  std::vector<double> values(state.mesh.nodes.size());
  for (Index motion = 0; motion < std::ssize(state.pins); ++motion) {
    Eigen::VectorXd::Map(values.data(), std::ssize(values)) = state.left.col(motion);
    for (Index k = 0; k < 3 * std::ssize(state.mesh.elements); ++k) {
      const Index node = state.mesh.elements[k / 3],
                  first = state.mesh.elements[k / 3 / state.mesh.width * state.mesh.width];
      if (node != Mesh::no_node && std::abs(values[3 * node + k % 3] - values[3 * first + k % 3]) > 1e-7)
        state.refuse_motion(motion, name, "");
    }
  }
}

void ConstrainedMotions::require_balanced(std::span<const double> forces, const std::string& name) const {
  const State& state = *state_;
  for (Index motion = 0; motion < std::ssize(state.pins); ++motion) {
    double work = 0, size = 0, reach = 0;
    for (SparseColumns::InnerIterator entry(state.left, motion); entry; ++entry) {
      work += entry.value() * forces[entry.row()];
      size += std::abs(forces[entry.row()]);
      reach = std::max(reach, std::abs(entry.value()));
    }
    if (std::abs(work) > balance_tolerance * size * reach)
      state.refuse_motion(motion, name, ", and its loads are not in balance");
  }
}

void ConstrainedMotions::remove_mean(std::span<double> displacement) const {
  const State& state = *state_;
  if (state.pins.empty()) return;
  auto values = Eigen::VectorXd::Map(displacement.data(), std::ssize(displacement));
  state.work.noalias() = state.weighted_left.transpose() * values;
  state.amounts = state.mass.solve(state.work);
  values.noalias() -= state.left * state.amounts;
}

void ConstrainedMotions::balance(std::span<double> forces) const {
  const State& state = *state_;
  if (state.restrained.cols() == 0) return;
  auto values = Eigen::VectorXd::Map(forces.data(), std::ssize(forces));
  // The second pass takes up the rounding of the first.
  for (int pass = 0; pass < 2; ++pass) {
    state.work.noalias() = state.restrained.transpose() * values;
    state.amounts.noalias() = state.minus_inverse * state.work;
    values.noalias() += state.reactions * state.amounts;
  }
}

}  // namespace fempinn::detail
