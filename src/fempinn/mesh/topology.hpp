// How the elements of a mesh join, whatever their geometry.
#pragma once

#include <array>
#include <optional>

#include <fempinn/core/pattern.hpp>
#include <fempinn/mesh/mesh.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

/// [N]: whether any element has the node.
std::vector<bool> used_nodes(const Mesh& mesh);

/// Lists for each element the others that share a face with it, which means at least three vertices.
Pattern face_neighbours(const Mesh& mesh, const Incidence& at);

struct ElementFace {
  Index element;
  int axis;  ///< The natural axis that it crosses.
  int side;  ///< 0 at the low end of that axis, and 1 at the high end.
};

/// Finds the element across a face, in a mesh of eight-node hexahedra alone.
class FaceNeighbours {
 public:
  explicit FaceNeighbours(const Mesh& mesh) : mesh_(mesh), incidence_(incidence(mesh)) {}

  /// The face of another element that has the same four nodes.
  std::optional<ElementFace> across(const ElementFace& face) const;

 private:
  const Mesh& mesh_;
  Incidence incidence_;
};

/// A mesh that is a block by its connectivity.
struct BlockLayout {
  std::array<Index, 3> extents;      ///< In nodes.
  std::vector<std::int32_t> points;  ///< [N]: each node's place in row-major order, or -1 if no element uses it.
};

/// The axes follow x, y and z as closely as they can, so they do not depend on how the mesh is numbered.
std::optional<BlockLayout> find_block(const Mesh& mesh);

}  // namespace fempinn::detail
