#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <fempinn/fem/supports/rigid_pieces.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// A pin may carry this share of the forces around it. Balanced loads that were typed with five digits leave less.
inline constexpr double balance_tolerance = 3e-5;

/// The motions of a mesh that strain nothing and that its supports allow.
class FreeMotions {
 public:
  /// The mesh is borrowed. `fixed` is [N, 3], or empty.
  FreeMotions(const Mesh& mesh, std::span<const std::uint8_t> fixed);

  /// One degree of freedom, 3 node + axis, for each such motion. With these held too, the stiffness is regular.
  std::span<const Index> pins() const { return pins_; }
  const RigidPieces& pieces() const { return pieces_; }
  /// Refuses forces [N, 3] that do work on such a motion, and names it after `name`. It allocates only to refuse.
  void require_balanced(std::span<const double> forces, const std::string& name) const;

 private:
  const Mesh* mesh_;
  RigidPieces pieces_;
  std::vector<Index> pins_;
  std::vector<std::int32_t> node_pieces_;
  mutable std::vector<RigidPieces::Motion> loads_;
  mutable std::vector<double> piece_sizes_, body_sizes_, spring_forces_;
};

/// Refuses a mesh with a body that could move without straining, naming one of its elements and the motion. Parts
/// joined only at a node or along an edge count as bodies. `fixed` is [N, 3], or empty; `name` starts the message.
void check_supports(const Mesh& mesh, std::span<const std::uint8_t> fixed, const std::string& name);

}  // namespace fempinn::detail
