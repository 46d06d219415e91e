#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/supports/rigid_pieces.hpp>

namespace fempinn::detail {

/// The rigid motions that the supports leave to whole bodies, without those of pieces that turn on a hinge. Means are
/// taken by volume. Neither method allocates, and both take [N, 3].
class BodyMotions {
 public:
  /// The mesh is borrowed.
  BodyMotions(const Mesh& mesh, const RigidPieces& pieces);

  /// Takes each body's mean motion out of a displacement, which then does not depend on where the body was pinned.
  void remove_mean(std::span<double> displacement) const;
  /// Inertia relief: spreads the opposite of each body's resultant over its volume, so that no pin carries it.
  void relieve(std::span<double> forces) const;

 private:
  using Motion = RigidPieces::Motion;

  struct FreeBody {
    RigidPieces::Origin origin;
    std::vector<Motion> motions;  ///< Orthonormal under the volumes.
    std::vector<std::int32_t> nodes;
  };

  enum class Values { displacement, forces };
  void project(std::span<double> values, Values kind) const;
  void orthonormalise(FreeBody& body) const;
  double movement(const FreeBody& body, const Motion& motion, Index node, int axis) const;

  const Mesh* mesh_;
  std::vector<FreeBody> bodies_;
  std::vector<double> volumes_;  ///< [N]
};

}  // namespace fempinn::detail
