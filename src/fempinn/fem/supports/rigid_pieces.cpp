// Most pieces rest on the supports and on pieces that do, and those are taken one after another with no fill. Only
// pieces that hold each other, as in a three-hinged arch, or that are free, go through a sparse elimination.
#include <fempinn/fem/supports/rigid_pieces.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include <fempinn/core/disjoint_sets.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

using Motion = RigidPieces::Motion;
using MotionMatrix = std::array<Motion, 6>;

double motion_dot(const Motion& a, const Motion& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void add_multiple(Motion& sum, double factor, const Motion& motion) {
  for (int i = 0; i < 6; ++i) sum[i] += factor * motion[i];
}

void add_outer_product(MotionMatrix& matrix, double factor, const Motion& a, const Motion& b) {
  for (int i = 0; i < 6; ++i) add_multiple(matrix[i], factor * a[i], b);
}

Motion times(const MotionMatrix& matrix, const Motion& motion) {
  Motion result{};
  for (int i = 0; i < 6; ++i) result[i] = motion_dot(matrix[i], motion);
  return result;
}

/// By label, the items that have it.
Pattern members_of(std::span<const std::int32_t> labels, Index count) {
  Pattern label_of{std::vector<std::int32_t>(labels.size() + 1), {labels.begin(), labels.end()}};
  std::iota(label_of.starts.begin(), label_of.starts.end(), 0);
  return label_of.transposed(count);
}

Index label_count(const std::vector<std::int32_t>& labels) {
  return *std::max_element(labels.begin(), labels.end()) + 1;
}

RigidPieces::Origin origin_of(const Bounds& box) {
  RigidPieces::Origin origin{.radius = box.extent() / 2};
  for (int axis = 0; axis < 3; ++axis) origin.centre[axis] = (box.low[axis] + box.high[axis]) / 2;
  return origin;
}

}  // namespace

Motion RigidPieces::Origin::movement(const Point& point, int axis) const {
  const int next = (axis + 1) % 3, last = (axis + 2) % 3;
  Motion row{};
  row[axis] = 1;
  row[3 + next] = (point[last] - centre[last]) / radius;
  row[3 + last] = (centre[next] - point[next]) / radius;
  return row;
}

struct MotionBasis {
  std::vector<Motion> held;  ///< Orthonormal under the stiffness.
  std::vector<Motion> free;  ///< Translations come first.
};

/// The stiffness of the springs on something rigid.
struct Restraint {
  MotionMatrix stiffness{};
  double springs = 0;

  void add(const Motion& movement) {
    add_outer_product(stiffness, 1, movement, movement);
    ++springs;
  }

  MotionBasis split() const {
    // Supports that are off a line by under a millionth of the piece are a hinge with rounded coordinates.
    const double softest = 1e-12 * springs;
    MotionBasis basis;
    for (int k = 0; k < 6; ++k) {
      Motion motion{};
      motion[k] = 1;
      for (const Motion& held : basis.held) add_multiple(motion, -motion_dot(held, times(stiffness, motion)), held);
      const double energy = motion_dot(motion, times(stiffness, motion));
      const bool is_held = energy > softest * motion_dot(motion, motion);
      for (double& value : motion) value /= is_held ? std::sqrt(energy) : 1;
      (is_held ? basis.held : basis.free).push_back(motion);
    }
    return basis;
  }
};

class RigidPieces::Factorisation {
 public:
  Factorisation(RigidPieces& result, std::span<const std::uint8_t> fixed, const Incidence& at)
      : result_(result),
        mesh_(*result.mesh_),
        fixed_(fixed),
        elements_(members_of(result.piece_of_, label_count(result.piece_of_))),
        boxes_(elements_.rows()),
        restraints_(elements_.rows()),
        is_tied_(mesh_.node_count()) {
    for (Index node = 0; node < mesh_.node_count(); ++node) {
      const Index end =
          elements_.rows() == 1 ? std::min(at.offsets[node] + 1, at.offsets[node + 1]) : at.offsets[node + 1];
      for (Index k = at.offsets[node]; k < end; ++k) {
        const std::int32_t piece = result_.piece_of_[mesh_.element_at(at.corners[k])];
        const auto first = pieces_at_.columns.begin() + pieces_at_.starts.back();
        if (std::find(first, pieces_at_.columns.end(), piece) != pieces_at_.columns.end()) continue;
        pieces_at_.columns.push_back(piece);
        boxes_[piece].include(&mesh_.nodes[3 * node]);
      }
      pieces_at_.end_row();
    }
    nodes_ = pieces_at_.transposed(elements_.rows());
    for (const Bounds& box : boxes_) result_.origins_.push_back(origin_of(box));
    result_.places_.assign(elements_.rows(), waiting);
  }

  void run() && {
    for (std::int32_t node = 0; node < mesh_.node_count(); ++node) {
      for (int axis = 0; axis < 3; ++axis) {
        if (!is_held(node, axis)) continue;
        for (const std::int32_t piece : pieces_at_[node]) rest({node, axis, piece, Spring::ground});
      }
    }
    pin_free_bodies();
    settle_resting_pieces();
    eliminate_the_rest();

    std::replace(result_.places_.begin(), result_.places_.end(), waiting, settled_);
    const auto by_place = [&](const auto& items) {
      std::vector<std::int32_t> places;
      places.reserve(items.size());
      for (const auto& item : items) places.push_back(result_.places_[item.piece]);
      return members_of(places, settled_ + 1);
    };
    result_.springs_at_ = by_place(result_.springs_);
    result_.columns_at_ = by_place(result_.columns_);
  }

 private:
  static constexpr std::int32_t waiting = -1;

  bool is_held(Index node, int axis) const { return !fixed_.empty() && fixed_[3 * node + axis] != 0; }
  bool is_waiting(Index piece) const { return result_.places_[piece] == waiting; }

  /// Adds a spring whose other end does not yield.
  void rest(const Spring& spring) {
    result_.springs_.push_back(spring);
    restraints_[spring.piece].add(result_.movement(spring, spring.piece));
  }

  /// Stops each free motion of what `restraint` holds by a pin on `piece`, where that motion is largest.
  void pin(Freedom freedom, const Restraint& restraint, std::int32_t piece) {
    freedom.motions = restraint.split().free;
    freedom.first_pin = std::ssize(result_.springs_);
    if (freedom.motions.empty()) return;
    std::vector<Motion> free = freedom.motions;
    while (!free.empty()) {
      const Motion motion = free.back();
      free.pop_back();
      Spring best{0, 0, piece, Spring::ground};
      double largest = -1;
      for (const std::int32_t node : nodes_[piece]) {
        for (int axis = 0; axis < 3; ++axis) {
          const double size = std::abs(motion_dot(freedom.origin.movement(position(mesh_, node), axis), motion));
          if (size > largest) std::tie(largest, best.node, best.axis) = std::tuple(size, node, axis);
        }
      }
      rest(best);
      const Motion row = freedom.origin.movement(position(mesh_, best.node), best.axis);
      for (Motion& other : free) add_multiple(other, -motion_dot(row, other) / motion_dot(row, motion), motion);
    }
    result_.freedoms_.push_back(std::move(freedom));
  }

  /// A body that can move as a whole is pinned at its largest piece, on which the others may then rest.
  void pin_free_bodies() {
    DisjointSets joined(elements_.rows());
    for (Index node = 0; node < mesh_.node_count(); ++node) {
      for (const std::int32_t piece : pieces_at_[node]) joined.join(piece, pieces_at_[node][0]);
    }
    result_.body_of_ = std::move(joined).labels();
    const Pattern bodies = members_of(result_.body_of_, label_count(result_.body_of_));
    for (Index body = 0; body < bodies.rows(); ++body) {
      Bounds box;
      std::int32_t largest = bodies[body][0];
      for (const std::int32_t piece : bodies[body]) {
        box.include(boxes_[piece].low.data());
        box.include(boxes_[piece].high.data());
        if (elements_[piece].size() > elements_[largest].size()) largest = piece;
      }
      const Origin origin = origin_of(box);
      Restraint whole;
      for (const std::int32_t piece : bodies[body]) {
        for (const Index node : nodes_[piece]) {
          for (int axis = 0; axis < 3; ++axis) {
            if (is_held(node, axis)) whole.add(origin.movement(position(mesh_, node), axis));
          }
        }
      }
      const bool is_adrift = whole.springs == 0 && bodies.rows() > 1;
      pin({.element = elements_[bodies[body][0]][0], .origin = origin, .is_adrift = is_adrift}, whole, largest);
    }
  }

  bool settle(std::int32_t piece) {
    if (!is_waiting(piece) || restraints_[piece].springs < 6) return false;
    const MotionBasis basis = restraints_[piece].split();
    if (!basis.free.empty()) return false;
    result_.places_[piece] = settled_++;
    for (const Motion& motion : basis.held) result_.columns_.push_back({piece, motion});
    return true;
  }

  /// Pieces that the supports alone hold come first, so that they lean on no other.
  void settle_resting_pieces() {
    std::vector<std::int32_t> order, touched;
    for (std::int32_t piece = 0; piece < elements_.rows(); ++piece) {
      if (settle(piece)) order.push_back(piece);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      touched.clear();
      for (const std::int32_t node : nodes_[order[next]]) {
        if (is_tied_[node]) continue;
        is_tied_[node] = true;
        for (const std::int32_t piece : pieces_at_[node]) {
          if (!is_waiting(piece)) continue;
          for (int axis = 0; axis < 3; ++axis) {
            if (!is_held(node, axis)) rest({node, axis, piece, order[next]});
          }
          touched.push_back(piece);
        }
      }
      for (const std::int32_t piece : touched) {
        if (settle(piece)) order.push_back(piece);
      }
    }
  }

  void eliminate_the_rest() {
    if (settled_ == elements_.rows()) return;
    couplings_.resize(elements_.rows());
    for (std::int32_t node = 0; node < mesh_.node_count(); ++node) {
      const std::span<const std::int32_t> pieces = pieces_at_[node];
      for (std::size_t k = 1; k < pieces.size() && !is_tied_[node]; ++k) {
        for (int axis = 0; axis < 3; ++axis) {
          if (!is_held(node, axis)) couple({node, axis, pieces[k], pieces[0]});
        }
      }
    }

    // Pieces with the fewest neighbours go first, and of those the least held, which an error message should name.
    const auto rank = [&](std::int32_t k) { return std::tuple(couplings_[k].size(), restraints_[k].springs, k); };
    std::set<std::tuple<std::size_t, double, std::int32_t>> queue;
    for (std::int32_t piece = 0; piece < elements_.rows(); ++piece) {
      if (is_waiting(piece)) queue.insert(rank(piece));
    }
    while (!queue.empty()) {
      const std::int32_t piece = std::get<2>(queue.extract(queue.begin()).value());
      pin({.element = elements_[piece][0], .origin = result_.origins_[piece], .is_hinged = true}, restraints_[piece],
          piece);
      for (const auto& coupling : couplings_[piece]) queue.erase(rank(coupling.first));
      condense(piece);
      for (const auto& coupling : couplings_[piece]) queue.insert(rank(coupling.first));
      couplings_[piece].clear();
    }
  }

  void couple(const Spring& spring) {
    rest(spring);
    const Motion own = result_.movement(spring, spring.piece), other = result_.movement(spring, spring.other);
    restraints_[spring.other].add(other);
    add_outer_product(couplings_[spring.piece][spring.other], -1, own, other);
    add_outer_product(couplings_[spring.other][spring.piece], -1, other, own);
  }

  /// Takes a piece out of the matrix, leaving its effect on its neighbours.
  void condense(std::int32_t gone) {
    for (const Motion& motion : restraints_[gone].split().held) {
      Column column{gone, motion};
      for (const auto& coupling : couplings_[gone]) {
        column.couplings.emplace_back(coupling.first, times(couplings_[coupling.first][gone], motion));
      }
      for (const auto& [a, on_a] : column.couplings) {
        for (const auto& [b, on_b] : column.couplings) {
          add_outer_product(a == b ? restraints_[a].stiffness : couplings_[a][b], -1, on_a, on_b);
        }
      }
      result_.columns_.push_back(std::move(column));
    }
    for (const auto& coupling : couplings_[gone]) couplings_[coupling.first].erase(gone);
  }

  RigidPieces& result_;
  const Mesh& mesh_;
  std::span<const std::uint8_t> fixed_;
  Pattern elements_, nodes_;  ///< By piece.
  Pattern pieces_at_;         ///< By node.
  std::vector<Bounds> boxes_;
  std::vector<Restraint> restraints_;
  std::vector<std::map<std::int32_t, MotionMatrix>> couplings_;  ///< The rows are the first piece's motions.
  std::vector<bool> is_tied_;                                    ///< By node: whether a settled piece has it.
  std::int32_t settled_ = 0;
};

RigidPieces::RigidPieces(const Mesh& mesh, std::span<const std::uint8_t> fixed, const Incidence& at,
                         const Pattern& neighbours)
    : mesh_(&mesh) {
  DisjointSets joined(mesh.element_count());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    for (const std::int32_t other : neighbours[element]) {
      if (other < element) joined.join(element, other);
    }
  }
  piece_of_ = std::move(joined).labels();
  Factorisation(*this, fixed, at).run();
}

Motion RigidPieces::movement(const Spring& spring, Index piece) const {
  return origins_[piece].movement(position(*mesh_, spring.node), spring.axis);
}

void RigidPieces::add_force(Motion& resultant, Index piece, Index node, const Point& force) const {
  const Origin& origin = origins_[piece];
  const Point moment = cross(position(*mesh_, node) - origin.centre, force);
  for (int axis = 0; axis < 3; ++axis) {
    resultant[axis] += force[axis];
    resultant[3 + axis] += moment[axis] / origin.radius;
  }
}

void RigidPieces::balance(std::span<Motion> loads, std::span<double> spring_forces) const {
  for (Index place = columns_at_.rows() - 1; place >= 0; --place) {
    // A piece's load is overwritten by the amplitudes of its six columns, and those by its motion.
    const std::span<const std::int32_t> columns = columns_at_[place];
    for (std::size_t first = 0; first < columns.size();) {
      const std::int32_t piece = columns_[columns[first]].piece;
      const Motion load = std::exchange(loads[piece], {});
      for (int k = 0; first < columns.size() && columns_[columns[first]].piece == piece; ++k, ++first) {
        const Column& column = columns_[columns[first]];
        loads[piece][k] = motion_dot(column.motion, load);
        for (const auto& [other, force] : column.couplings) add_multiple(loads[other], -loads[piece][k], force);
      }
    }
    for (std::size_t end = columns.size(); end > 0;) {
      const std::int32_t piece = columns_[columns[end - 1]].piece;
      std::size_t first = end;
      while (first > 0 && columns_[columns[first - 1]].piece == piece) --first;
      Motion amplitudes = std::exchange(loads[piece], {});
      for (std::size_t k = 0; k < end - first; ++k) {
        const Column& column = columns_[columns[first + k]];
        for (const auto& [other, force] : column.couplings) amplitudes[k] -= motion_dot(force, loads[other]);
        add_multiple(loads[piece], amplitudes[k], column.motion);
      }
      end = first;
    }

    for (const Index k : springs_at_[place]) {
      const Spring& spring = springs_[k];
      spring_forces[k] = -motion_dot(movement(spring, spring.piece), loads[spring.piece]);
      if (spring.other == Spring::ground) continue;
      const Motion other = movement(spring, spring.other);
      if (places_[spring.other] == place) {
        spring_forces[k] += motion_dot(other, loads[spring.other]);
      } else {
        add_multiple(loads[spring.other], -spring_forces[k], other);
      }
    }
  }
}

}  // namespace fempinn::detail
