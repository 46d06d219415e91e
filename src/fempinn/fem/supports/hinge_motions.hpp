#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/supports/rigid_pieces.hpp>

namespace fempinn::detail {

/// The motions of pieces that turn against the rest of their body. A pin keeps a point of such a piece at rest while
/// the hinge moves, which can turn a small piece through a large angle.
class HingeMotions {
 public:
  /// Both are borrowed.
  HingeMotions(const Mesh& mesh, const RigidPieces& pieces);

  /// Adds to a displacement [N, 3] the motion that leaves the pieces turned the least. It allocates nothing.
  void straighten(std::span<double> displacement);

 private:
  void measure_turns(std::span<const double> displacement);
  void move_pins(std::span<const double> amounts);
  void work_on_pins(std::span<double> work);

  const Mesh* mesh_;
  const RigidPieces* pieces_;
  std::vector<Index> pins_;                   ///< The places of the hinges' pins in RigidPieces::springs.
  std::vector<std::int32_t> node_pieces_;     ///< [N]: a piece that has the node, or -1.
  std::vector<double> element_counts_;        ///< By piece.
  std::vector<RigidPieces::Motion> motions_;  ///< By piece.
  std::vector<double> spring_forces_;
  std::vector<double> amounts_, residual_, direction_, image_;  ///< By pin.
};

}  // namespace fempinn::detail
