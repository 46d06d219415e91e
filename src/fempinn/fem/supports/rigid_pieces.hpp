#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/core/pattern.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

/// The statics of a mesh whose elements do not strain. Elements that share a face move as one rigid piece, and a unit
/// spring stands for each support and for each degree of freedom that two pieces share. The constructor factorises the
/// stiffness of those springs, and so finds every motion that they leave free.
class RigidPieces {
 public:
  /// A translation, and then a rotation times the radius of an Origin; or the force and moment that do work on those.
  using Motion = std::array<double, 6>;

  struct Origin {
    Point centre{};
    double radius = 0;

    /// How far each of the six motions moves a point along an axis.
    Motion movement(const Point& point, int axis) const;
  };

  struct Spring {
    static constexpr std::int32_t ground = -1;
    std::int32_t node, axis;
    std::int32_t piece, other;
  };

  /// Motions that strain nothing. Each has a pin: a further spring to the ground, which stops it.
  struct Freedom {
    Index element;  ///< The first of the elements that move.
    Origin origin;
    std::vector<Motion> motions;  ///< Translations come first.
    Index first_pin;              ///< The place of its first pin in `springs`; the others follow.
    bool is_hinged;               ///< Whether it is a piece that moves against the rest of its body.
    bool is_adrift;               ///< Whether it is one of several bodies, and has no support at all.
  };

  /// The mesh is borrowed. `fixed` is [N, 3] or empty, and `neighbours` is face_neighbours.
  RigidPieces(const Mesh& mesh, std::span<const std::uint8_t> fixed, const Incidence& at, const Pattern& neighbours);

  Index count() const { return std::ssize(origins_); }
  std::int32_t piece_of(Index element) const { return piece_of_[element]; }
  /// Pieces that share a node are of one body.
  std::int32_t body_of(Index piece) const { return body_of_[piece]; }
  const Origin& origin_of_piece(Index piece) const { return origins_[piece]; }
  std::span<const Spring> springs() const { return springs_; }
  std::span<const Freedom> freedoms() const { return freedoms_; }

  /// Adds a force at a node to the resultant on a piece.
  void add_force(Motion& resultant, Index piece, Index node, const Point& force) const;
  /// Finds the force that each spring puts on its `piece`, and opposite on the `other`, so that every piece is in
  /// equilibrium under its resultant in `loads`, which is overwritten by its motion. It allocates nothing.
  void balance(std::span<Motion> loads, std::span<double> spring_forces) const;

 private:
  class Factorisation;

  /// One column of the Cholesky factor: a motion of unit energy, and the forces with which later pieces resist it.
  struct Column {
    std::int32_t piece;
    Motion motion;
    std::vector<std::pair<std::int32_t, Motion>> couplings;
  };

  Motion movement(const Spring& spring, Index piece) const;

  const Mesh* mesh_;
  std::vector<std::int32_t> piece_of_, body_of_;
  std::vector<Origin> origins_;
  std::vector<Spring> springs_;
  std::vector<Freedom> freedoms_;
  std::vector<Column> columns_;
  /// By piece: its place in the order in which pieces were found to rest on the ground and on earlier ones. All that
  /// only hold each other have the last place. A spring is not felt by the earlier of its pieces.
  std::vector<std::int32_t> places_;
  Pattern springs_at_, columns_at_;  ///< By place.
};

}  // namespace fempinn::detail
