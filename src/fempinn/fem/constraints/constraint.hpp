// Linear equations between degrees of freedom. docs/reference/constraints.md is their manual.
#pragma once

#include <string>
#include <vector>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn {

/// The sum of its terms is its value. The first term is the one that is eliminated, unless another is far larger.
struct Equation {
  struct Term {
    Index dof;  ///< 3 node + axis. A scalar is axis 0.
    double coefficient;
  };
  std::vector<Term> terms;
  double value = 0;
};

/// Some equations with one origin. They may use nodes that no element does, such as the reference node of a coupling.
struct Constraint {
  std::string name;  ///< What messages call it.
  std::vector<Equation> equations;
};

/// Makes the two sides of a mesh across an axis (0, 1 or 2) move alike, but for a `jump` from the low side to the high
/// one: the mean gradient of the unknown along that axis, times the mesh's length. A scalar has only the first value.
Constraint periodic_faces(const Mesh& mesh, int axis, const std::array<double, 3>& jump = {});

/// The six degrees of freedom of a coupling: a translation, and a small rotation about `point`. Each is the
/// displacement of a node, and a force on the second node is a moment.
struct ReferencePoint {
  std::array<double, 3> point;
  Index translation_node, rotation_node;
};

/// The nodes move as one rigid body with the reference point.
Constraint rigid_coupling(const Mesh& mesh, std::span<const std::int32_t> nodes, const ReferencePoint& reference);

/// The reference point has the rigid motion that best fits that of the nodes, under some weights. A load on it is
/// spread over them, and it stiffens nothing.
Constraint distributing_coupling(const Mesh& mesh, std::span<const std::int32_t> nodes, std::span<const double> weights,
                                 const ReferencePoint& reference);

/// A support that gives a node a displacement along a direction, and leaves it free across that.
Equation support_along(Index node, const std::array<double, 3>& direction, double displacement = 0);

}  // namespace fempinn
