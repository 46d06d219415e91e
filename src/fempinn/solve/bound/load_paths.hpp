#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/fem/body.hpp>
#include <fempinn/fem/supports/rigid_pieces.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

/// Carries any nodal forces f to the supports by statics alone, along a tree of elements. Each element then has forces
/// of its own that are in equilibrium, and the sum of their complementary energies is at least f . inv(K) f. That holds
/// whatever the mesh and the moduli, with no solve. It is loose by orders of magnitude, so it serves for the little
/// that a solve leaves over. docs/theory/error-bound.md has the proof.
class LoadPaths {
 public:
  /// It takes all its memory here. `fixed` is [N, 3], and has passed `check_supports`.
  LoadPaths(const Body& body, std::span<const std::uint8_t> fixed, int threads);

  /// Lays the paths through the stiffest elements that these moduli [E] offer. Only the first call allocates.
  void route(std::span<const double> young);
  /// Frees what only `route` needs.
  void finish();
  /// Bounds the root of f . inv(K) f, for forces [N, 3] and any moduli [E].
  double bound(std::span<const double> forces, std::span<const double> young);

 private:
  /// An element hands its resultant to its parent, or to the supports, through the nodes that they share.
  struct Link {
    static constexpr std::int32_t none = -1;
    std::int32_t parent = none;
    std::int32_t node = 0;  ///< One of those nodes, about which the element's moments are taken.
    float couple = 0;       ///< Bounds the norm of the forces at those nodes that make a unit moment.
  };
  struct Resultant {
    Point force, moment;
    double size;  ///< Bounds the norm of the nodal forces that it sums.
  };

  Link link_through(Index element, std::int32_t parent);
  void enqueue(std::int32_t element, std::span<const double> young);
  void grow(std::span<const double> young);
  std::int32_t stiffest_at(Index node, std::int32_t piece, std::span<const double> young) const;
  void add_force(Index element, Index node, const Point& force);
  void add_reactions(std::span<const double> forces);

  Body body_;
  int threads_;
  Incidence at_;
  Pattern neighbours_;
  RigidPieces pieces_;
  std::vector<bool> is_clamped_;   ///< By node.
  std::vector<bool> is_anchored_;  ///< By piece: whether one of its elements has a clamped face.
  /// By element: bounds f . inv(K_e) f over |f|^2, for forces in equilibrium and a modulus of one.
  std::vector<float> flexibilities_;
  std::vector<Link> links_;
  std::vector<std::int32_t> stiffest_;  ///< By piece: its stiffest element.
  std::vector<std::int32_t> order_;     ///< The elements, each after its parent.
  std::vector<std::int32_t> carriers_;  ///< By node: the element that takes its force, or -1.
  std::vector<std::array<std::int32_t, 2>> spring_carriers_;
  std::vector<Resultant> resultants_;
  /// The elements that have a link and wait for their turn, in a queue for each class of compliance.
  static constexpr int class_count = 32;
  std::array<std::int32_t, class_count> queue_heads_{}, queue_tails_{};
  std::vector<std::int32_t> next_in_queue_;
  double least_compliance_ = 0;
  /// The offsets of the last link's shared nodes from the first of them. Most links of a regular mesh repeat these.
  std::array<Point, most_cell_nodes> last_arms_{};
  std::size_t last_count_ = 0;
  float last_couple_ = 0;
  std::vector<RigidPieces::Motion> piece_loads_;
  std::vector<double> spring_forces_;
  bool is_measured_ = false;
};

}  // namespace fempinn::detail
