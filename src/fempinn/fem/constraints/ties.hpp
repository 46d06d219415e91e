// Constraints that make nodes follow the faces on which they lie.
#pragma once

#include <optional>

#include <fempinn/fem/constraints/constraint.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/touching/box_tree.hpp>

namespace fempinn::detail {

/// The projection of a point onto a face.
struct Footing {
  Face face;
  Point position;
  double distance;
  NodeValues weights;  ///< The shape functions of the face's element there.
};

class Surface {
 public:
  /// The mesh is borrowed. A point lies on a face if it is within `tolerance`, or by default a tenth of the face's
  /// size.
  Surface(const Mesh& mesh, std::vector<Face> faces, std::optional<double> tolerance = {});

  std::optional<Footing> under(const Point& point) const;
  /// Adds the three equations by which a node follows its footing. It adds none for a node of that face itself.
  void tie(Index node, const Footing& footing, Constraint& constraint) const;

 private:
  const Mesh& mesh_;
  std::vector<Face> faces_;
  std::vector<double> tolerances_;
  BoxTree<3> tree_;
};

/// The nodes of some faces, in ascending order.
std::vector<std::int32_t> nodes_of_faces(const Mesh& mesh, std::span<const Face> faces);

/// Each node follows the point of the faces that lies `shift` before it, but for a jump. One that has no such point is
/// refused, with a message that starts with `name`.
Constraint shifted_tie(const Mesh& mesh, std::span<const std::int32_t> nodes, std::vector<Face> faces,
                       const Point& shift, const std::array<double, 3>& jump, const std::string& name);

/// Ties all faces that touch without sharing their nodes, hanging nodes among them. The finer side follows the other.
Constraint ties_of_contacts(const Mesh& mesh, const std::vector<bool>& is_constrained);

/// An equation whose terms are all at one node is a support in local axes.
inline bool is_of_one_node(const Equation& equation) {
  return std::ranges::all_of(equation.terms,
                             [&](const Equation::Term& term) { return term.dof / 3 == equation.terms[0].dof / 3; });
}

/// [N]: whether an equation links the node to another. It is empty if there is no constraint.
std::vector<bool> constrained_nodes(const Mesh& mesh, std::span<const Constraint> constraints);

}  // namespace fempinn::detail
