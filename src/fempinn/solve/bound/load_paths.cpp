#include <fempinn/solve/bound/load_paths.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <fempinn/core/thread_pool.hpp>
#include <fempinn/fem/element_matrices.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/solve/bound/softest_mode.hpp>

namespace fempinn::detail {
namespace {

/// The compliances of one class are within so many powers of two.
constexpr int class_bits = 4;
constexpr double no_path = std::numeric_limits<double>::infinity();

float rounded_up(double value) { return static_cast<float>(value * (1 + 1e-6)); }

/// The least forces at some points that make a moment M have the squared norm M . inv(I) M, where I is the points'
/// moment of inertia about their centroid. This is the root of the trace of inv(I), and infinite for points in a line.
double couple_of(std::span<const Point> points) {
  Point centroid{};
  for (const Point& point : points) centroid += 1 / static_cast<double>(points.size()) * point;
  Triad<double> inertia{};
  for (const Point& point : points) {
    const Point arm = point - centroid;
    for (int axis = 0; axis < 3; ++axis) {
      inertia[axis] += -arm[axis] * arm;
      inertia[axis][axis] += dot(arm, arm);
    }
  }
  const auto [cofactors, determinant] = frame_of(inertia);
  const double minors = cofactors[0][0] + cofactors[1][1] + cofactors[2][2];
  const bool is_regular = determinant > 1e-13 * minors * (inertia[0][0] + inertia[1][1] + inertia[2][2]);
  return is_regular ? std::sqrt(minors / determinant) : no_path;
}

}  // namespace

LoadPaths::LoadPaths(const Body& body, std::span<const std::uint8_t> fixed, int threads)
    : body_(body),
      threads_(threads),
      at_(incidence(body.mesh())),
      neighbours_(face_neighbours(body.mesh(), at_)),
      pieces_(body.mesh(), fixed, at_, neighbours_),
      is_clamped_(body.node_count()),
      is_anchored_(pieces_.count()),
      flexibilities_(body.element_count()),
      links_(body.element_count()),
      stiffest_(pieces_.count()),
      order_(body.element_count()),
      carriers_(body.node_count()),
      spring_carriers_(pieces_.springs().size()),
      resultants_(body.element_count()),
      next_in_queue_(body.element_count()),
      piece_loads_(pieces_.count()),
      spring_forces_(pieces_.springs().size()) {
  for (Index node = 0; node < body.node_count() && !fixed.empty(); ++node) {
    is_clamped_[node] = fixed[3 * node] != 0 && fixed[3 * node + 1] != 0 && fixed[3 * node + 2] != 0;
  }
}

/// With no parent it is the link to the clamped nodes, and an element that is its own parent links to all its nodes.
LoadPaths::Link LoadPaths::link_through(Index element, std::int32_t parent) {
  const Mesh& mesh = body_.mesh();
  const auto parents = mesh.nodes_of(std::max(parent, 0));
  Link link{parent == element ? Link::none : parent};
  std::array<Point, most_cell_nodes> points;
  std::size_t count = 0;
  for (const std::int32_t node : mesh.nodes_of(element)) {
    if (parent == Link::none ? is_clamped_[node] : std::ranges::find(parents, node) != parents.end())
      points[count++] = position(mesh, link.node = node);
  }
  link.couple = count < 3 ? std::numeric_limits<float>::infinity() : last_couple_;
  if (count < 3) return link;
  bool is_as_before = count == last_count_;
  for (std::size_t k = 1; k < count && is_as_before; ++k) {
    const Point gap = points[k] - points[0] - last_arms_[k];
    is_as_before = dot(gap, gap) <= 1e-24 * dot(last_arms_[k], last_arms_[k]);
  }
  if (is_as_before) return link;
  for (std::size_t k = 0; k < count; ++k) last_arms_[k] = points[k] - points[0];
  last_count_ = count;
  link.couple = last_couple_ = rounded_up(couple_of({points.data(), count}));
  return link;
}

void LoadPaths::enqueue(std::int32_t element, std::span<const double> young) {
  const double compliance = std::min(flexibilities_[element] / young[element] / least_compliance_, 1e300);
  const int own = std::clamp(std::ilogb(compliance) / class_bits, 0, class_count - 1);
  (queue_heads_[own] < 0 ? queue_heads_[own] : next_in_queue_[queue_tails_[own]]) = element;
  queue_tails_[own] = element;
}

/// Grows the tree breadth first, which makes short paths, through the stiffest class of elements that it has reached.
void LoadPaths::grow(std::span<const double> young) {
  while (true) {
    const auto head = std::ranges::find_if(queue_heads_, [](std::int32_t element) { return element >= 0; });
    if (head == queue_heads_.end()) return;
    const std::int32_t element = std::exchange(*head, next_in_queue_[*head]);
    order_.push_back(element);
    for (const std::int32_t next : neighbours_[element]) {
      if (links_[next].couple > 0) continue;
      links_[next] = link_through(next, element);
      enqueue(next, young);
    }
  }
}

/// The stiffest element of a piece at a node, or -1. A negative `piece` stands for any.
std::int32_t LoadPaths::stiffest_at(Index node, std::int32_t piece, std::span<const double> young) const {
  std::int32_t best = -1;
  for (Index k = at_.offsets[node]; k < at_.offsets[node + 1]; ++k) {
    const std::int32_t element = body_.mesh().element_at(at_.corners[k]);
    if ((piece < 0 || pieces_.piece_of(element) == piece) && (best < 0 || young[element] > young[best])) best = element;
  }
  return best;
}

void LoadPaths::route(std::span<const double> young) {
  if (!std::exchange(is_measured_, true)) measure_flexibilities(body_, threads_, flexibilities_);
  const auto elements = static_cast<std::int32_t>(body_.element_count());
  order_.clear();
  last_count_ = 0;
  queue_heads_.fill(-1);
  std::ranges::fill(next_in_queue_, -1);
  least_compliance_ = std::numeric_limits<double>::max();
  for (Index element = 0; element < elements; ++element)
    least_compliance_ = std::min(least_compliance_, flexibilities_[element] / young[element]);
  for (std::int32_t element = 0; element < elements; ++element) {
    links_[element] = link_through(element, Link::none);
    if (std::isinf(links_[element].couple)) {
      links_[element] = {};
      continue;
    }
    enqueue(element, young);
    is_anchored_[pieces_.piece_of(element)] = true;
  }
  grow(young);

  // In any other piece the reactions balance the forces, so its root has nothing to hand on.
  std::ranges::fill(stiffest_, -1);
  for (std::int32_t element = 0; element < elements; ++element) {
    std::int32_t& stiffest = stiffest_[pieces_.piece_of(element)];
    if (stiffest < 0 || young[element] > young[stiffest]) stiffest = element;
  }
  for (const std::int32_t root : stiffest_) {
    if (links_[root].couple > 0) continue;
    links_[root] = link_through(root, root);
    enqueue(root, young);
  }
  grow(young);

  for (Index node = 0; node < body_.node_count(); ++node) carriers_[node] = stiffest_at(node, -1, young);
  std::ranges::transform(pieces_.springs(), spring_carriers_.begin(), [&](const RigidPieces::Spring& spring) {
    return std::array{stiffest_at(spring.node, spring.piece, young), stiffest_at(spring.node, spring.other, young)};
  });
}

void LoadPaths::finish() {
  at_ = {};
  neighbours_ = {};
  std::vector<std::int32_t>().swap(next_in_queue_);
}

inline void LoadPaths::add_force(Index element, Index node, const Point& force) {
  const Mesh& mesh = body_.mesh();
  Resultant& resultant = resultants_[element];
  resultant.force += force;
  resultant.moment += cross(position(mesh, node) - position(mesh, links_[element].node), force);
  resultant.size += norm(force);
}

/// Adds the forces that the supports and the other pieces put on the pieces that have no clamped face.
void LoadPaths::add_reactions(std::span<const double> forces) {
  std::ranges::fill(piece_loads_, RigidPieces::Motion{});
  for (Index node = 0; node < body_.node_count(); ++node) {
    if (carriers_[node] < 0) continue;
    const Index piece = pieces_.piece_of(carriers_[node]);
    pieces_.add_force(piece_loads_[piece], piece, node, {forces[3 * node], forces[3 * node + 1], forces[3 * node + 2]});
  }
  pieces_.balance(piece_loads_, spring_forces_);
  for (std::size_t k = 0; k < spring_forces_.size(); ++k) {
    const RigidPieces::Spring& spring = pieces_.springs()[k];
    const bool is_support = spring.other == RigidPieces::Spring::ground;
    if (is_support && is_anchored_[spring.piece]) continue;
    Point force{};
    force[spring.axis] = spring_forces_[k];
    add_force(spring_carriers_[k][0], spring.node, force);
    if (!is_support) add_force(spring_carriers_[k][1], spring.node, -1 * force);
  }
}

double LoadPaths::bound(std::span<const double> forces, std::span<const double> young) {
  const Mesh& mesh = body_.mesh();
  std::ranges::fill(resultants_, Resultant{});
  for (Index node = 0; node < mesh.node_count(); ++node) {
    if (carriers_[node] < 0) continue;
    add_force(carriers_[node], node, {forces[3 * node], forces[3 * node + 1], forces[3 * node + 2]});
  }
  if (std::count(is_anchored_.begin(), is_anchored_.end(), false) > 0) add_reactions(forces);

  double energy = 0;
  for (auto element = order_.rbegin(); element != order_.rend(); ++element) {
    const Resultant& own = resultants_[*element];
    const Link& link = links_[*element];
    if (own.size == 0) continue;
    const double handed_on = norm(own.force) + link.couple * norm(own.moment);
    energy += flexibilities_[*element] / young[*element] * (own.size + handed_on) * (own.size + handed_on);
    if (link.parent == Link::none) continue;
    Resultant& parent = resultants_[link.parent];
    parent.force += own.force;
    parent.moment +=
        own.moment + cross(position(mesh, link.node) - position(mesh, links_[link.parent].node), own.force);
    parent.size += handed_on;
  }
  return std::sqrt(energy);
}

}  // namespace fempinn::detail
